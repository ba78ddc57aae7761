import { succeeded } from '../core/call';
import type { Endpoint } from '../core/endpoint';
import { asCount, asList, asText, dig, parseJson } from '../core/json';
import type { Engine } from '../core/plan';
import type { ServerReport } from '../core/summary';
import type { Caller } from './access';
import { type Trouble, troubleWith } from './advice';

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
  trouble?: Trouble;
}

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

/** Each engine's own route. Undefined where it does not answer as that engine would. */
const DETAILS: Record<Engine, (caller: Caller, endpoint: Endpoint) => Promise<Details>> = {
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
  async 'llama.cpp'(caller, endpoint) {
    const props = await caller.look(endpoint, '/props');
    const slots = asCount(dig(props, 'total_slots'));
    const contextLimit = asCount(dig(props, 'default_generation_settings', 'n_ctx')) || undefined;
    const settings = { total_slots: slots ?? null, n_ctx: contextLimit ?? null };
    return slots === undefined
      ? undefined
      : { version: asText(dig(props, 'build_info')), slots, contextLimit, settings };
  },
  async vllm(caller, endpoint) {
    return { version: asText(dig(await caller.look(endpoint, '/version'), 'version')) };
  },
};

/** Asks only with GETs. A server that answers none of them is still usable. */
export async function identify(caller: Caller, endpoint: Endpoint, told?: Engine): Promise<Identity> {
  const listing = await caller.ask(endpoint, 'GET', '/v1/models');
  const entries = asList(dig(succeeded(listing) ? parseJson(listing.text) : undefined, 'data')).filter(
    (entry) => !dig(entry, 'parent'),
  );
  const identity: Identity = {
    engine: told ?? OWNERS.get(dig(entries[0], 'owned_by')),
    models: entries.flatMap((entry) => {
      const id = asText(dig(entry, 'id'));
      return id === undefined ? [] : [{ id, contextLimit: asCount(dig(entry, 'max_model_len')) }];
    }),
    vocabulary: asCount(dig(entries[0], 'meta', 'n_vocab')),
    settings: {},
    trouble: succeeded(listing) ? undefined : troubleWith(endpoint, listing),
  };
  if ('failure' in listing) return identity;
  for (const engine of identity.engine ? [identity.engine] : (['sglang', 'ollama'] as const)) {
    const details = await DETAILS[engine](caller, endpoint);
    if (details)
      return { ...identity, ...details, engine, models: details.models?.length ? details.models : identity.models };
  }
  return identity;
}

/** vLLM does not tell its data-parallel size, but labels its metrics by rank. */
export async function vllmRanks(caller: Caller, endpoint: Endpoint): Promise<number | undefined> {
  const result = await caller.ask(endpoint, 'GET', '/metrics');
  const ranks = succeeded(result)
    ? [...result.text.matchAll(/^vllm:num_requests_running\{[^}\n]*\bengine="(\d+)"/gm)]
    : [];
  return new Set(ranks.map(([, rank]) => rank)).size || undefined;
}
