// A real llama-server's `engine` figures, against its own replies and counters.
import { describe, expect, onTestFinished, test } from 'vitest';
import { hasLlamaServer, startLlamaServer } from '../support/llama-server';
import { runPlan } from '../support/runner';

const REQUESTS = 8;

async function measured(flags: string[], workload: object, concurrency: number) {
  const llama = await startLlamaServer(flags);
  onTestFinished(llama.stop);
  const main = { protocol: 'openai-completions', url: llama.url, model: 'tiny', engine: 'llama.cpp', preflight: false };
  const run = await runPlan(
    {
      servers: { main: { ...main, metrics: { urls: [llama.url], interval: '100ms' } } },
      workloads: { w: { ignore_eos: true, ...workload } },
      phases: [{ run: 'w', requests: REQUESTS, concurrency }],
      save: ['meta'],
    },
    { args: ['--workers', '1'] },
  );
  expect(run.code, run.stderr).toBe(0);
  const text = await (await fetch(`${llama.url}/metrics`)).text();
  return {
    figure: (name: string) => run.point.engine?.[name]?.value ?? null,
    total: (key: string) => run.records.reduce((sum, { meta }) => sum + (meta.timings[key] ?? 0), 0),
    counter: (name: string) => Number(text.match(new RegExp(`^llamacpp:${name} (.+)$`, 'm'))[1]),
  };
}

describe.skipIf(!hasLlamaServer)('llama-server', () => {
  test('with one slot, its times are those of its replies, and it tells no queue time', async () => {
    const { figure, total, counter } = await measured(['--parallel', '1'], { input: 600, output: 400 }, 4);
    expect(figure('prefill_time')).toBeCloseTo(total('prompt_ms') / REQUESTS, 2);
    expect(figure('decode_time')).toBeCloseTo(total('predicted_ms') / REQUESTS, 2);
    expect(figure('prefill_tps') / ((1000 * counter('prompt_tokens_total')) / total('prompt_ms'))).toBeCloseTo(1, 3);
    // Its counter drops each request's fraction of a millisecond.
    expect(
      Math.abs(figure('decode_time') - (1000 * counter('tokens_predicted_seconds_total')) / REQUESTS),
    ).toBeLessThan(1.01);
    expect(figure('running')).toBe(1);
    expect([1, 2, 3]).toContain(figure('waiting'));
    const untold = ['queue_time', 'outside_time', 'kv_usage', 'preemptions', 'acceptance_rate'];
    expect(untold.map(figure)).toEqual(untold.map(() => null));
  });

  test('with n-gram drafts, the acceptance rate is that of all its draft tokens', async () => {
    const drafting = [
      '--spec-type',
      'ngram-simple',
      '--spec-ngram-simple-size-n',
      '2',
      '--spec-ngram-simple-size-m',
      '4',
    ];
    const { figure, total } = await measured(drafting, { input: 100, output: 300, temperature: 0 }, 1);
    expect(total('draft_n')).toBeGreaterThan(0);
    expect(figure('acceptance_rate')).toBeCloseTo(total('draft_n_accepted') / total('draft_n'), 3);
  });
});
