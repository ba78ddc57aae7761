import { expect, onTestFinished, test } from 'vitest';
import { planFor } from '../run/support';
import { hasLlamaServer, startLlamaServer } from '../support/llama-server';
import { runPlan } from '../support/runner';
import { failuresOf, runCurlIn, show } from './support';

test.skipIf(!hasLlamaServer)("a prompt over llama-server's context is refused again when curl repeats it", async () => {
  const llama = await startLlamaServer(['--ctx-size', '512', '--parallel', '1', '--api-key', 'a-key-for-llama']);
  onTestFinished(llama.stop);
  const entry = { protocol: 'openai-chat', url: llama.url, api_key: '${env.KEY}', preflight: false };
  const env = { KEY: 'a-key-for-llama' };
  const workloads = { w: { input: 600, output: 2 } };
  const run = await runPlan(planFor(entry, [{ run: 'w', requests: 1 }], { workloads }), { env });
  const [{ reply }] = failuresOf(run);
  expect(reply).toMatchObject({ status: 400, body: expect.stringContaining('exceeds the available context') });
  const { stdout } = await runCurlIn((await show(run, '--failed')).stdout, { cwd: run.folder, env });
  expect(stdout.split('\r\n\r\n')[1]).toBe(reply.body);
});
