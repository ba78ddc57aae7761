import type { EngineSeries, EngineTotals, Quotient, SeriesReader } from './engine';
import { draftTotals, meanMs, prefillSpeed, quotient, withPrefix } from './totals';

const PREFIX = 'vllm:';
/** Lookups may exceed the prompts by this factor, since the two are counted at different moments. */
const MOST_LOOKUPS = 1.05;

function cacheHits({ rise }: SeriesReader): Quotient | undefined {
  const prompt = rise('prompt_tokens_total');
  const cached = quotient(rise('prompt_tokens_cached_total'), prompt);
  if (cached) return cached;
  const local = rise('prefix_cache_hits_total') ?? rise('gpu_prefix_cache_hits_total');
  const lookups = rise('prefix_cache_queries_total') ?? rise('gpu_prefix_cache_queries_total');
  if (local === undefined || lookups === undefined || prompt === undefined) return undefined;
  const hits = local + (rise('external_prefix_cache_hits_total') ?? 0);
  // This covers prefix caching that is off, which makes no lookups.
  if (hits === 0) return { amount: 0, per: prompt };
  // A request that waits for memory is looked up again at every step, and one that was preempted hits its own blocks.
  return lookups > MOST_LOOKUPS * prompt ? undefined : { amount: hits, per: lookups || prompt };
}

function totals(all: SeriesReader): EngineTotals {
  const series = withPrefix(all, PREFIX);
  const { rise } = series;
  const counts = { ...draftTotals(series), preemptions: rise('num_preemptions_total') };
  // Workers that hand a request's cache from prefill to decoding both count it, and each sees only a part of its time.
  if (rise('nixl_xfer_time_seconds_count')) return counts;
  const prefill = meanMs(series, 'request_prefill_time_seconds');
  const hits = cacheHits(series);
  const prompt = quotient(rise('prompt_tokens_total'), rise('time_to_first_token_seconds_count'));
  return {
    ttft: meanMs(series, 'time_to_first_token_seconds'),
    queue: meanMs(series, 'request_queue_time_seconds'),
    prefill,
    // A pooling model generates nothing, and still records a decode time of 0 for each input.
    decode: rise('generation_tokens_total') === 0 ? undefined : meanMs(series, 'request_decode_time_seconds'),
    prefillSpeed:
      quotient(rise('request_prefill_kv_computed_tokens_sum'), rise('request_prefill_time_seconds_sum')) ??
      prefillSpeed(prompt, hits, prefill),
    cacheHits: hits,
    ...counts,
  };
}

const gauges = {
  running: ['vllm:num_requests_running'],
  waiting: ['vllm:num_requests_waiting'],
  kvUsage: ['vllm:kv_cache_usage_perc', 'vllm:gpu_cache_usage_perc'],
};

export const VLLM_SERIES: EngineSeries = {
  prefix: PREFIX,
  gauges,
  totals,
  busy: [...gauges.running, ...gauges.waiting],
};
