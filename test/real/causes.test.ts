// Regressions of real vLLM, each against one stored baseline, in a closed loop and in an open one.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { startDelayingProxy } from '../support/delaying-proxy';
import { runPlan } from '../support/runner';
import { startVllm } from '../support/vllm';

// Steps are long, so that the stand-in's sleeps outweigh whatever else the machine is doing.
const COSTS = { STANDIN_STEP_MS: 30, STANDIN_PREFILL_MS: 0.3 };
const FLAGS = ['--max-model-len', '1024'];
const baseline = mkdtempSync(join(tmpdir(), 'runner-baseline-'));
afterAll(() => rmSync(baseline, { recursive: true, force: true }));

function gate(url, figure, args = ['--baseline', baseline]) {
  const plan = {
    noise: '2%',
    servers: { main: { protocol: 'openai-chat', url, metrics: { interval: '250ms' } } },
    workloads: { chat: { prefix: 256, input: { min: 150, max: 350 }, output: { min: 30, max: 50 }, ignore_eos: true } },
    phases: [
      { warmup: 'chat', requests: 2 },
      { run: 'chat', name: 'closed', concurrency: 8, requests: 32 },
      { run: 'chat', name: 'open', rate: 4, requests: 32 },
    ],
    assertions: [`${figure} <= baseline + 5%`],
  };
  return runPlan(plan, { args });
}

function expectCause(run, kind) {
  const causes = run.summary.assertions.filter((result) => result.baseline).map(({ cause }) => cause?.kind);
  expect(causes, run.stdout).toEqual([kind, kind]);
}

test('a delaying proxy is outside the engine', async () => {
  const vllm = await startVllm({ flags: FLAGS, env: COSTS });
  const proxy = await startDelayingProxy(Number(new URL(vllm.url).port), 300);
  try {
    const old = await gate(vllm.url, 'ttft.mean', ['--no-baseline']);
    expect(old.code, old.stdout).toBe(0);
    cpSync(old.directory, baseline, { recursive: true });
    expectCause(await gate(proxy.url, 'ttft.mean'), 'outside_engine');
  } finally {
    proxy.stop();
    await vllm.stop();
  }
});

test.each([
  ['prefill', 'ttft.mean', [], { STANDIN_PREFILL_MS: 0.6 }],
  ['decode', 'e2e.mean', [], { STANDIN_STEP_MS: 55 }],
  ['batch_limit', 'ttft.mean', ['--max-num-seqs', '4'], {}],
  ['kv_cache', 'ttft.mean', [], { STANDIN_KV_BLOCKS: 100 }],
  ['cache_misses', 'ttft.mean', ['--no-enable-prefix-caching'], {}],
])('%s is found for %s, with %j and %j', async (kind, figure, flags, env) => {
  const vllm = await startVllm({ flags: [...FLAGS, ...flags], env: { ...COSTS, ...env } });
  try {
    expectCause(await gate(vllm.url, figure), kind);
  } finally {
    await vllm.stop();
  }
});
