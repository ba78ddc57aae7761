// A server with a queue, and the clients of a probe, as a light simulation. A search's own code drives it: the spans,
// the arrivals, and the judging of delivery. It stands in for the send loop, which is too slow for thousands of searches.
import TinyQueue from 'tinyqueue';
import type { Load, Workload } from '../src/core/plan';
import type { RequestRecord } from '../src/core/record';
import type { Search } from '../src/core/search';
import { draw, drawCount } from '../src/core/spread';
import type { MeasuredPoint } from '../src/core/summary';
import { DeliveryTally } from '../src/metrics/delivery';
import { arrivalsOf } from '../src/schedule/arrivals';
import { WHOLE } from '../src/schedule/levels';
import { keyOf, type Random, randomNormal } from '../src/util/random';
import { reading } from '../test/gates/summaries';

/** First come, first served. A request is bad if it waits too long for a slot, or is a stray error. */
export interface Queue {
  slots: number;
  serviceMs: number;
  /** Exponential service times, or log-normal ones with this deviation. */
  scatter: 'exponential' | number;
  waitLimitMs: number;
  strayErrors: number;
}

export type Sessions = Pick<Workload, 'turns' | 'think'>;

type Ended = (dueMs: number, waitMs: number, endMs: number, turn: number, bad: boolean) => void;

/** `nextArrival` starts sessions in an open loop. In a closed one, each of `starts` is a user. */
export function simulate(
  queue: Queue,
  sessions: Sessions,
  { nextArrival, starts, untilMs }: { nextArrival: () => number; starts: number[]; untilMs: number },
  random: Random,
  ended: Ended,
): void {
  const { scatter, serviceMs } = queue;
  const freeAt = new TinyQueue<number>(new Array(queue.slots).fill(0));
  const fresh = (dueMs: number) => ({ dueMs, turn: 0, turns: drawCount(sessions.turns, random) });
  const due = new TinyQueue(starts.map(fresh), (a, b) => a.dueMs - b.dueMs);
  for (let arrivalMs = nextArrival(); Math.min(arrivalMs, due.peek()?.dueMs ?? Infinity) < untilMs; ) {
    const arrives = arrivalMs <= (due.peek()?.dueMs ?? Infinity);
    const { dueMs, turn, turns } = arrives ? fresh(arrivalMs) : due.pop();
    if (arrives) arrivalMs = nextArrival();
    const startMs = Math.max(dueMs, freeAt.pop());
    const size =
      scatter === 'exponential' ? -Math.log(1 - random()) : Math.exp(scatter * randomNormal(random) - scatter ** 2 / 2);
    const endMs = startMs + serviceMs * size;
    freeAt.push(endMs);
    ended(dueMs, startMs - dueMs, endMs, turn, random() < queue.strayErrors || startMs - dueMs > queue.waitLimitMs);
    if (turn + 1 < turns) due.push({ dueMs: endMs + draw(sessions.think, random), turn: turn + 1, turns });
    else if (starts.length > 0) due.push(fresh(endMs));
  }
}

/** One probe, summed up as far as a search reads it. */
export function runProbe(
  queue: Queue,
  sessions: Sessions,
  search: Search,
  load: Load,
  settleMs: number,
  random: Random,
): MeasuredPoint {
  const users = load.rate ? 0 : (load.users ?? load.concurrency);
  const clients = {
    nextArrival: load.rate ? arrivalsOf(load, keyOf(random()), null, WHOLE) : () => Infinity,
    starts: Array.from({ length: users }, (_, user) => (load.spreadMs * user) / users),
    untilMs: load.durationMs,
  };
  const tally = new DeliveryTally(settleMs, load.durationMs);
  const taken: number[] = [];
  let [all, outside, totalMs] = [0, 0, 0];
  simulate(queue, sessions, clients, random, (dueMs, waitMs, endMs, turn, bad) => {
    const e2e_ms = endMs - dueMs;
    tally.add({ status: 'ok', due_ms: dueMs, sent_ms: dueMs, ttft_ms: waitMs, e2e_ms, turn } as RequestRecord);
    all++;
    if (dueMs < settleMs) return;
    taken.push(e2e_ms);
    totalMs += e2e_ms;
    if (bad) outside++;
  });
  const n = taken.length;
  const e2e_from_due = { mean: n ? totalMs / n : null, p95: Float64Array.from(taken).sort()[Math.floor(0.95 * n)] };
  const offered = { rate: load.rate?.from ?? null, concurrency: users || null };
  return {
    summary: { valid: true, offered, warnings: [], counts: { ok: n }, metrics: { e2e_from_due } },
    readings: [reading(search.holds[0], n > 0 ? (n - outside) / n : null, { n, outside })],
    delivery: tally.result(null, all),
  } as MeasuredPoint;
}
