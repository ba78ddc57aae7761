import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, runPlan, warningCodes } from '../support/runner';
import { INSTANT } from '../support/simulated';

const simulated = (settings) => ({ protocol: 'openai-chat', simulate: settings, preflight: false });
const workloads = { chat: { input: 20, output: 1 } };

test.for([
  ['an equal server passes', '1000ms', 0],
  ['a server that is 15% slower fails', '1150ms', 1],
])('%s against the old one', async ([, ttft, code]) => {
  const result = await runPlan({
    baseline: { server: 'old' },
    servers: { old: simulated({ ttft: '1000ms' }), new: simulated({ ttft }) },
    workloads,
    phases: [
      { warmup: 'chat', requests: 2, concurrency: 2, sweep: { server: ['old', 'new'] } },
      { run: 'chat', rate: 40, requests: 7, sweep: { server: ['old', 'new'] }, repeat: { min: 4, max: 16 } },
    ],
    assertions: ['ttft.p50 <= baseline + 5%'],
  });
  expect(result.code, result.stdout).toBe(code);
  expect(result.summary.assertions.find(({ baseline }) => baseline).baseline.paired).toBe(true);
});

test("a search finds a simulator's batch size", async () => {
  const { code, summary } = await runPlan({
    servers: { main: simulated({ ttft: '10ms', itl: '100ms', max_batch: 6, decode_slowdown: 0 }) },
    workloads: { chat: { input: 20, output: 13 } },
    phases: [
      {
        run: 'chat',
        requests: { per_user: 1 },
        search: { concurrency: { min: 4, max: 64 }, holds: ['ttft.max < 900ms'] },
      },
    ],
  });
  expect(code).toBe(0);
  expect(summary.searches).toMatchObject([{ capacity: 6, bracket: [6, 7], limit: 'server' }]);
});

test("a search never takes the runner's limit for the server's", async () => {
  const search = { concurrency: { min: 50, max: 1000 }, holds: ['error_rate <= 1%'], precision: '50%' };
  const { code, summary, stderr } = await runPlan(
    {
      servers: { main: simulated({ ttft: '2s', max_batch: 1000 }) },
      workloads,
      phases: [{ run: 'chat', requests: { per_user: 1 }, search }],
    },
    { wrap: ['prlimit', '--nofile=256:256'], args: ['--workers', '1'] },
  );
  expect(code, stderr).toBe(4);
  expect(summary.searches).toMatchObject([{ at_least: true, limit: 'runner' }]);
});

const MOONCAKE = join(ROOT, '../shared/traces/mooncake_conversation_trace.jsonl');

test('the Mooncake trace gets the cache hits that its blocks imply, and no false warning', async ({ skip }) => {
  skip(!existsSync(MOONCAKE), `${MOONCAKE} is missing`);
  const { code, point, stderr } = await runPlan({
    servers: { main: simulated({ ...INSTANT, cache_size: 'unlimited' }) },
    workloads: { trace: { file: MOONCAKE, rows: { count: 300 }, max_output: 4 } },
    phases: [{ run: 'trace', arrival: 'trace', speed: 20, settle: '0s' }],
  });
  expect(code, stderr).toBe(0);
  expect(point.metrics.planned_cache_hit_rate.value).toBeGreaterThan(0.05);
  expect(point.metrics.cache_hit_rate.value).toBeCloseTo(point.metrics.planned_cache_hit_rate.value, 2);
  // A simulator that takes no time really does send each reply in one burst.
  expect(warningCodes(point).filter((each) => !/approximate_lengths|rate_not_reached|not_streamed/.test(each))).toEqual(
    [],
  );
});
