// How near a search comes to a capacity that is known, and how often its interval holds it. See docs/capacity.md.
import { DEFAULT_LOAD } from '../src/core/defaults';
import type { Search, SearchKey } from '../src/core/search';
import { exactly, typical } from '../src/core/spread';
import { type Probe, probeOf } from '../src/gates/probe';
import { concludeSearch, nextProbe } from '../src/gates/search';
import { capacityInterval } from '../src/gates/search-interval';
import { loadAtProbe, probeRulesOf } from '../src/plan/search';
import { keyOf, type Random, randomBelow, randomFrom } from '../src/util/random';
import { check } from '../test/gates/summaries';
import { type Queue, runProbe, type Sessions, simulate } from './queue-model';

const PROBE_MS = 20_000;
const SINGLE: Sessions = { turns: exactly(1), think: exactly(0) };
/** A long run to find the truth is costly, so this many experiments share one server. */
const SEARCHES_PER_SERVER = 10;
const LONG_RUN_REQUESTS = 100_000;

export interface Case {
  key: SearchKey;
  queue: Queue;
  sessions: Sessions;
  /** The share of requests that must be good, in percent. */
  good: number;
  truth: number;
}

export interface SearchResult {
  truth: number;
  error: number;
  covered: boolean;
  /** Of the interval, as a share of the capacity. */
  width: number;
  minutes: number;
}

/** The highest load that passes a test which fails from some load on. */
function highestPassing(passes: (load: number) => boolean, ceiling: number, whole: boolean): number {
  let [low, high] = [0, ceiling];
  while (high - low > (whole ? Math.max(1, high / 200) : high / 200)) {
    const middle = whole ? Math.round((low + high) / 2) : (low + high) / 2;
    if (passes(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** Poisson arrivals and exponential service times, for which Erlang's C formula gives the truth with no simulation. */
export function erlangCase(random: Random): Case {
  const [slots, serviceMs] = [8 + randomBelow(random, 25), 200 + 600 * random()];
  const queue: Queue = { slots, serviceMs, scatter: 'exponential', waitLimitMs: 500, strayErrors: 0.003 };
  const passes = (rate: number): boolean => {
    const busy = (rate * serviceMs) / 1000;
    let blocked = 1;
    for (let slot = 1; slot <= slots; slot++) blocked = (busy * blocked) / (slot + busy * blocked);
    const waits = blocked / (1 - (busy / slots) * (1 - blocked));
    const late = waits * Math.exp((-(slots - busy) * queue.waitLimitMs) / serviceMs);
    return (1 - queue.strayErrors) * (1 - late) >= 0.99;
  };
  return {
    key: 'rate',
    queue,
    sessions: SINGLE,
    good: 99,
    truth: highestPassing(passes, (1000 * slots) / serviceMs, false),
  };
}

/** Drawn as the others are, and kept if its capacity is under 10 a second. */
export function slowErlangCase(random: Random): Case {
  const drawn = erlangCase(random);
  return drawn.truth < 10 ? drawn : slowErlangCase(random);
}

/** The truth is from long runs with plain Poisson arrivals or random starts, whose first fifth is not counted. */
export function conversationCase(random: Random, key: SearchKey): Case {
  const [slots, serviceMs] = [4 + randomBelow(random, 29), 200 + 600 * random()];
  const queue: Queue = { slots, serviceMs, scatter: 0.1 + 0.7 * random(), waitLimitMs: 300, strayErrors: 0.003 };
  const thinkMs = 2 * PROBE_MS * (0.05 + 0.95 * random());
  const sessions: Sessions = {
    turns: random() < 0.5 ? exactly(2 + randomBelow(random, 5)) : { kind: 'uniform', min: 2, max: 8 },
    think: { kind: 'uniform', min: 0.6 * thinkMs, max: thinkMs },
  };
  const turns = typical(sessions.turns);
  const sessionMs = turns * serviceMs + (turns - 1) * typical(sessions.think);
  const sessionsPerMs = slots / serviceMs / turns;
  const untilMs = Math.max(LONG_RUN_REQUESTS / turns / sessionsPerMs, 15 * sessionMs);
  const passes = (load: number): boolean => {
    let [nowMs, n, bad] = [0, 0, 0];
    const nextArrival = (): number => {
      nowMs += key === 'rate' ? (-Math.log(1 - random()) * 1000) / load : Infinity;
      return nowMs;
    };
    const starts = Array.from({ length: key === 'rate' ? 0 : load }, () => random() * sessionMs);
    simulate(queue, sessions, { nextArrival, starts, untilMs }, random, (dueMs, _waitMs, _endMs, _turn, isBad) => {
      if (dueMs > untilMs / 5) [n, bad] = [n + 1, bad + Number(isBad)];
    });
    return bad <= 0.05 * n;
  };
  const ceiling = key === 'rate' ? 1000 * sessionsPerMs : Math.ceil(2 * sessionsPerMs * sessionMs);
  return { key, queue, sessions, good: 95, truth: highestPassing(passes, ceiling, key !== 'rate') };
}

function searchOnce(
  { key, queue, sessions, good, truth }: Case,
  confirm_ms: number | undefined,
  random: Random,
): SearchResult {
  const planned = { ...DEFAULT_LOAD, durationMs: PROBE_MS, rate: key === 'rate' ? { from: 1, to: 1 } : undefined };
  const converses = sessions !== SINGLE;
  const search: Search = {
    key,
    ...(key === 'rate' ? { min: converses ? 0.25 : 1, max: 200 } : { min: 4, max: 8192 }),
    precision: 0.05,
    holds: [check(`slo_rate >= ${good}%`)],
    unit: key === 'users' ? 'users' : converses ? 'sessions/s' : 'requests/s',
    probes: probeRulesOf(key, planned, [{ workload: sessions, weight: 1 }], null),
    confirm_ms,
  };
  const probes: Probe[] = [];
  for (let order = nextProbe(search, probes); order; order = nextProbe(search, probes)) {
    const measured = runProbe(
      queue,
      sessions,
      search,
      loadAtProbe(planned, search, order),
      order.spans.settleMs,
      random,
    );
    probes.push(probeOf(search, { ...order, isFirst: probes.length === 0 }, measured));
  }
  const outcome = concludeSearch(search, probes);
  // A search that ends without an answer counts as wrong.
  const capacity = outcome.limit === 'server' ? outcome.capacity : 0;
  const [low, high] = capacityInterval(search, outcome, probes) ?? [0, 0];
  return {
    truth,
    error: capacity / truth - 1,
    covered: capacity > 0 && low <= truth && truth <= high,
    width: capacity ? (high - low) / capacity : 0,
    minutes: probes.reduce((total, { lengthMs }) => total + lengthMs, 0) / 60_000,
  };
}

/** The same servers without `confirm`, and with ten minutes of it. */
export function searchExperiments(
  name: string,
  drawCase: (random: Random) => Case,
  experiments: number,
): [SearchResult[], SearchResult[]] {
  const results: [SearchResult[], SearchResult[]] = [[], []];
  let drawn: Case;
  for (let index = 0; index < experiments; index++) {
    const random = randomFrom(keyOf('calibration', name, index));
    if (index % (drawn?.sessions === SINGLE ? 1 : SEARCHES_PER_SERVER) === 0) drawn = drawCase(random);
    results[0].push(searchOnce(drawn, undefined, random));
    results[1].push(searchOnce(drawn, 600_000, random));
  }
  return results;
}
