import { type CallResult, statusOf, succeeded } from '../core/answer';
import { type Endpoint, pathAt } from '../core/endpoint';
import type { Engine, Server } from '../core/plan';
import type { ServerReport } from '../core/summary';
import { asCount, asList, asText, dig, parseJson } from '../util/json';
import { type Caller, forModel } from './access';
import { type CallProblem, problemWith } from './advice';

/** What one URL says of itself. */
export interface Identity {
  engine?: Engine;
  version?: string;
  /** Without adapters. */
  models: { id: string; contextLimit?: number }[];
  /** For any model. */
  contextLimit?: number;
  vocabulary?: number;
  ranks?: number;
  slots?: number;
  router?: boolean;
  settings: ServerReport['settings'];
  /** Why it listed no models. */
  problem?: CallProblem;
}

/** llama.cpp's router loads a model before it answers for it. */
const LOAD_TIMEOUT_MS = 120_000;

/** Only these: the whole dump can hold keys. */
const SGLANG_SETTINGS = [
  'served_model_name',
  'tp_size',
  'dp_size',
  'pp_size',
  'ep_size',
  'page_size',
  'context_length',
  'max_total_num_tokens',
  'max_req_input_len',
  'max_running_requests',
  'max_prefill_tokens',
  'chunked_prefill_size',
  'mem_fraction_static',
  'schedule_policy',
  'stream_interval',
  'incremental_streaming_output',
  'enable_streaming_session',
  'enable_cache_report',
  'enable_metrics',
  'disable_radix_cache',
  'enable_hierarchical_cache',
  'hicache_storage_backend',
  'disaggregation_mode',
  'dtype',
  'kv_cache_dtype',
  'quantization',
  'attention_backend',
  'speculative_algorithm',
  'enable_dp_attention',
];
const OWNERS = new Map<unknown, Engine>([
  ['vllm', 'vllm'],
  ['vllm-frontend-rs', 'vllm'],
  ['sglang', 'sglang'],
  ['llamacpp', 'llama.cpp'],
]);

function scalars(source: unknown, keys: readonly string[]): Identity['settings'] {
  const entries = keys.map((key) => [key, dig(source, key)] as const);
  return Object.fromEntries(
    entries.filter(([, value]) => value === null || (value !== undefined && typeof value !== 'object')),
  ) as Identity['settings'];
}

type Details = Partial<Identity> | undefined;

function llamaDetails(props: unknown): Details {
  const slots = asCount(dig(props, 'total_slots'));
  const contextLimit = asCount(dig(props, 'default_generation_settings', 'n_ctx')) || undefined;
  const settings = { total_slots: slots ?? null, n_ctx: contextLimit ?? null };
  return slots === undefined ? undefined : { version: asText(dig(props, 'build_info')), slots, contextLimit, settings };
}

export function isLlamaRouter(props: unknown): boolean {
  return dig(props, 'role') === 'router';
}

export function askLlamaRouter(caller: Caller, endpoint: Endpoint, model: string): Promise<CallResult> {
  return caller.ask(endpoint, 'GET', forModel('/props', model), { timeoutMs: LOAD_TIMEOUT_MS });
}

/** Each engine's own route. Undefined where it does not answer as that engine would. */
const DETAILS: Record<
  Engine,
  (caller: Caller, endpoint: Endpoint, models: Identity['models'], model?: string) => Promise<Details>
> = {
  async sglang(caller, endpoint) {
    const info = await caller.look(endpoint, '/server_info', '/get_server_info');
    if (dig(info, 'router_manager')) return { router: true, settings: scalars(info, ['workers_count']) };
    const settings = scalars(info, SGLANG_SETTINGS);
    if (Object.keys(settings).length === 0) return undefined;
    return {
      settings,
      version: asText(dig(info, 'version')),
      ranks: asCount(settings.dp_size),
      contextLimit: asCount(settings.context_length),
    };
  },
  async ollama(caller, endpoint) {
    const version = asText(dig(await caller.look(endpoint, '/api/version'), 'version'));
    const names = asList(dig(await caller.look(endpoint, '/api/tags'), 'models')).flatMap(
      (model) => asText(dig(model, 'name')) ?? [],
    );
    return version === undefined && names.length === 0 ? undefined : { version, models: names.map((id) => ({ id })) };
  },
  async 'llama.cpp'(caller, endpoint, models, model = models.length === 1 ? models[0]?.id : undefined) {
    const props = await caller.look(endpoint, '/props');
    if (!isLlamaRouter(props)) return llamaDetails(props);
    const own = model === undefined ? undefined : await askLlamaRouter(caller, endpoint, model);
    // Each of a router's models has a context of its own.
    const { contextLimit, ...details } = (own && succeeded(own) && llamaDetails(parseJson(own.text))) || {};
    // Its list tells a model's vocabulary only once that is loaded.
    const listed = asList(dig(await caller.look(endpoint, '/v1/models'), 'data')).find(
      (each) => dig(each, 'id') === model,
    );
    return {
      ...details,
      router: true,
      vocabulary: asCount(dig(listed, 'meta', 'n_vocab')),
      models: models.map(({ id }) => ({ id, contextLimit: id === model ? contextLimit : undefined })),
    };
  },
  async vllm(caller, endpoint) {
    return { version: asText(dig(await caller.look(endpoint, '/version'), 'version')) };
  },
};

/** Under a base such as `/v1beta/openai`, the list is at `/models`. */
export async function listModels(caller: Caller, endpoint: Endpoint): Promise<CallResult> {
  const listing = await caller.ask(endpoint, 'GET', '/v1/models');
  if (statusOf(listing) !== 404) return listing;
  const unversioned = await caller.ask(endpoint, 'GET', '/models');
  return succeeded(unversioned) && dig(parseJson(unversioned.text), 'data') ? unversioned : listing;
}

/** Asks only with GETs. A server that answers none of them is still usable. */
export async function identify(
  caller: Caller,
  endpoint: Endpoint,
  told: Pick<Server, 'engine' | 'model'> = {},
): Promise<Identity> {
  const listing = await listModels(caller, endpoint);
  const entries = asList(dig(succeeded(listing) ? parseJson(listing.text) : undefined, 'data')).filter(
    (entry) => !dig(entry, 'parent'),
  );
  const identity: Identity = {
    engine: told.engine ?? OWNERS.get(dig(entries[0], 'owned_by')),
    models: entries.flatMap((entry) => {
      const id = asText(dig(entry, 'id'));
      return id === undefined ? [] : [{ id, contextLimit: asCount(dig(entry, 'max_model_len')) }];
    }),
    vocabulary: asCount(dig(entries[0], 'meta', 'n_vocab')),
    settings: {},
    problem: succeeded(listing) ? undefined : problemWith(endpoint, listing),
  };
  if ('failure' in listing) return identity;
  for (const engine of identity.engine ? [identity.engine] : (['sglang', 'ollama'] as const)) {
    const details = await DETAILS[engine](caller, endpoint, identity.models, told.model);
    if (details)
      return { ...identity, ...details, engine, models: details.models?.length ? details.models : identity.models };
  }
  return identity;
}

/** vLLM does not tell its data-parallel size, but labels its metrics by rank. */
export async function vllmRanks(caller: Caller, endpoint: Endpoint): Promise<number | undefined> {
  const result = await caller.follow(endpoint, pathAt(endpoint, '/metrics'));
  const ranks = succeeded(result)
    ? [...result.text.matchAll(/^vllm:num_requests_running\{[^}\n]*\bengine="(\d+)"/gm)]
    : [];
  return new Set(ranks.map(([, rank]) => rank)).size || undefined;
}
