// Real vLLM's `engine` figures, against what two raw scrapes and its replies give.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runPlan } from '../support/runner';
import { startVllm, VLLM_MODEL, VLLM_TOKENIZER } from '../support/vllm';

const REQUESTS = 12;

/** Runs a load between two scrapes of the idle server. With no preflight, they differ by that load alone. */
async function measured(url: string, protocol: string, workload: object) {
  const scrape = async () => (await fetch(`${url}/metrics`)).text();
  const main = { protocol, url, model: VLLM_MODEL, engine: 'vllm', preflight: false, tokenizer: VLLM_TOKENIZER };
  const before = await scrape();
  const run = await runPlan(
    {
      servers: { main: { ...main, metrics: { urls: [url], interval: '100ms' } } },
      workloads: { w: workload },
      phases: [{ run: 'w', requests: REQUESTS, concurrency: 6 }],
    },
    { args: ['--workers', '1'] },
  );
  expect(run.code, run.stderr).toBe(0);
  const after = await scrape();
  const read = (text: string, name: string) => Number(text.match(new RegExp(`^vllm:${name}\\{.*\\} (.+)$`, 'm'))[1]);
  const rise = (name: string) => read(after, name) - read(before, name);
  return {
    rise,
    point: run.point,
    meanMs: (name: string) => (1000 * rise(`${name}_seconds_sum`)) / rise(`${name}_seconds_count`),
    figure: (name: string) => run.point.engine?.[name]?.value ?? null,
    total: (field: string) => run.records.reduce((sum, record) => sum + (record[field] ?? 0), 0),
  };
}

describe('with 4 places in its batch and 160 blocks', () => {
  let vllm: Awaited<ReturnType<typeof startVllm>>;
  beforeAll(async () => {
    vllm = await startVllm({
      flags: ['--max-model-len', '2048', '--max-num-seqs', '4', '--enable-prompt-tokens-details'],
      env: { STANDIN_KV_BLOCKS: 160, STANDIN_STEP_MS: 4 },
    });
  });
  afterAll(() => vllm?.stop());

  test('its settings are kept', async () => {
    const { summary } = await runPlan({
      servers: { main: { protocol: 'openai-chat', url: vllm.url } },
      workloads: { w: { input: 8, output: 1 } },
      phases: [{ run: 'w', requests: 1 }],
    });
    expect(summary.setting.servers[0].settings).toMatchObject({
      enable_prefix_caching: true,
      block_size: 16,
      num_gpu_blocks: 160,
    });
  });

  test('its times, hits and batch are those of its series and replies', async () => {
    const workload = { prefix: 128, input: 100, output: 60, ignore_eos: true };
    const { figure, meanMs, rise, total, point } = await measured(vllm.url, 'openai-completions', workload);
    for (const part of ['queue', 'prefill', 'decode'])
      expect(figure(`${part}_time`), part).toBeCloseTo(meanMs(`request_${part}_time`), 1);
    expect(figure('outside_time')).toBeCloseTo(point.metrics.ttft.mean - meanMs('time_to_first_token'), 1);
    const [prompt, cached] = [total('input_tokens'), total('cached_tokens')];
    expect(cached).toBeGreaterThan(0);
    expect(figure('cache_hit_rate')).toBeCloseTo(cached / prompt, 3);
    expect(figure('prefill_tps') / ((prompt - cached) / rise('request_prefill_time_seconds_sum'))).toBeCloseTo(1, 3);
    expect(['running', 'preemptions', 'acceptance_rate'].map(figure)).toEqual([4, 0, null]);
    expect(figure('waiting')).toBeGreaterThan(0);
  });

  test('a full KV cache preempts, and the hits of its repeated lookups are not taken for a hit rate', async () => {
    const { figure, rise } = await measured(vllm.url, 'openai-completions', {
      input: 600,
      output: 300,
      ignore_eos: true,
    });
    expect(rise('num_preemptions_total')).toBeGreaterThan(0);
    expect(figure('preemptions')).toBe(rise('num_preemptions_total'));
    expect(figure('kv_usage')).toBeGreaterThan(0.85);
    // No two prompts are alike.
    expect(rise('prefix_cache_hits_total') / rise('prefix_cache_queries_total')).toBeGreaterThan(0.05);
    expect(figure('cache_hit_rate')).toBeNull();
  });
});

test('a pooling model has a prefill time, and no decode time', async ({ onTestFinished }) => {
  const vllm = await startVllm({ flags: ['--runner', 'pooling', '--max-model-len', '2048'] });
  onTestFinished(vllm.stop);
  const { figure, meanMs } = await measured(vllm.url, 'openai-embeddings', { input: 200 });
  expect(figure('prefill_time')).toBeCloseTo(meanMs('request_prefill_time'), 1);
  expect(['decode_time', 'outside_time'].map(figure)).toEqual([null, null]);
});
