import { protocolOf } from '../protocols/table';
import { asCount, asText, dig } from '../util/json';
import { ignoresRenamedLimitOutsideChat, scalars, USUAL_ROUTES } from './common';
import type { Engine, EngineClient, EngineDetails, EngineTotals, EngineUse, SeriesReader } from './engine';
import { meanMs } from './totals';

const KEPT_SETTINGS = [
  'model_sha',
  'max_concurrent_requests',
  'max_input_tokens',
  'max_total_tokens',
  'max_client_batch_size',
  'validation_workers',
];

async function describe(client: EngineClient): Promise<EngineDetails | undefined> {
  const info = await client.look('/info');
  // Other servers have this route too, such as Text Embeddings Inference.
  if (!asText(dig(info, 'router'))?.startsWith('text-generation-router')) return undefined;
  const id = asText(dig(info, 'model_id'));
  return {
    version: asText(dig(info, 'version')),
    models: id === undefined ? [] : [{ id }],
    contextLimit: asCount(dig(info, 'max_total_tokens')),
    settings: scalars(info, KEPT_SETTINGS),
  };
}

/** It times a request's prefill and decoding only together, and has no series for the first token or the cache. */
function totals(series: SeriesReader): EngineTotals {
  const { rise } = series;
  // Each step records the tokens that it gave a request beyond one. A request's first step is its prefill.
  const accepted = rise('tgi_request_skipped_tokens_sum');
  const drafts = (rise('tgi_request_skipped_tokens_count') ?? 0) - (rise('tgi_request_input_length_count') ?? Infinity);
  return {
    queue: meanMs(series, 'tgi_request_queue_duration'),
    acceptanceLength: accepted && drafts > 0 ? { amount: accepted + drafts, per: drafts } : undefined,
  };
}

function ignores(use: EngineUse): (string | false)[] {
  const { server, workload } = use;
  const body = { ...server.body, ...workload.body };
  return [
    ignoresRenamedLimitOutsideChat(use),
    protocolOf(server).generates &&
      (workload.ignoreEos === true || body.ignore_eos === true) &&
      'ignores "ignore_eos", since TGI cannot force the length of a reply.',
    Number(body.n) > 1 && 'ignores "n" in "body", and gives one choice.',
  ];
}

const gauges = { running: ['tgi_batch_current_size'], waiting: ['tgi_queue_size'] };

export const tgi: Engine = {
  title: 'TGI',
  port: 3000,
  routes: USUAL_ROUTES,
  owners: [],
  // Its one model is its own owner, and older builds have no list.
  isSuggestedBy: ({ models, owner }) => models.length <= 1 && owner === models[0]?.id,
  describe,
  flushAdvice:
    'TGI has no route that empties its cache. Leave the flush out, and restart it or set PREFIX_CACHING=0 instead.',
  series: { prefix: 'tgi_', gauges, totals, busy: [...gauges.running, ...gauges.waiting] },
  remedies: {
    prefill: 'Try a higher --max-batch-prefill-tokens, and check --num-shard and --quantize.',
    decode: 'Check that --cuda-graphs covers the batch size, and try a lower --max-batch-prefill-tokens.',
    batch_limit: 'Try a higher --max-batch-size or --max-batch-total-tokens.',
    kv_cache: 'Try a higher --cuda-memory-fraction, or --kv-cache-dtype fp8_e4m3fn.',
    cache_misses: 'Check that its log says that prefix caching is on, and try PREFIX_CACHING=1.',
    outside_engine: 'Check the network and any gateway, and try a higher --validation-workers.',
    longer_replies: "Check the model's --revision, since its chat template can change where replies end.",
    errors: "See TGI's log, and check --max-concurrent-requests and --max-total-tokens if requests are refused.",
  },
  forcesLength: false,
  room: (contextLimit, settings) => ({ prompt: asCount(settings.max_input_tokens) ?? Infinity, forced: contextLimit }),
  ignores,
};
