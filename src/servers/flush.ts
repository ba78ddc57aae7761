import { setTimeout as sleep } from 'node:timers/promises';
import { type CallResult, describeResult, succeeded } from '../core/call';
import type { Endpoint } from '../core/endpoint';
import { RunError } from '../core/errors';
import { asList, asText, dig, isObject, parseJson } from '../core/json';
import type { Engine, Server } from '../core/plan';
import { formatDuration } from '../core/units';
import type { Caller } from './access';
import { adviceFor } from './advice';

const RETRY_MS = 250;

export interface Flushing {
  caller: Caller;
  server: Server;
  endpoint: Endpoint;
  /** The models that the plan sends to it. */
  models: string[];
  leftMs(): number;
}

/** Done, perhaps with a reason why the cache may not be empty even so; or an answer that was not yes. */
interface Outcome {
  doubt?: string;
  refused?: CallResult;
}

const ROUTE_OFF: Record<Engine, string> = {
  vllm: 'Start vLLM with VLLM_SERVER_DEV_MODE=1, which turns on /reset_prefix_cache.',
  sglang: 'Check that this is an SGLang server or router, or set "engine".',
  'llama.cpp': 'Start llama-server with --slot-save-path DIR, which turns on erasing slots.',
  ollama: 'Check that the server has this model.',
};

const FLUSH: Record<Engine, (flushing: Flushing) => Promise<Outcome>> = {
  async sglang({ caller, endpoint, leftMs }) {
    const result = await caller.ask(endpoint, 'POST', `/flush_cache?timeout=${Math.floor(leftMs() / 1000)}`, {
      timeoutMs: leftMs() + 2000,
    });
    // The router's 206 is a partial flush, and old servers send their success text with a 400.
    return 'status' in result && result.status === 200 ? {} : { refused: result };
  },
  async vllm({ caller, endpoint, leftMs }) {
    const result = await caller.ask(endpoint, 'POST', '/reset_prefix_cache?reset_external=true', {
      timeoutMs: leftMs() + 2000,
    });
    const success = succeeded(result) ? dig(parseJson(result.text), 'success') : false;
    if (success === false) return { refused: result };
    return success ? {} : { doubt: 'this vLLM answers 200 whether or not it emptied its cache' };
  },
  async 'llama.cpp'({ caller, server, endpoint, leftMs }) {
    const slots = Number(dig(await caller.look(endpoint, '/props'), 'total_slots') ?? 1);
    for (let slot = 0; slot < slots; slot++) {
      const result = await caller.ask(endpoint, 'POST', `/slots/${slot}?action=erase`, { timeoutMs: leftMs() + 2000 });
      if (!succeeded(result)) return { refused: result };
    }
    const hostCacheOff = /(--cache-ram|-cram)[ =]0( |$)/.test(server.launch?.command.join(' ') ?? '');
    return hostCacheOff
      ? {}
      : {
          doubt:
            'its slots were erased, but unless llama-server runs with --cache-ram 0 it keeps prompts in host memory too, and no route clears that',
        };
  },
  async ollama({ caller, server, endpoint, models, leftMs }) {
    const loaded = async (): Promise<unknown[]> =>
      asList(dig(await caller.look(endpoint, '/api/ps'), 'models')).map((entry) => asText(dig(entry, 'name')));
    // The same options as the requests will have, or the first of them would load the model again.
    const { options, shift, keep_alive } = server.body;
    for (const model of models) {
      const unloading = await caller.ask(endpoint, 'POST', '/api/generate', {
        body: { model, keep_alive: 0 },
        timeoutMs: leftMs(),
      });
      if (!succeeded(unloading)) return { refused: unloading };
      // The answer comes before the unload ends.
      while ((await loaded()).some((name) => name === model || name === `${model}:latest`)) {
        if (leftMs() === 0) return { refused: { ...unloading, text: `the model ${model} is still loaded` } };
        await sleep(50, undefined, { signal: caller.signal });
      }
      const loading = await caller.ask(endpoint, 'POST', '/api/generate', {
        body: { model, options: isObject(options) ? options : undefined, shift, keep_alive },
        timeoutMs: server.timeoutMs,
      });
      if (!succeeded(loading)) return { refused: loading };
    }
    return {};
  },
};

/** Tries while the server is busy. Returns why the cache may not be empty, if it may not. */
export async function flush(
  engine: Engine,
  flushing: Omit<Flushing, 'leftMs'>,
  timeoutMs: number,
): Promise<string | undefined> {
  const deadline = performance.now() + timeoutMs;
  const leftMs = (): number => Math.max(0, deadline - performance.now());
  for (;;) {
    const outcome = await FLUSH[engine]({ ...flushing, leftMs });
    if (!outcome.refused) return outcome.doubt;
    const { url } = flushing.endpoint;
    const httpStatus = 'status' in outcome.refused ? outcome.refused.status : undefined;
    const message = describeResult(outcome.refused);
    const failed = `The server "${flushing.server.name}" at ${url} could not be flushed`;
    if (httpStatus && [404, 405, 501].includes(httpStatus))
      throw new RunError(`${failed}: ${message}.\n${ROUTE_OFF[engine]}`);
    if (httpStatus === 401 || httpStatus === 403)
      throw new RunError(
        `${failed}: ${message}.\nIf it has an admin key, flush through a second server entry with that "api_key".`,
      );
    if (leftMs() === 0) {
      const advice = httpStatus
        ? 'Stop other traffic to it, or raise the flush\'s "timeout".'
        : adviceFor({ url, message });
      throw new RunError(`${failed} within ${formatDuration(timeoutMs)}: ${message}\n${advice}`);
    }
    await sleep(Math.min(RETRY_MS, leftMs()), undefined, { signal: flushing.caller.signal });
  }
}
