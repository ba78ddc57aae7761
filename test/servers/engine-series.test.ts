// From two scrapes to an engine's totals, with expected values worked out by hand.
import { describe, expect, test } from 'vitest';
import { foldSeries } from '../../src/core/series';
import { engineOf } from '../../src/engines/table';
import { parsePrometheus } from '../../src/servers/prometheus';

const histogram = (name: string, sum: number, count: number, labels = '') =>
  `${name}_sum${labels} ${sum}\n${name}_count${labels} ${count}`;

/** The counters start at 0, and a gauge keeps its value. Each total is divided out. */
function totalsOf(engine: string, prefix: string, samples: string[]) {
  const values = parsePrometheus(samples.join('\n').replace(/^/gm, prefix));
  const totals = engineOf({ engine }).series.totals({ rise: (name) => values[name], mean: (name) => values[name] });
  return Object.fromEntries(
    Object.entries(totals)
      .filter(([, total]) => total !== undefined)
      .map(([name, total]) => [name, typeof total === 'number' ? total : +(total.amount / total.per).toFixed(6)]),
  );
}

describe('vLLM', () => {
  const times = [
    histogram('time_to_first_token_seconds', 4, 10),
    histogram('request_queue_time_seconds', 1, 10),
    histogram('request_prefill_time_seconds', 2, 10),
    histogram('request_decode_time_seconds', 30, 10),
    'prompt_tokens_total 1000',
    'generation_tokens_total 500',
  ];
  const means = { ttft: 400, queue: 100, prefill: 200, decode: 3000 };
  const vllm = (...samples) => totalsOf('vllm', 'vllm:', [...times, ...samples]);
  const lookups = (hits, queries, old = '') => [
    `${old}prefix_cache_hits_total ${hits}`,
    `${old}prefix_cache_queries_total ${queries}`,
  ];

  test.each([
    ['the old names', lookups(600, 1000, 'gpu_'), { cacheHits: 0.6, prefillSpeed: 200 }],
    ['both names', [...lookups(600, 1000, 'gpu_'), ...lookups(600, 1000)], { cacheHits: 0.6, prefillSpeed: 200 }],
    ['caching that is off', lookups(0, 0), { cacheHits: 0, prefillSpeed: 500 }],
    [
      'an external cache',
      [...lookups(600, 1000), ...lookups(200, 400, 'external_')],
      { cacheHits: 0.8, prefillSpeed: 100 },
    ],
    ['lookups that were repeated', lookups(9000, 10_000), {}],
    ['repeated lookups that never hit', lookups(0, 10_000), { cacheHits: 0, prefillSpeed: 500 }],
    [
      'the newest names',
      [...lookups(9000, 10_000), 'prompt_tokens_cached_total 100', 'request_prefill_kv_computed_tokens_sum 880'],
      { cacheHits: 0.1, prefillSpeed: 440 },
    ],
    ['no series for its cache', [], {}],
  ])('with %s', (_name, samples, expected) => {
    expect(vllm(...samples)).toEqual({ ...means, ...expected });
  });

  test('with speculation and preemptions on two ranks', () => {
    const counts = {
      spec_decode_num_drafts: 50,
      spec_decode_num_draft_tokens: 200,
      spec_decode_num_accepted_tokens: 120,
    };
    const samples = Object.entries({ ...counts, num_preemptions: 3 }).flatMap(([name, count]) =>
      [0, 1].map((rank) => `${name}_total{engine="${rank}"} ${count}`),
    );
    expect(vllm(...samples)).toEqual({ ...means, acceptance: 0.6, acceptanceLength: 3.4, preemptions: 6 });
  });

  test('disaggregated workers tell no times', () => {
    expect(vllm(...lookups(600, 1000), 'nixl_xfer_time_seconds_count 5', 'num_preemptions_total 2')).toEqual({
      preemptions: 2,
    });
  });

  test('a pooling model has no decode time', () => {
    const samples = [histogram('request_decode_time_seconds', 0, 10), 'generation_tokens_total 0'];
    expect(totalsOf('vllm', 'vllm:', samples)).toEqual({});
  });
});

describe('SGLang', () => {
  const stage = (name, sum) =>
    [0, 1].map((rank) => histogram('per_stage_req_latency_seconds', sum, 10, `{stage="${name}",tp_rank="${rank}"}`));
  const samples = ({ gaps = 990, finished = 10 } = {}) => [
    ...stage('prefill_forward', 2),
    ...stage('chunked_prefill', 1.5),
    ...[0, 1].map((rank) => histogram('queue_time_seconds', 1, 10, `{tp_rank="${rank}"}`)),
    histogram('time_to_first_token_seconds', 4, 10),
    histogram('inter_token_latency_seconds', 30, gaps),
    histogram('e2e_request_latency_seconds', 3.4 * finished, finished),
    `prompt_tokens_total ${100 * finished}`,
    'generation_tokens_total 1000',
  ];
  const scheduled = { queue: 100, prefill: 200, cacheHits: 0, prefillSpeed: 500 };

  test.each(['sglang:', 'sglang_'])('under the prefix %s, prefill is one stage of one rank', (prefix) => {
    const more = ['cached_tokens_total 750', 'spec_accept_length 2.5', 'num_retracted_requests_total 4'];
    expect(totalsOf('sglang', prefix, [...samples(), ...more])).toEqual({
      ...{ ttft: 400, queue: 100, prefill: 200, decode: 3000 },
      ...{ cacheHits: 0.75, prefillSpeed: 125, acceptanceLength: 2.5, preemptions: 4 },
    });
  });

  test.each([
    ['no hit and no speculation', [...samples(), 'spec_accept_length 0'], { ...scheduled, ttft: 400, decode: 3000 }],
    ['first outputs of 50 tokens', samples({ gaps: 500 }), scheduled],
    ['half of the requests unfinished', samples({ finished: 5 }), { ...scheduled, ttft: 400 }],
    ['disaggregated workers', [...samples(), ...stage('decode_transferred', 1)], { prefill: 200 }],
  ])('with %s', (_name, lines, expected) => {
    expect(totalsOf('sglang', 'sglang:', lines)).toEqual(expected);
  });
});

test("llama.cpp's prompt tokens are the uncached ones, and its rounded seconds are not read", () => {
  const old = ['prompt_tokens_total 100', 'prompt_seconds_total 0.002'];
  expect(totalsOf('llama.cpp', 'llamacpp:', old)).toEqual({});
  expect(totalsOf('llama.cpp', 'llamacpp:', [...old, 'prompt_tokens_cached_total 300'])).toEqual({ cacheHits: 0.75 });
});

test.each([
  [['kv_cache_missed_blocks_total 30'], { cacheHits: 0, prefillSpeed: 500 }],
  [['kv_cache_missed_blocks_total 30', 'kv_cache_reused_blocks_total 10'], { cacheHits: 0.25 }],
  [['spec_decode_num_draft_tokens_total 40'], { acceptance: 0 }],
])("TensorRT-LLM's counters %s", (samples, expected) => {
  const prefill = ['prompt_tokens_total 1000', 'request_prefill_time_seconds_sum 2'];
  expect(totalsOf('tensorrt-llm', 'trtllm_', [...prefill, ...samples])).toEqual(expected);
});

test("Dynamo's hit rate is unknown where its workers tell no cached tokens", () => {
  const totals = (sum, count) =>
    totalsOf('dynamo', 'dynamo_frontend_', [
      histogram('input_sequence_tokens', 1000, 10),
      histogram('cached_tokens', sum, count),
    ]);
  expect([totals(400, 10), totals(0, 0)]).toEqual([{ cacheHits: 0.4 }, {}]);
});

test("TGI's drafts are its steps without the prefills", () => {
  const totals = (skipped) =>
    totalsOf('tgi', 'tgi_request_', [histogram('skipped_tokens', skipped, 110), histogram('input_length', 500, 10)]);
  expect([totals(150), totals(0)]).toEqual([{ acceptanceLength: 2.5 }, {}]);
});

describe('stored names', () => {
  test('a stage is stored beside the sum of all stages, unless a check could not name it', () => {
    const text = ['a', 'b', 'c d']
      .map((stage) => `sglang:per_stage_req_latency_seconds_sum{stage="${stage}"} 2`)
      .join('\n');
    expect(parsePrometheus(text)).toEqual({
      'sglang:per_stage_req_latency_seconds_sum': 6,
      'sglang:per_stage_req_latency_seconds:a_sum': 2,
      'sglang:per_stage_req_latency_seconds:b_sum': 2,
    });
  });

  test.each([
    'vllm:kv_cache_usage_perc',
    'sglang:token_usage',
    'trtllm_kv_cache_utilization',
    'dynamo_component_gpu_cache_usage_percent',
  ])('%s is the mean of its ranks, with the fullest beside it', (name) => {
    expect(parsePrometheus(`${name}{dp_rank="0"} 1\n${name}{dp_rank="1"} 0.5`)).toEqual({
      [name]: 0.75,
      [`${name}:max`]: 1,
    });
    expect(parsePrometheus(`${name}{dp_rank="0"} 1`)).toEqual({ [name]: 1 });
    expect(foldSeries(`${name}:max`, [0.2, 0.9])).toBe(0.9);
  });

  test('tensor-parallel ranks are one rank', () => {
    expect(parsePrometheus('sglang:token_usage{tp_rank="0"} 0.5\nsglang:token_usage{tp_rank="1"} 0.5')).toEqual({
      'sglang:token_usage': 0.5,
    });
  });
});
