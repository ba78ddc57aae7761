export type Unit = 'ms' | 'tokens' | 'tokens/s' | 'requests/s' | 'requests' | 'share' | 'joules' | 'MiB' | 'number';

/** Metrics with one sample per request (per gap, for `itl`). */
export const DISTRIBUTIONS = {
  ttft: 'ms',
  time_to_answer: 'ms',
  tpot: 'ms',
  itl: 'ms',
  e2e: 'ms',
  wait: 'ms',
  lag: 'ms',
  ttft_from_due: 'ms',
  e2e_from_due: 'ms',
  model_load: 'ms',
  decode_tps: 'tokens/s',
  e2e_tps: 'tokens/s',
  input_tokens: 'tokens',
  output_tokens: 'tokens',
  cached_tokens: 'tokens',
} as const satisfies Record<string, Unit>;

/** Metrics with one value per trial or point. */
export const SINGLES = {
  elapsed: 'ms',
  request_throughput: 'requests/s',
  input_throughput: 'tokens/s',
  output_throughput: 'tokens/s',
  total_throughput: 'tokens/s',
  error_rate: 'share',
  success_rate: 'share',
  retry_rate: 'share',
  slo_rate: 'share',
  goodput: 'requests/s',
  cache_hit_rate: 'share',
  planned_cache_hit_rate: 'share',
  send_rate: 'requests/s',
  peak_concurrency: 'requests',
  gpu_utilization: 'share',
  gpu_memory: 'MiB',
  joules_per_token: 'joules',
  unanswered_rate: 'share',
} as const satisfies Record<string, Unit>;

export type DistributionName = keyof typeof DISTRIBUTIONS;
export type SingleName = keyof typeof SINGLES;

export type Operator = '<' | '<=' | '>' | '>=' | '==';

export type Limit =
  /** In the metric's own unit: milliseconds, or a share from 0 to 1. */
  | { kind: 'fixed'; value: number }
  /** `baseline + 5%` has a change of 0.05, and `baseline - 5%` of -0.05. */
  | { kind: 'ratio'; change: number }
  /** `baseline + 2ms` has a change of 2, and `baseline + 1pp` of 0.01. */
  | { kind: 'difference'; change: number };

/** Picks some of a point's requests. */
export interface Selection {
  turn?: number;
  workload?: string;
  url?: string;
  stage?: string;
  /** A window's number. In a check, `each` stands for every window in turn. */
  window?: number | 'each';
}

export const SELECTION_KEYS = ['turn', 'workload', 'url', 'stage', 'window'] as const;

export interface Check {
  /** As written. */
  text: string;
  /** A distribution, a single value, `capacity`, or `server.NAME` for a scraped series. */
  metric: string;
  /** `mean`, `p99`, `increase` and so on; `median` is spelt `p50`. Null for a single value. */
  stat: string | null;
  op: Operator;
  limit: Limit;
  where?: Selection;
  /** True for the `error_rate == 0` that a point gets when the plan gives it no such check. */
  implied?: boolean;
}

/** What a check or a comparison looks at. */
export type Subject = Pick<Check, 'metric' | 'stat'>;

export function nameOf({ metric, stat }: Subject): string {
  return stat === null ? metric : `${metric}.${stat}`;
}

/** What `runner compare` shows. */
export const MAIN_METRICS: readonly Subject[] = [
  ...['ttft', 'tpot', 'itl', 'e2e'].flatMap((metric) => ['p50', 'p95', 'p99'].map((stat) => ({ metric, stat }))),
  ...['request_throughput', 'output_throughput', 'goodput', 'slo_rate', 'error_rate', 'cache_hit_rate'].map(
    (metric) => ({ metric, stat: null }),
  ),
];

/** Before the name of a scraped series, in a check's metric. */
export const SERIES_PREFIX = 'server.';

export function isUpperLimit({ op }: Check): boolean {
  return op === '<' || op === '<=';
}

export function holds(value: number, op: Operator, limit: number): boolean {
  switch (op) {
    case '<':
      return value < limit;
    case '<=':
      return value <= limit;
    case '>':
      return value > limit;
    case '>=':
      return value >= limit;
    case '==':
      return value === limit;
  }
}

/** 99.9 for `p99.9`; undefined for any other statistic. */
export function percentileOf(stat: string | null): number | undefined {
  return stat?.startsWith('p') ? Number(stat.slice(1)) : undefined;
}

/** The samples needed before a percentile exists: 100 for `p99` and `p1`, 20 for `p95`. */
export function samplesNeeded(stat: string | null): number {
  const percentile = percentileOf(stat);
  if (percentile === undefined || percentile === 50 || percentile % 100 === 0) return 1;
  return Math.ceil(100 / Math.min(percentile, 100 - percentile) - 1e-6);
}
