// The runner's account of llama-server's replies, against the server's own timings and counters.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasLlamaServer, startLlamaServer } from '../support/llama-server';
import { runPlan } from '../support/runner';
import { sum } from './support';

describe.skipIf(!hasLlamaServer).each(['openai-chat', 'openai-completions'])('llama-server over %s', (protocol) => {
  let llama: Awaited<ReturnType<typeof startLlamaServer>>;
  beforeAll(async () => {
    llama = await startLlamaServer(['--cache-ram', '0']);
  });
  afterAll(() => llama?.stop());

  async function run(workload, server = {}) {
    const result = await runPlan(
      {
        servers: { main: { protocol, url: llama.url, metrics: true, ...server } },
        workloads: { w: { ignore_eos: true, ...workload } },
        phases: [{ run: 'w', requests: 2, concurrency: 1 }],
      },
      { args: ['--workers', '1'] },
    );
    expect(result.point?.counts.ok, result.stdout + result.stderr).toBe(2);
    return { ...result, increase: (name) => result.point.server[`llamacpp:${name}`].increase };
  }

  // Only a long context makes the tiny model slow enough to time.
  test('every frame has a count, and tpot is that of its timings', async () => {
    const output = 1000;
    const { records, point, increase } = await run({ input: 6000, output });
    for (const record of records) expect(sum(record.frame_tokens)).toBe(output);
    expect([point.metrics.tpot.n, point.metrics.output_tokens.sum]).toEqual([2, increase('tokens_predicted_total')]);
    // Its clock starts at each reply's first token.
    const ownMs = (1000 * increase('tokens_predicted_seconds_total')) / (2 * (output - 1));
    expect(Math.abs(point.metrics.tpot.mean / ownMs - 1)).toBeLessThan(0.02);
  });

  test('each choice has a usage of its own, and all are counted', async () => {
    const { point, increase } = await run({ input: 20, output: 30, body: { n: 3 } });
    expect([point.metrics.output_tokens.sum, increase('tokens_predicted_total')]).toEqual([180, 180]);
  });

  test('a whole reply counts only one choice, so the count is marked as an estimate', async () => {
    const { records } = await run({ input: 20, output: 30, body: { n: 3 } }, { stream: false });
    for (const record of records) expect([record.token_source, record.output_tokens > 60]).toEqual(['estimate', true]);
  });
});
