import { statusOf, succeeded } from '../core/answer';
import { asText, dig } from '../util/json';
import { fieldOf, ignoresRenamedLimitOutsideChat, NO_SUCH_ROUTE, USUAL_ROUTES } from './common';
import type { Engine, EngineClient, FlushAttempt, FlushOutcome } from './engine';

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

export const vllm: Engine = {
  title: 'vLLM',
  port: 8000,
  routes: USUAL_ROUTES,
  owners: ['vllm', 'vllm-frontend-rs'],
  describe: async (client) => ({ version: asText(dig(await client.look('/version'), 'version')) }),
  flush,
  flushAdvice: 'Start vLLM with VLLM_SERVER_DEV_MODE=1, which turns on /reset_prefix_cache.',
  series: { busy: ['vllm:num_requests_running', 'vllm:num_requests_waiting'] },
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
