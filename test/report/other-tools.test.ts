import { expect, it } from 'vitest';
import { sglangResults } from '../../src/report/sglang';
import { vllmResults } from '../../src/report/vllm';
import { CHAT, point, summary } from './fixtures';

const ok = { status: 'ok', workload: 'chat', input_tokens: 100 };
const RECORDS = [
  // The last output is at 400 ms, and the reply ends 40 ms later.
  { ...ok, sent_ms: 500, ttft_ms: 100, itl_ms: [100, 200], frame_tokens: [1, 1, 1], e2e_ms: 440, output_tokens: 3 },
  // Its second frame has four tokens. It waited too long for the plan's own goodput, which vLLM does not see.
  {
    ...ok,
    sent_ms: 1000,
    wait_ms: 900,
    ttft_ms: 300,
    itl_ms: [400],
    frame_tokens: [1, 4],
    e2e_ms: 700,
    output_tokens: 5,
  },
  { ...ok, sent_ms: 1400, ttft_ms: 500, e2e_ms: 510, output_tokens: 1 },
  { status: 'timeout', sent_ms: 600, ttft_ms: 5, itl_ms: [1], e2e_ms: 1900, output_tokens: 2 },
  { status: 'not_sent' },
];

function run(records, rest = {}) {
  const slo = { chat: { ttft: 300, tpot: 120 } };
  return {
    manifest: { outline: { phases: [{ name: 'steady', points: [{ params: { rate: 2 }, slo }] }] } },
    summary: summary({
      points: [point(CHAT, { params: { rate: 2 }, offered: { rate: 2, concurrency: null }, ...rest })],
    }),
    records: () => records.values(),
  };
}

it("follows vLLM's definitions", () => {
  expect(vllmResults(run(RECORDS))).toMatchObject([
    {
      date: '20260304-050607',
      request_rate: 2,
      duration: 2,
      completed: 3,
      failed: 1,
      total_input_tokens: 300,
      total_output_tokens: 9,
      request_throughput: 1.5,
      request_goodput: 0.5,
      output_throughput: 4.5,
      total_token_throughput: 154.5,
      max_output_tokens_per_s: 4,
      max_concurrent_requests: 3,
      // numpy, on [100, 300, 500].
      mean_ttft_ms: 300,
      std_ttft_ms: 163.299,
      p99_ttft_ms: 496,
      // 300 / 2 and 400 / 4.
      mean_tpot_ms: 125,
      median_itl_ms: 200,
      median_e2el_ms: 500,
    },
  ]);
});

it("follows SGLang's definitions", () => {
  expect(sglangResults(run(RECORDS))).toMatchObject([
    {
      input_throughput: 150,
      // 340 / 2 and 400 / 4.
      mean_tpot_ms: 135,
      // 100, 200, and four of 100.
      mean_itl_ms: 116.667,
      p95_itl_ms: 175,
      median_e2e_latency_ms: 510,
      concurrency: 0.825,
      // The first second has the first request's three tokens, and the second's at 800 and 900 ms.
      max_output_tokens_per_s: 5,
    },
  ]);
});

it('pools trials, adding their durations but not their peaks', () => {
  const trials = [0, 1].map((trial) => ({ ...point().trials[0], trial }));
  expect(vllmResults(run(RECORDS, { trials }))).toMatchObject([
    { duration: 4, completed: 6, request_throughput: 1.5, max_concurrent_requests: 3, trials: 2 },
  ]);
});

it('gives null for what was not measured', () => {
  const embedding = { ...ok, sent_ms: 0, e2e_ms: 250, ttft_ms: null, output_tokens: null };
  expect(vllmResults(run([embedding], { offered: { rate: null, concurrency: 4 } }))).toMatchObject([
    {
      request_rate: 'inf',
      mean_e2el_ms: 250,
      mean_ttft_ms: null,
      total_output_tokens: null,
      total_token_throughput: 400,
    },
  ]);
  expect(sglangResults(run([]))).toMatchObject([
    { duration: null, request_throughput: null, p99_e2e_latency_ms: null },
  ]);
});
