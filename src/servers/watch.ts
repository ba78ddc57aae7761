import { setTimeout as sleep } from 'node:timers/promises';
import { MODELS_ROUTE } from '../protocols/model-list';
import type { Caller } from './access';
import { type CallProblem, problemWith } from './advice';
import { isBusy, scrapeRoute } from './scrape';
import type { ServerInfo } from './server-info';

// Waits for a running server to show that it is there, healthy or idle.

const IDLE_TIMEOUT_MS = 120_000;
/** A server that is restarting gets this long before it is taken for dead. */
const COMEBACK_MS = 5000;
const POLL_MS = 200;
/** Health is asked for less often, because each call adds a line to the log whose end we may have to show. */
const HEALTH_POLL_MS = 1000;

export interface Watcher {
  readonly caller: Caller;
  /** Throws if a server that we started has ended, so that nobody waits for it. */
  checkAlive(): void;
}

/** Asks every URL for a route until one answer is good. If none is in time, it returns the first URL's problem. */
async function awaitGood(
  watcher: Watcher,
  { endpoints }: ServerInfo,
  route: string,
  isGood: (answer: CallProblem) => boolean,
  pollMs: number,
): Promise<CallProblem | undefined> {
  const { caller } = watcher;
  const deadline = performance.now() + COMEBACK_MS;
  for (;;) {
    watcher.checkAlive();
    const answers = await Promise.all(
      endpoints.map(async (endpoint) => problemWith(endpoint, await caller.ask(endpoint, 'GET', route))),
    );
    if (answers.some(isGood)) return undefined;
    if (performance.now() > deadline) return answers[0];
    await sleep(pollMs, undefined, { signal: caller.signal });
  }
}

/** Returns a problem if no URL answers at all, with any status. */
export function awaitAnswer(watcher: Watcher, info: ServerInfo): Promise<CallProblem | undefined> {
  return awaitGood(watcher, info, MODELS_ROUTE, ({ httpStatus }) => Boolean(httpStatus), POLL_MS);
}

/** Returns a problem if every URL's health is a 5xx or a broken connection. One that is only slow to answer is alive. */
export function awaitHealth(watcher: Watcher, info: ServerInfo): Promise<CallProblem | undefined> {
  const isAlive = ({ httpStatus, message }: CallProblem): boolean =>
    httpStatus ? httpStatus < 500 : message.startsWith('no answer');
  return awaitGood(watcher, info, info.routes.health, isAlive, HEALTH_POLL_MS);
}

/** Waits, for a while, until the engines' own series show no work. */
export async function awaitIdle(
  caller: Caller,
  { engines, routes }: ServerInfo,
  models: string[],
): Promise<'idle' | 'busy' | 'unknown'> {
  const deadline = performance.now() + IDLE_TIMEOUT_MS;
  for (;;) {
    const scrapes = await Promise.all(engines.map((endpoint) => scrapeRoute(caller, endpoint, routes.metrics, models)));
    const busy = scrapes.flat().map(isBusy);
    if (!busy.includes(true)) return busy.includes(undefined) ? 'unknown' : 'idle';
    if (performance.now() > deadline) return 'busy';
    await sleep(POLL_MS, undefined, { signal: caller.signal });
  }
}
