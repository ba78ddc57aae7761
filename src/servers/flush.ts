import { setTimeout as sleep } from 'node:timers/promises';
import { type CallResult, statusOf, succeeded } from '../core/answer';
import type { Endpoint } from '../core/endpoint';
import type { Engine, Server } from '../core/plan';
import { protocolOf } from '../protocols/table';
import { RunError } from '../util/errors';
import { asCount, asList, dig, parseJson } from '../util/json';
import { formatDuration } from '../util/units';
import { type Caller, forModel } from './access';
import { explain, problemWith } from './advice';
import { askLlamaRouter, isLlamaRouter } from './identify';
import { scrapeOwn } from './scrape';

const RETRY_MS = 250;
/** So that the last try, too, is answered by the server and not by our timer. */
const ANSWER_MS = 2000;
const NO_SUCH_ROUTE = [404, 405, 501];

/** What a plan sends to a server, as far as that decides what a flush must empty. */
export interface Cached {
  models: string[];
  /** `repeated`: some are sent more than once. `possible`: a file's own messages may hold some. */
  images?: 'repeated' | 'possible';
}

interface Flushing extends Cached {
  caller: Caller;
  server: Server;
  endpoint: Endpoint;
}

interface FlushAttempt extends Flushing {
  leftMs(): number;
  post(route: string, body?: object): Promise<CallResult>;
}

/** Done, perhaps with a reason why the cache may not be empty even so; or an answer that was not yes. */
interface Outcome {
  doubt?: string;
  refused?: CallResult;
}

const field = (result: CallResult, key: string): unknown =>
  succeeded(result) ? dig(parseJson(result.text), key) : undefined;

function requireModels({ server, models }: Flushing): void {
  if (models.length === 0)
    throw new RunError(`The server "${server.name}" cannot be flushed without the name of a model.\nSet "model".`);
}

async function flushSglang({ post, leftMs }: FlushAttempt): Promise<Outcome> {
  const result = await post(`/flush_cache?timeout=${Math.floor(leftMs() / 1000)}`);
  // The router's 206 is a partial flush, and old servers send their success text with a 400.
  return succeeded(result) && result.status === 200 ? {} : { refused: result };
}

async function resetPrefixCache({ caller, endpoint, post }: FlushAttempt): Promise<Outcome> {
  const local = await post('/reset_prefix_cache');
  if (!succeeded(local) || field(local, 'success') === false) return { refused: local };
  // Asked apart, because a vLLM that has no external cache reports a failure to reset it.
  const external = await post('/reset_prefix_cache?reset_external=true');
  if (!field(local, 'success')) return { doubt: 'this vLLM answers 200 whether or not it emptied its cache' };
  if (field(external, 'success')) return {};
  const [scrape] = await scrapeOwn(caller, endpoint);
  return scrape?.values?.['vllm:external_prefix_cache_queries_total']
    ? { doubt: 'its external cache was not reset' }
    : {};
}

/** vLLM keeps processed images, and what its encoder made of them, apart from the prefix cache. */
async function resetImageCaches({ post, images }: FlushAttempt): Promise<Outcome> {
  const missing: string[] = [];
  for (const route of images ? ['/reset_mm_cache', '/reset_encoder_cache'] : []) {
    const result = await post(route);
    if (NO_SUCH_ROUTE.includes(statusOf(result) ?? 0)) missing.push(route);
    else if (!succeeded(result) || field(result, 'success') === false) return { refused: result };
  }
  if (missing.length === 0 || images !== 'repeated') return {};
  return { doubt: `the plan's images repeat, and this vLLM has no ${missing.join(' or ')}` };
}

async function flushVllm(attempt: FlushAttempt): Promise<Outcome> {
  const prefixes = await resetPrefixCache(attempt);
  if (prefixes.refused) return prefixes;
  const { refused, doubt } = await resetImageCaches(attempt);
  return { refused, doubt: [prefixes.doubt, doubt].filter(Boolean).join('; ') || undefined };
}

/** Returns the answer that was not yes, if one was. A router takes the `model` of a POST from its body. */
async function eraseSlots({ post }: FlushAttempt, props: CallResult, model?: string): Promise<CallResult | undefined> {
  const slots = asCount(field(props, 'total_slots'));
  if (!slots) return props;
  for (let slot = 0; slot < slots; slot++) {
    const route = `/slots/${slot}?action=erase`;
    const result = await (model === undefined ? post(route) : post(forModel(route, model), { model }));
    if (!succeeded(result)) return result;
  }
  return undefined;
}

async function flushLlama(attempt: FlushAttempt): Promise<Outcome> {
  const { caller, server, endpoint, models } = attempt;
  const { launch } = server;
  const props = await caller.ask(endpoint, 'GET', '/props');
  const isRouter = succeeded(props) && isLlamaRouter(parseJson(props.text));
  if (isRouter) requireModels(attempt);
  for (const model of isRouter ? models : [undefined]) {
    const own = model === undefined ? props : await askLlamaRouter(caller, endpoint, model);
    const refused = await eraseSlots(attempt, own, model);
    if (refused) return { refused };
  }
  const flag = launch?.command.findLastIndex((word) => word === '--cache-ram' || word === '-cram') ?? -1;
  if ((flag < 0 ? launch?.env.LLAMA_ARG_CACHE_RAM : launch?.command[flag + 1]) === '0') return {};
  return {
    doubt:
      'its slots were erased, but unless llama-server runs with --cache-ram 0 it keeps prompts in host memory too, and no route clears that',
  };
}

/** Returns the answer that shows a model to be loaded still, if it is. */
async function unload(
  { caller, endpoint, post, leftMs }: FlushAttempt,
  model: string,
): Promise<CallResult | undefined> {
  const unloading = await post('/api/generate', { model, keep_alive: 0 });
  if (!succeeded(unloading)) return unloading;
  // The answer comes before the unload ends.
  for (const names = [model, `${model}:latest`].map((name) => name.toLowerCase()); ; ) {
    const running = await caller.ask(endpoint, 'GET', '/api/ps');
    if (!succeeded(running)) return running;
    const loaded = asList(field(running, 'models')).map((entry) => String(dig(entry, 'name')).toLowerCase());
    if (!names.some((name) => loaded.includes(name))) return undefined;
    if (leftMs() === 0) return { ...running, text: `the model ${model} is still loaded` };
    await sleep(50, undefined, { signal: caller.signal });
  }
}

async function flushOllama(attempt: FlushAttempt): Promise<Outcome> {
  const { caller, server, endpoint, models } = attempt;
  requireModels(attempt);
  const { engine, framing } = protocolOf(server);
  // The options that the requests will have, or the first would load the model again. The /v1 routes ignore them.
  const { options, shift, keep_alive } = engine === 'ollama' ? server.body : ({} as Server['body']);
  for (const model of models) {
    const refused = await unload(attempt, model);
    if (refused) return { refused };
    const loading = await caller.ask(endpoint, 'POST', framing ? '/api/generate' : '/api/embed', {
      body: { model, options, shift, keep_alive },
      timeoutMs: server.timeoutMs,
    });
    if (!succeeded(loading)) return { refused: loading };
  }
  return {};
}

/** `routeOff`: what to do when the server says that it has no such route. */
const ENGINES: Record<Engine, { flush(attempt: FlushAttempt): Promise<Outcome>; routeOff: string }> = {
  sglang: { flush: flushSglang, routeOff: 'Check that this is an SGLang server or router, or set "engine".' },
  vllm: { flush: flushVllm, routeOff: 'Start vLLM with VLLM_SERVER_DEV_MODE=1, which turns on /reset_prefix_cache.' },
  'llama.cpp': {
    flush: flushLlama,
    routeOff: 'Start llama-server with --slot-save-path DIR, which turns on erasing slots.',
  },
  ollama: { flush: flushOllama, routeOff: 'Check that the server has this model.' },
};

/** Tries while the server is busy. Returns why the cache may not be empty, if it may not. */
export async function flush(engine: Engine, flushing: Flushing, timeoutMs: number): Promise<string | undefined> {
  const { caller, server, endpoint } = flushing;
  const deadline = performance.now() + timeoutMs;
  const leftMs = (): number => Math.max(0, deadline - performance.now());
  const post: FlushAttempt['post'] = (route, body) =>
    caller.ask(endpoint, 'POST', route, { body, timeoutMs: Math.round(leftMs()) + ANSWER_MS });
  const what = `The server "${server.name}" could not be flushed`;
  for (;;) {
    const { refused, doubt } = await ENGINES[engine].flush({ ...flushing, leftMs, post });
    if (!refused) return doubt;
    const problem = problemWith(endpoint, refused);
    const { httpStatus = 0 } = problem;
    if (NO_SUCH_ROUTE.includes(httpStatus)) throw new RunError(explain(what, problem, ENGINES[engine].routeOff));
    if ([401, 403].includes(httpStatus)) {
      const advice = 'Set "api_key", or for an admin key flush through a second server entry that has it.';
      throw new RunError(explain(what, problem, advice));
    }
    if (leftMs() === 0) {
      const advice = httpStatus ? 'Stop other traffic to it, or raise the flush\'s "timeout".' : undefined;
      throw new RunError(explain(`${what} within ${formatDuration(timeoutMs)}`, problem, advice));
    }
    await sleep(Math.min(RETRY_MS, leftMs()), undefined, { signal: caller.signal });
  }
}
