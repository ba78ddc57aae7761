import { statusOf, succeeded } from '../core/answer';
import { asText, dig } from '../util/json';
import { fieldOf, ignoresRenamedLimitOutsideChat, NO_SUCH_ROUTE, USUAL_ROUTES } from './common';
import type { Engine, EngineClient, EngineTotals, FlushAttempt, FlushOutcome, SeriesReader } from './engine';
import { meanMs, quotient } from './totals';

/** Matches the versions before 0.11.1. */
const WITHOUT_RANK_HEADER = /^v?0\.(\d\.|10\.|11\.0\b)/;

/** vLLM does not tell its data-parallel size, but it labels its series by rank. */
async function countRanks(client: EngineClient): Promise<number | undefined> {
  const result = await client.follow(USUAL_ROUTES.metrics);
  const ranks = succeeded(result)
    ? [...result.text.matchAll(/^vllm:num_requests_running\{[^}\n]*\bengine="(\d+)"/gm)]
    : [];
  return new Set(ranks.map(([, rank]) => rank)).size || undefined;
}

async function resetPrefixCache({ client, post }: FlushAttempt): Promise<FlushOutcome> {
  const local = await post('/reset_prefix_cache');
  if (!succeeded(local) || fieldOf(local, 'success') === false) return { refused: local };
  // This is a second call, because a vLLM that has no external cache reports a failure to reset it.
  const external = await post('/reset_prefix_cache?reset_external=true');
  if (!fieldOf(local, 'success')) return { doubt: 'this vLLM answers 200 whether or not it emptied its cache' };
  if (fieldOf(external, 'success')) return {};
  const series = await client.scrape(USUAL_ROUTES.metrics);
  return series['vllm:external_prefix_cache_queries_total'] ? { doubt: 'its external cache was not reset' } : {};
}

/** vLLM keeps processed images, and what its encoder made of them, apart from the prefix cache. */
async function resetImageCaches({ post, images }: FlushAttempt): Promise<FlushOutcome> {
  const missing: string[] = [];
  for (const route of images ? ['/reset_mm_cache', '/reset_encoder_cache'] : []) {
    const result = await post(route);
    if (NO_SUCH_ROUTE.includes(statusOf(result) ?? 0)) missing.push(route);
    else if (!succeeded(result) || fieldOf(result, 'success') === false) return { refused: result };
  }
  if (missing.length === 0 || images !== 'repeated') return {};
  return { doubt: `the plan's images repeat, and this vLLM has no ${missing.join(' or ')}` };
}

async function flush(attempt: FlushAttempt): Promise<FlushOutcome> {
  const prefixes = await resetPrefixCache(attempt);
  if (prefixes.refused) return prefixes;
  const { refused, doubt } = await resetImageCaches(attempt);
  return { refused, doubt: [prefixes.doubt, doubt].filter(Boolean).join('; ') || undefined };
}

function totals(series: SeriesReader): EngineTotals {
  const rise = (name: string): number | undefined => series.rise(`vllm:${name}`);
  const prompt = rise('prompt_tokens_total');
  const hits = rise('prefix_cache_hits_total') ?? rise('gpu_prefix_cache_hits_total');
  const queries = rise('prefix_cache_queries_total') ?? rise('gpu_prefix_cache_queries_total');
  // With prefix caching off there are no queries, and nothing hits.
  const cacheHits = quotient(hits, queries || prompt);
  const missed = cacheHits?.per ? 1 - cacheHits.amount / cacheHits.per : 1;
  const [accepted, drafts] = [rise('spec_decode_num_accepted_tokens_total'), rise('spec_decode_num_drafts_total')];
  return {
    ttft: meanMs(series, 'vllm:time_to_first_token_seconds'),
    queue: meanMs(series, 'vllm:request_queue_time_seconds'),
    prefill: meanMs(series, 'vllm:request_prefill_time_seconds'),
    decode: meanMs(series, 'vllm:request_decode_time_seconds'),
    prefillSpeed: quotient(prompt && prompt * missed, rise('request_prefill_time_seconds_sum')),
    cacheHits,
    acceptance: quotient(accepted, rise('spec_decode_num_draft_tokens_total')),
    acceptanceLength: quotient(accepted === undefined ? undefined : accepted + (drafts ?? 0), drafts),
    preemptions: rise('num_preemptions_total'),
  };
}

export const vllm: Engine = {
  title: 'vLLM',
  port: 8000,
  routes: USUAL_ROUTES,
  owners: ['vllm', 'vllm-frontend-rs'],
  describe: async (client) => ({ version: asText(dig(await client.look('/version'), 'version')) }),
  flush,
  flushAdvice: 'Start vLLM with VLLM_SERVER_DEV_MODE=1, which turns on /reset_prefix_cache.',
  series: {
    busy: ['vllm:num_requests_running', 'vllm:num_requests_waiting'],
    gauges: {
      running: ['vllm:num_requests_running'],
      waiting: ['vllm:num_requests_waiting'],
      kvUsage: ['vllm:kv_cache_usage_perc', 'vllm:gpu_cache_usage_perc'],
    },
    totals,
  },
  forcesLength: true,
  dialect: { runningCount: 'usage' },
  // It does not tell whether it has --enable-prompt-tokens-details, and some versions leave out a count of 0.
  // The probe is longer than one block of the prefix cache, for the usual block sizes up to 128.
  cachedTokens: { probeTokens: 160 },
  ranks: {
    count: countRanks,
    // It passes over a rank that is not a number, so the probe names the one after its last.
    impossible: String,
    ignoresHeader: (version, generates) => !generates || WITHOUT_RANK_HEADER.test(version),
  },
  ignores: (use) => [ignoresRenamedLimitOutsideChat(use)],
};
