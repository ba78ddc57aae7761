import { expect, test } from 'vitest';
import { freePort } from '../servers/support';
import { hasLlamaServer, llamaArguments } from '../support/llama-server';
import { runPlan, scratch, warningCodes } from '../support/runner';
import { writeTinyModel } from '../support/tiny-model';

test.skipIf(!hasLlamaServer)('llama-server is launched for each slot count, scraped, primed and flushed', async () => {
  const { modelPath } = writeTinyModel(scratch());
  const port = await freePort();
  const extra = ['--parallel', `\${slots}`, '--ctx-size', '4096', '--cache-ram', '0'];
  const launch = { command: ['llama-server', ...llamaArguments(modelPath, port, extra)] };
  const load = { run: 'w', requests: 1, sweep: { slots: [1, 2] } };
  const run = await runPlan({
    vars: { slots: 1 },
    servers: { main: { protocol: 'openai-completions', url: `http://127.0.0.1:${port}`, metrics: true, launch } },
    workloads: { w: { input: 16, prefix: 64, output: 4, ignore_eos: true } },
    phases: [
      { ...load, name: 'primed', before: [{ prime: 'w' }] },
      { ...load, name: 'flushed', before: [{ prime: 'w' }, { flush: 'main' }] },
    ],
    assertions: ['server.llamacpp:tokens_predicted_total.increase == 4'],
  });
  expect(run.code, run.stdout).toBe(0);
  expect(run.records.map(({ cached_tokens }) => cached_tokens >= 64 || cached_tokens)).toEqual([true, true, 0, 0]);
  expect(run.summary.points.flatMap(warningCodes)).not.toContain('not_cold');
  expect(run.manifest.servers.map(({ engine, settings }) => [engine, settings])).toEqual([
    ['llama.cpp', { total_slots: 1, n_ctx: 4096 }],
    ['llama.cpp', { total_slots: 2, n_ctx: 2048 }],
  ]);
});
