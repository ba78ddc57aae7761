// A real llama-server in router mode, which answers for one model at a time.
import { expect, test } from 'vitest';
import { planFor } from '../run/support';
import { freePort, hasLlamaServer } from '../support/llama-server';
import { runPlan, scratch, warningCodes } from '../support/runner';
import { writeTinyModel } from '../support/tiny-model';

test.skipIf(!hasLlamaServer)("a router's model is flushed, scraped and asked for its context", async () => {
  const [folder, port] = [scratch(), await freePort()];
  writeTinyModel(folder);
  const command = [
    ...['llama-server', '--models-dir', folder, '--offline', '--host', '127.0.0.1', '--port', port, '--no-webui'],
    ...['--threads', 1, '--poll', 0, '--metrics', '--slot-save-path', folder, '--cache-ram', 0, '-c', 512, '-np', 1],
  ];
  const launch = { command, env: { HOME: folder } };
  const entry = { protocol: 'openai-completions', url: `http://127.0.0.1:${port}`, metrics: true, launch };
  const workloads = { w: { prefix: 100, input: 20, output: 5, send: 'ids', ignore_eos: true } };
  const phases = [{ run: 'w', requests: 2, repeat: 2, before: [{ flush: 'main' }] }];
  const run = await runPlan(planFor(entry, phases, { workloads }));
  expect(run.code, run.stderr).toBe(0);
  expect(run.records.map(({ cached_tokens }) => cached_tokens >= 100)).toEqual([false, true, false, true]);
  expect(run.point.server['llamacpp:tokens_predicted_total'].increase).toBe(4 * 5);
  expect(run.manifest.servers).toMatchObject([{ engine: 'llama.cpp', model: 'tiny', context_limit: 512 }]);
  expect(warningCodes(run.point)).not.toContain('scrape_failed');
});
