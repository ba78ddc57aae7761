import type { ListedModel } from '../protocols/model-list';
import { asCount } from '../util/json';
import { USUAL_ROUTES } from './common';
import type { Engine, EngineClient, EngineDetails, EngineTotals, Quotient, SeriesReader } from './engine';
import { seriesLines, soleValue } from './info-series';
import { areOfSameRequests, meanBetween, meanMs, quotient, withPrefix } from './totals';

const FRONT_END = 'dynamo_frontend_';
/** These are of the first worker that registered, so they do not give the size of the whole deployment. */
const KEPT_SETTINGS = [
  'context_length',
  'kv_cache_block_size',
  'total_kv_blocks',
  'max_num_seqs',
  'max_num_batched_tokens',
];

async function describe(client: EngineClient, listed: ListedModel[]): Promise<EngineDetails | undefined> {
  const lines = await seriesLines(client, USUAL_ROUTES.metrics);
  if (!lines.some((line) => line.startsWith(FRONT_END))) return undefined;
  if (listed.length > 1) return {};
  const settings = Object.fromEntries(
    KEPT_SETTINGS.flatMap((key) => {
      const value = soleValue(lines, `${FRONT_END}model_${key}`);
      return value === undefined ? [] : [[key, value]];
    }),
  );
  return { settings, contextLimit: asCount(settings.context_length) || undefined };
}

function totals(all: SeriesReader): EngineTotals {
  const series = withPrefix(all, FRONT_END);
  const { rise } = series;
  const tokens = (histogram: string): Quotient | undefined =>
    quotient(rise(`${histogram}_sum`), rise(`${histogram}_count`));
  const [cached, prompt] = [tokens('cached_tokens'), tokens('input_sequence_tokens')];
  const ttft = meanMs(series, 'time_to_first_token_seconds');
  return {
    ttft,
    decode: meanBetween(ttft, meanMs(series, 'request_duration_seconds')),
    // Not every kind of worker tells it what was cached.
    cacheHits:
      cached && prompt && areOfSameRequests(cached, prompt) ? quotient(cached.amount, prompt.amount) : undefined,
  };
}

export const dynamo: Engine = {
  title: 'Dynamo',
  port: 8000,
  routes: USUAL_ROUTES,
  owners: [],
  // Other services give this owner too.
  isSuggestedBy: ({ owner }) => owner === 'nvidia',
  describe,
  flushAdvice:
    "Dynamo's front end has no route that empties its workers' caches. Leave the flush out, and restart them instead.",
  series: {
    prefix: 'dynamo_',
    frontEnd: true,
    // The front end cannot tell a request that runs from one that waits: its "queued" ones include those in prefill.
    gauges: {
      kvUsage: ['dynamo_component_gpu_cache_usage_percent', 'dynamo_component_kvstats_gpu_cache_usage_percent'],
    },
    totals,
    busy: [`${FRONT_END}inflight_requests`],
  },
  remedies: {
    prefill: 'Try more prefill workers, and check the flags of the engine that they run.',
    decode: 'Try more decode workers, and check the flags of the engine that they run.',
    batch_limit: "Try more workers, or a higher batch limit in their engine, such as vLLM's --max-num-seqs.",
    kv_cache:
      "Try more workers, or more memory for their engine's cache, such as with vLLM's --gpu-memory-utilization.",
    cache_misses: 'Try --router-mode kv on the front end, and check that the workers have prefix caching on.',
    outside_engine:
      'Check the network and the CPU of the front end, which tokenizes and routes, and try more front ends.',
    longer_replies: "Check the workers' --custom-jinja-template, which can change where replies end.",
    errors: "See the logs of the front end and the workers, and check that the front end's /health lists them all.",
  },
  forcesLength: true,
  dialect: { runningCount: 'usage' },
};
