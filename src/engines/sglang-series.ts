import type { EngineSeries, EngineTotals, Quotient, SeriesReader } from './engine';
import { meanBetween, meanMs, prefillSpeed, quotient, withPrefix } from './totals';

const PREFIX = 'sglang:';
/** The ranks that these labels tell apart share one batch. */
const SHARED_BATCH_LABELS = ['tp_rank', 'pp_rank', 'moe_ep_rank'];
const STAGES = 'per_stage_req_latency_seconds';
/** Only workers that do prefill or decoding alone have these stages. */
const DISAGGREGATED_STAGES = ['prefill_bootstrap', 'decode_bootstrap', 'decode_transferred', 'decode_waiting'];
/** The share of the output, beyond each reply's first token, that may be missing from the gaps between tokens. */
const MOST_UNTIMED = 0.02;

/**
 * It times a request's first output, which holds up to 50 tokens if the reply is not streamed. The count of gaps shows
 * that, since it has one for each token after the first output.
 */
function timesFirstToken({ rise }: SeriesReader): boolean {
  const tokens = rise('generation_tokens_total') ?? 0;
  const timed = (rise('time_to_first_token_seconds_count') ?? 0) + (rise('inter_token_latency_seconds_count') ?? 0);
  return tokens - timed <= MOST_UNTIMED * tokens;
}

/** It has only a gauge of its last report, which is 0 without speculation. The drafts that this implies are its weight. */
function acceptanceLength({ rise, mean }: SeriesReader): Quotient | undefined {
  const [length = 0, tokens] = [mean('spec_accept_length'), rise('generation_tokens_total')];
  return length >= 1 && tokens ? { amount: tokens, per: tokens / length } : undefined;
}

function totals(all: SeriesReader): EngineTotals {
  const series = withPrefix(all, PREFIX);
  const { rise } = series;
  const prefill = meanMs(series, `${STAGES}:prefill_forward`);
  const preemptions = rise('num_retracted_requests_total');
  // Both kinds of worker count each request, and each sees only a part of its time.
  if (DISAGGREGATED_STAGES.some((stage) => rise(`${STAGES}:${stage}_count`))) return { prefill, preemptions };
  const ttft = timesFirstToken(series) ? meanMs(series, 'time_to_first_token_seconds') : undefined;
  const e2e = meanMs(series, 'e2e_request_latency_seconds');
  const prompt = rise('prompt_tokens_total');
  // The count of cached tokens is absent until the first hit.
  const cacheHits = quotient(rise('cached_tokens_total') ?? 0, prompt);
  return {
    ttft,
    queue: meanMs(series, 'queue_time_seconds'),
    prefill,
    decode: rise('generation_tokens_total') ? meanBetween(ttft, e2e) : undefined,
    prefillSpeed: prefillSpeed(quotient(prompt, e2e?.per), cacheHits, prefill),
    cacheHits,
    acceptanceLength: acceptanceLength(series),
    preemptions,
  };
}

const gauges = {
  running: ['sglang:num_running_reqs'],
  waiting: ['sglang:num_queue_reqs'],
  kvUsage: ['sglang:token_usage'],
};

export const SGLANG_SERIES: EngineSeries = {
  prefix: PREFIX,
  gauges,
  totals,
  busy: [...gauges.running, ...gauges.waiting],
  flag: '--enable-metrics',
  splits: { [PREFIX + STAGES]: 'stage' },
  // A queue's total is listed beside its parts for each priority.
  mirrors: (name, label) =>
    SHARED_BATCH_LABELS.includes(label) || (label === 'priority' && /^sglang[:_]num_\w+_reqs$/.test(name)),
};
