import { ratio } from '../../util/arithmetic';
import { roundMs } from '../../util/units';
import { longestGap } from '../record';
import { age, ageFromDue, costOf, failures, fromDue, perSecond, scraped, shareOf, throughputOf } from './builders';
import type { DistributionMetric, Metric, SingleMetric } from './definition';

// Every metric, once. Checks, baselines, searches, comparisons and reports all read this table, in its order, and
// `npm run schemas` makes the manual's tables and the summary's schema from it. definition.ts explains the members.

const CACHE_ADVICE =
  'The server did not say how many tokens were cached. Start vLLM with --enable-prompt-tokens-details, or SGLang with --enable-cache-report.';

export const DISTRIBUTIONS = {
  ttft: {
    unit: 'ms',
    label: 'TTFT',
    better: 'lower',
    needs: 'stream',
    about:
      'From the send to the first token: the first frame with text, reasoning, a tool call, new token ids or a higher token count.',
    sample: (record) => record.ttft_ms,
    known: ({ ttftMs }) => ttftMs,
    reached: age,
    until: 'output',
  },
  time_to_answer: {
    unit: 'ms',
    label: 'Time to answer',
    better: 'lower',
    needs: 'stream',
    minor: true,
    about: 'From the send to the first output that is not reasoning.',
    sample: (record) => record.time_to_answer_ms,
    known: ({ answerMs }) => answerMs,
    reached: age,
    until: 'answer',
  },
  tpot: {
    unit: 'ms',
    label: 'TPOT',
    better: 'lower',
    needs: 'stream',
    about:
      'From the first token to the last, over the tokens that came after the first frame or burst. Reasoning that was not streamed is left out.',
    sample: (record) => record.tpot_ms,
    soFar: ({ tpotMs }) => tpotMs,
    atTpot: (ms) => ms,
  },
  itl: {
    unit: 'ms',
    label: 'ITL',
    better: 'lower',
    needs: 'stream',
    about: 'The gaps between frames with output, pooled. A frame can hold several tokens, so this can exceed `tpot`.',
    perGap: true,
    sample: longestGap,
    reached: ({ ttftMs, silenceMs }) => (ttftMs === null ? null : silenceMs),
  },
  e2e: {
    unit: 'ms',
    label: 'End to end',
    better: 'lower',
    about: 'From the send to the end of the reply.',
    sample: (record) => record.e2e_ms,
    reached: age,
  },
  wait: {
    unit: 'ms',
    label: 'Wait for a slot',
    better: 'lower',
    minor: true,
    about: 'The part of the time from due to sent that was spent behind `concurrency`, or opening a server session.',
    sample: (record) => record.wait_ms,
    known: ({ sent, waitMs }) => (sent ? waitMs : null),
    reached: ({ waitMs }) => waitMs,
  },
  lag: {
    unit: 'ms',
    label: 'Send lag',
    better: 'lower',
    minor: true,
    holdsWhenInvalid: true,
    about: "The rest of the time from due to sent: the runner's own lateness.",
    sample: (record) => record.lag_ms,
    ofRunner: true,
  },
  ttft_from_due: {
    unit: 'ms',
    label: 'TTFT with wait',
    better: 'lower',
    needs: 'stream',
    minor: true,
    about: '`ttft`, with `wait` and `lag` added.',
    sample: (record) => fromDue(record, record.ttft_ms),
    known: ({ ttftMs, queuedMs }) => (ttftMs === null ? null : roundMs(queuedMs + ttftMs)),
    reached: ageFromDue,
    until: 'output',
  },
  e2e_from_due: {
    unit: 'ms',
    label: 'End to end with wait',
    better: 'lower',
    minor: true,
    about: '`e2e`, with `wait` and `lag` added.',
    sample: (record) => fromDue(record, record.e2e_ms),
    reached: ageFromDue,
  },
  model_load: {
    unit: 'ms',
    label: 'Model load',
    better: 'lower',
    minor: true,
    about: 'The time that Ollama says it spent loading the model.',
    sample: (record) => record.load_ms,
  },
  e2e_tps: {
    unit: 'tokens/s',
    label: 'Tok/s per request',
    better: 'higher',
    minor: true,
    about: "A request's output tokens over its `e2e`. The slow tail is `p1` or `p5`.",
    sample: (record) => perSecond(record.output_tokens, record.e2e_ms),
  },
  decode_tps: {
    unit: 'tokens/s',
    label: 'Tok/s while decoding',
    better: 'higher',
    needs: 'stream',
    minor: true,
    about: 'One over `tpot`. The slow tail is `p1` or `p5`.',
    sample: (record) => perSecond(1, record.tpot_ms),
    soFar: ({ tpotMs }) => perSecond(1, tpotMs),
    atTpot: (ms) => 1000 / ms,
  },
  input_tokens: {
    unit: 'tokens',
    label: 'Input tokens',
    better: null,
    minor: true,
    holdsWhenInvalid: true,
    about: "The server's count of the prompt. Without one, its planned length, marked as an estimate.",
    sample: (record) => record.input_tokens,
  },
  output_tokens: {
    unit: 'tokens',
    label: 'Output tokens',
    better: null,
    minor: true,
    holdsWhenInvalid: true,
    about: "The server's count of the reply. Without one, the frames or characters received, marked as an estimate.",
    sample: (record) => record.output_tokens,
  },
  cached_tokens: {
    unit: 'tokens',
    label: 'Cached tokens',
    better: null,
    minor: true,
    holdsWhenInvalid: true,
    advice: CACHE_ADVICE,
    about: "The server's count of the prompt tokens that came from its cache.",
    sample: (record) => record.cached_tokens,
  },
} satisfies Record<string, DistributionMetric>;

export const SINGLES = {
  elapsed: {
    unit: 'ms',
    label: 'Elapsed',
    better: null,
    minor: true,
    about: 'From the first send to the last end, or the span that `settle`, a stage or a window gives.',
    value: ({ elapsedMs }) => (elapsedMs > 0 ? elapsedMs : null),
    range: ({ requests: { unanswered } }) => ({ ends: [Infinity], leftOut: { unanswered } }),
  },
  request_throughput: {
    ...throughputOf('requests'),
    unit: 'requests/s',
    label: 'Requests/s',
    about: '`ok` requests, over `elapsed`.',
  },
  input_throughput: {
    ...throughputOf('input'),
    unit: 'tokens/s',
    label: 'Input tokens/s',
    minor: true,
    about: 'The prompt tokens of `ok` requests, over `elapsed`.',
  },
  output_throughput: {
    ...throughputOf('output'),
    unit: 'tokens/s',
    label: 'Output tokens/s',
    about:
      'The output tokens of `ok` requests, and those streamed to `cancelled` or `unfinished` ones, over `elapsed`.',
  },
  total_throughput: {
    ...throughputOf('input', 'output'),
    unit: 'tokens/s',
    label: 'All tokens/s',
    minor: true,
    about: '`input_throughput` and `output_throughput` together.',
  },
  goodput: {
    unit: 'requests/s',
    label: 'Goodput',
    better: 'higher',
    needs: 'slo',
    blames: 'slo',
    about: 'Requests within every `slo` limit, over `elapsed`.',
    value: ({ delivered, elapsedMs }) => perSecond(delivered.good, elapsedMs),
    range: ({ delivered, slo, elapsedMs }) => ({
      ends: [perSecond((delivered.good ?? 0) + slo.unknown, elapsedMs)],
      leftOut: { untimed: slo.unknown },
    }),
  },
  slo_rate: {
    ...shareOf('higher', ({ slo: { judged, met, unknown, unanswered }, stalled }) => ({
      n: judged,
      outside: judged - met,
      excused: unknown + stalled,
      open: unanswered,
      leftOut: { unanswered, untimed: unknown, stalled },
    })),
    label: 'Within SLO',
    needs: 'slo',
    blames: 'slo',
    about: 'The share of requests within every `slo` limit.',
  },
  error_rate: {
    ...shareOf('lower', failures),
    label: 'Errors',
    holdsWhenInvalid: true,
    blames: 'errors',
    about: 'The share of decided requests that failed.',
  },
  success_rate: {
    ...shareOf('higher', failures),
    label: 'Successes',
    minor: true,
    holdsWhenInvalid: true,
    blames: 'errors',
    about: 'The share of decided requests that ended `ok`.',
  },
  retry_rate: {
    ...shareOf('lower', ({ requests: { decided, retried, unanswered } }) => ({
      n: decided,
      outside: retried,
      excused: 0,
      open: unanswered,
      leftOut: { unanswered },
    })),
    label: 'Retried',
    minor: true,
    holdsWhenInvalid: true,
    about: 'The share of decided requests that took more than one attempt.',
  },
  unanswered_rate: {
    ...shareOf('lower', ({ requests }) => ({
      n: requests.due,
      outside: requests.unanswered,
      excused: 0,
      open: 0,
      leftOut: {},
    })),
    label: 'Unanswered',
    minor: true,
    about: 'The share of due requests that were cut off or never sent after the server had left them waiting.',
  },
  cache_hit_rate: {
    unit: 'share',
    label: 'Cache hits',
    better: 'higher',
    holdsWhenInvalid: true,
    advice: CACHE_ADVICE,
    about: 'Cached over input tokens, for the requests whose cached count is known.',
    value: ({ cache: { measured } }) => measured && ratio(measured.cached, measured.input),
    range: ({ requests: { ok, unanswered } }, value) => ({
      ends: value === null ? [] : [0, unanswered].map((hits) => (value * ok + hits) / (ok + unanswered)),
      leftOut: { unanswered },
    }),
  },
  planned_cache_hit_rate: {
    unit: 'share',
    label: 'Planned cache hits',
    better: null,
    minor: true,
    holdsWhenInvalid: true,
    about:
      "The share of prompt tokens in prefixes, a trace's repeated blocks and histories. An upper bound, since a prefix's first use hits only if it was primed. `null` with users' own text.",
    value: ({ cache: { planned } }) => planned && ratio(planned.cached, planned.input),
  },
  send_rate: {
    unit: 'requests/s',
    label: 'Sent',
    better: null,
    minor: true,
    about:
      'Requests sent, over the time of sending, with one mean gap added for the last. Retries are not counted. `elapsed` has no such gap, so a few quick requests can show a higher throughput.',
    value: ({ sendRate }) => sendRate,
  },
  peak_concurrency: {
    unit: 'requests',
    label: 'Most in flight',
    better: null,
    minor: true,
    about: 'The most requests that were open at once.',
    value: ({ peakConcurrency }) => peakConcurrency,
  },
  gpu_utilization: {
    ...scraped(
      ({ series }) => series('DCGM_FI_DEV_GPU_UTIL', 'mean'),
      () => 100,
    ),
    unit: 'share',
    label: 'GPU use',
    better: null,
    minor: true,
    about: 'The mean of `DCGM_FI_DEV_GPU_UTIL`, averaged over the GPUs. MIG does not report it.',
  },
  gpu_memory: {
    ...scraped(({ series }) => series('DCGM_FI_DEV_FB_USED', 'max')),
    unit: 'MiB',
    label: 'GPU memory',
    better: 'lower',
    minor: true,
    about: 'The highest `DCGM_FI_DEV_FB_USED`, added up over the GPUs.',
  },
  joules_per_token: {
    ...scraped(
      ({ joules }) => joules,
      ({ delivered }) => delivered.output ?? 0,
    ),
    unit: 'joules',
    label: 'Energy per token',
    better: 'lower',
    minor: true,
    about:
      'The increase of `DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION`, or without it the mean power times `elapsed`, over the output tokens. `null` unless the counter moved 10 times, or at least twice and at half of the scrapes.',
  },
  cost: {
    unit: 'money',
    label: 'Cost',
    better: 'lower',
    needs: 'cost',
    ofSearch: true,
    minor: true,
    about: "`per_hour` times `elapsed`, for the point's servers together. For a search, of the probes at its capacity.",
    value: ({ cost }) => cost,
    range: ({ requests: { unanswered } }) => ({ ends: [Infinity], leftOut: { unanswered } }),
  },
  cost_per_request: {
    ...costOf(1, 'requests'),
    label: 'Cost per request',
    about: '`cost` over the `ok` requests.',
  },
  cost_per_million_tokens: {
    ...costOf(1e6, 'input', 'output'),
    label: 'Cost per 1M tokens',
    minor: true,
    about: '`cost` for a million of the tokens that `total_throughput` counts.',
  },
  cost_per_million_output_tokens: {
    ...costOf(1e6, 'output'),
    label: 'Cost per 1M output tokens',
    about: '`cost` for a million of the tokens that `output_throughput` counts.',
  },
} satisfies Record<string, SingleMetric>;

/** What only a search has. */
export const SEARCH_METRICS = {
  capacity: {
    unit: 'requests/s',
    label: 'Capacity',
    better: 'higher',
    ofSearch: true,
    about:
      "The highest load at which the checks of a search held. It is in the search's own unit, which may be another.",
  },
  replicas: {
    unit: 'replicas',
    label: 'Replicas',
    better: 'lower',
    needs: 'demand',
    ofSearch: true,
    about: '`demand` over `capacity`, rounded up. It assumes that load is balanced evenly.',
  },
} satisfies Record<string, Metric>;

export type DistributionName = keyof typeof DISTRIBUTIONS;
export type SingleName = keyof typeof SINGLES;
export type MetricName = DistributionName | SingleName;

export const DISTRIBUTION_NAMES = Object.keys(DISTRIBUTIONS) as DistributionName[];
export const SINGLE_NAMES = Object.keys(SINGLES) as SingleName[];
