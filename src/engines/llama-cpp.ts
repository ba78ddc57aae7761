import { type CallResult, succeeded } from '../core/answer';
import { forModel } from '../core/endpoint';
import type { Server } from '../core/plan';
import { type ListedModel, MODELS_ROUTE, vocabularyOf } from '../protocols/model-list';
import { asCount, asText, dig, parseJson } from '../util/json';
import { fieldOf, ignoresModelName, requireModels, USUAL_ROUTES } from './common';
import type {
  Engine,
  EngineClient,
  EngineDetails,
  EngineTotals,
  FlushAttempt,
  FlushOutcome,
  SeriesReader,
} from './engine';
import { draftTotals, withPrefix } from './totals';

const PREFIX = 'llamacpp:';
/** In router mode, the server loads a model before it answers for it. */
const LOAD_TIMEOUT_MS = 120_000;

function isRouter(props: unknown): boolean {
  return dig(props, 'role') === 'router';
}

function askRouter(client: EngineClient, model: string): Promise<CallResult> {
  return client.ask('GET', forModel('/props', model), { timeoutMs: LOAD_TIMEOUT_MS });
}

function detailsIn(props: unknown): EngineDetails | undefined {
  const slots = asCount(dig(props, 'total_slots'));
  const contextLimit = asCount(dig(props, 'default_generation_settings', 'n_ctx')) || undefined;
  const settings = { total_slots: slots ?? null, n_ctx: contextLimit ?? null };
  return slots === undefined ? undefined : { version: asText(dig(props, 'build_info')), slots, contextLimit, settings };
}

async function describe(
  client: EngineClient,
  listed: ListedModel[],
  model = listed.length === 1 ? listed[0]?.id : undefined,
): Promise<EngineDetails | undefined> {
  const props = await client.look('/props');
  if (!isRouter(props)) return detailsIn(props);
  const own = model === undefined ? undefined : await askRouter(client, model);
  // Each of a router's models has a context of its own.
  const { contextLimit, ...details } = (own && succeeded(own) && detailsIn(parseJson(own.text))) || {};
  return {
    ...details,
    router: true,
    // The list is asked for again, because it tells a model's vocabulary only once that model is loaded.
    vocabulary: vocabularyOf(await client.look(MODELS_ROUTE), model),
    models: listed.map(({ id }) => ({ id, contextLimit: id === model ? contextLimit : undefined })),
  };
}

/** Returns the first answer that was not yes, if there was one. A router reads a POST's model from its body. */
async function eraseSlots({ post }: FlushAttempt, props: CallResult, model?: string): Promise<CallResult | undefined> {
  const slots = asCount(fieldOf(props, 'total_slots'));
  if (!slots) return props;
  for (let slot = 0; slot < slots; slot++) {
    const route = `/slots/${slot}?action=erase`;
    const result = await (model === undefined ? post(route) : post(forModel(route, model), { model }));
    if (!succeeded(result)) return result;
  }
  return undefined;
}

/** No route tells this, so it can be known only of a server that the plan launches. */
function hasNoHostCache({ launch }: Server): boolean {
  const flag = launch?.command.findLastIndex((word) => word === '--cache-ram' || word === '-cram') ?? -1;
  return (flag < 0 ? launch?.env.LLAMA_ARG_CACHE_RAM : launch?.command[flag + 1]) === '0';
}

async function flush(attempt: FlushAttempt): Promise<FlushOutcome> {
  const { client, server, models } = attempt;
  const props = await client.ask('GET', '/props');
  const routes = succeeded(props) && isRouter(parseJson(props.text));
  if (routes) requireModels(attempt);
  for (const model of routes ? models : [undefined]) {
    const own = model === undefined ? props : await askRouter(client, model);
    const refused = await eraseSlots(attempt, own, model);
    if (refused) return { refused };
  }
  if (hasNoHostCache(server)) return {};
  return {
    doubt:
      'its slots were erased, but unless llama-server runs with --cache-ram 0 it keeps prompts in host memory too, and no route clears that',
  };
}

/**
 * Its times are left to its replies. The counters of seconds drop each request's fraction of a millisecond, and nothing
 * counts the requests. Only recent builds have the counters that are read here.
 */
function totals(all: SeriesReader): EngineTotals {
  const series = withPrefix(all, PREFIX);
  const [cached, uncached] = [series.rise('prompt_tokens_cached_total'), series.rise('prompt_tokens_total')];
  const cacheHits =
    cached === undefined || uncached === undefined ? undefined : { amount: cached, per: cached + uncached };
  return { cacheHits, ...draftTotals(series) };
}

const gauges = { running: ['llamacpp:requests_processing'], waiting: ['llamacpp:requests_deferred'] };

export const llamaCpp: Engine = {
  title: 'llama.cpp',
  program: 'llama-server',
  port: 8080,
  routes: USUAL_ROUTES,
  owners: ['llamacpp'],
  describe,
  flush,
  flushAdvice: 'Start llama-server with --slot-save-path DIR, which turns on erasing slots.',
  series: { prefix: PREFIX, gauges, totals, busy: [...gauges.running, ...gauges.waiting], flag: '--metrics' },
  remedies: {
    prefill: 'Try a higher --ubatch-size or --threads-batch, and check --n-gpu-layers and --flash-attn.',
    decode: 'Check --n-gpu-layers, --threads and --flash-attn, and try a lower --parallel.',
    batch_limit: 'Try a higher --parallel.',
    kv_cache: 'Try a higher --ctx-size, or --cache-type-k q8_0.',
    cache_misses: 'Check that --no-cache-prompt is off, and try a higher --cache-ram or --parallel.',
    outside_engine: 'Check the network and any gateway, and try a higher --threads-http.',
    longer_replies: 'Check --chat-template and --reasoning-budget, which can change where replies end.',
    errors: "See llama-server's log, and check that --ctx-size has room for all slots together.",
  },
  forcesLength: true,
  dialect: { runningCount: 'timings' },
  closesStreamsAs: 'llama.cpp',
  ignores: (use) => [
    !use.isRouter &&
      use.workload.lora !== undefined &&
      'ignores "lora", since llama.cpp chooses no adapter by name. Use "body: { lora: [{ id: 0, scale: 1 }] }".',
    ignoresModelName(use),
  ],
};
