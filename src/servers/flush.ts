import type { Endpoint } from '../core/endpoint';
import { NO_SUCH_ROUTE } from '../engines/common';
import type { Cached, Engine, FlushAttempt } from '../engines/engine';
import { engineOf } from '../engines/table';
import { ENGINE_CHOICES } from '../engines/wording';
import { RunError } from '../util/errors';
import { formatDuration } from '../util/units';
import type { Caller } from './access';
import { explain, problemWith } from './advice';
import { clientAt } from './engine-client';
import type { ServerInfo } from './server-info';

const RETRY_MS = 250;
/** A call gets this much time past the deadline, so that the server answers the last try before our timer does. */
const ANSWER_MS = 2000;

function whyNoEngine({ server, problem }: ServerInfo): string {
  const what = `The server "${server.name}" cannot be flushed`;
  if (problem && problem.httpStatus !== 404) return explain(what, problem);
  return `${what}, because it does not say which engine it is.\nSet "engine" to ${ENGINE_CHOICES}, or use an "http" phase.`;
}

/** Flushes one URL, and tries again for as long as the server is busy. */
async function flushAt(
  engine: Required<Pick<Engine, 'flush' | 'flushAdvice'>>,
  endpoint: Endpoint,
  flushing: Omit<FlushAttempt, 'leftMs' | 'post'>,
  timeoutMs: number,
): Promise<string | undefined> {
  const { client, server } = flushing;
  const deadline = performance.now() + timeoutMs;
  const leftMs = (): number => Math.max(0, deadline - performance.now());
  const post: FlushAttempt['post'] = (route, body) =>
    client.ask('POST', route, { body, timeoutMs: Math.round(leftMs()) + ANSWER_MS });
  const what = `The server "${server.name}" could not be flushed`;
  for (;;) {
    const { refused, doubt } = await engine.flush({ ...flushing, leftMs, post });
    if (!refused) return doubt;
    const problem = problemWith(endpoint, refused);
    const { httpStatus = 0 } = problem;
    if (NO_SUCH_ROUTE.includes(httpStatus)) throw new RunError(explain(what, problem, engine.flushAdvice));
    if ([401, 403].includes(httpStatus)) {
      const advice = 'Set "api_key", or for an admin key flush through a second server entry that has it.';
      throw new RunError(explain(what, problem, advice));
    }
    if (leftMs() === 0) {
      const advice = httpStatus ? 'Stop other traffic to it, or raise the flush\'s "timeout".' : undefined;
      throw new RunError(explain(`${what} within ${formatDuration(timeoutMs)}`, problem, advice));
    }
    await client.sleep(Math.min(RETRY_MS, leftMs()));
  }
}

/** Flushes every engine of a server. If a cache may still not be empty, it returns the reason. */
export async function flush(
  caller: Caller,
  info: ServerInfo,
  cached: Cached,
  timeoutMs: number,
): Promise<string | undefined> {
  await info.identify();
  const engine = engineOf(info);
  if (!engine) throw new RunError(whyNoEngine(info));
  const { server, settings, model } = info;
  const { flush, flushAdvice } = engine;
  if (!flush) throw new RunError(`The server "${server.name}" cannot be flushed.\n${flushAdvice}`);
  const models = [...new Set([...(model ? [model] : []), ...cached.models])];
  const doubts = await Promise.all(
    info.engines.map((endpoint) =>
      flushAt(
        { flush, flushAdvice },
        endpoint,
        { ...cached, client: clientAt(caller, endpoint), server, settings, models },
        timeoutMs,
      ),
    ),
  );
  return doubts.find(Boolean);
}
