import { type Check, isUpperLimit, percentileOf, samplesNeeded } from '../core/check';
import { singleNamed } from '../core/metrics/lookup';
import type { Reading } from '../core/summary';
import { sumOf } from '../util/arithmetic';
import { groupBy } from '../util/lists';
import { type Probe, readingHolds, unserved, whyVoid } from './probe';
import { binomialTail } from './statistics';

// Pools the probes at one load into one verdict.
//
// One probe is weak evidence. With `slo_rate >= 99%` and 50 requests, a single stray error misses the check, although
// the server is far from its limit. So a miss does not end the search unless it is too large to be chance, and a load
// that is in doubt is probed again, up to three times. Each check is pooled by itself, and the worst state wins.

/** The order is that in which one check's state overrides another's. */
const STATES = ['fails', 'open', 'doubtful', 'holds'] as const;
type State = (typeof STATES)[number];

/** What the probes at one load say. */
export interface LoadVerdict {
  load: number;
  /**
   * `open` needs another probe. `doubtful` missed a check, but by so little or so seldom that stray errors or one
   * hiccup could be the cause. The other states say why its probes were void: see `whyVoid`.
   */
  state: State | NonNullable<ReturnType<typeof whyVoid>>;
  /** Whether it was probed often enough to be an end of the final bracket. */
  confirmed: boolean;
  /** The probes that can decide it. */
  counted: Probe[];
}

export const PROBES_PER_LOAD = 3;
/** The runner may be held up once by chance, so a load is given up only after this many void probes. */
const VOID_PROBES_PER_LOAD = 2;
/** Evidence is clear when a load that holds would show so many bad requests less often than this. */
const CLEAR = 0.001;

/** The share of bad requests that a check allows: 1% for `ttft.p99 < 1s` and `slo_rate >= 99%`. 0 for other kinds. */
export function allowedShare(check: Check): number {
  if (check.op === '==' || check.limit.kind !== 'fixed') return 0;
  const upper = isUpperLimit(check);
  const percentile = percentileOf(check.stat);
  if (percentile !== undefined) return (upper ? 100 - percentile : percentile) / 100;
  const { share, better } = singleNamed(check.metric) ?? {};
  if (!share || upper !== (better === 'lower')) return 0;
  return upper ? check.limit.value : 1 - check.limit.value;
}

/** How many of a probe's requests were bad, for a check that allows a share of them. Undefined for any other check. */
export function badRequests(reading: Reading): { n: number; bad: number } | undefined {
  const { check, value, n, outside } = reading;
  if (allowedShare(check) === 0 || value === null || !n || outside === null) return undefined;
  return { n: n + unserved(reading), bad: outside + unserved(reading) };
}

/** For what has no bad requests to count, such as a mean. Two misses fail a load, and one in three is forgiven. */
function byVote(missed: number, probes: number): State {
  if (missed === 0) return 'holds';
  if (missed > probes / 2 && probes > 1) return 'fails';
  return probes >= PROBES_PER_LOAD ? 'holds' : 'open';
}

/** One check's readings at one load. */
function stateOf(readings: Reading[]): State {
  const probes = readings.length;
  const missed = readings.filter((reading) => !readingHolds(reading)).length;
  const counts = readings.flatMap((reading) => badRequests(reading) ?? []);
  if (missed === 0 || counts.length < probes) return byVote(missed, probes);
  const share = allowedShare((readings[0] as Reading).check);
  const [n, bad] = [sumOf(counts, (count) => count.n), sumOf(counts, (count) => count.bad)];
  // A load fails when most of its probes miss, with more bad requests between them than chance would give.
  if (missed > probes / 2 && binomialTail(bad, n, share) < CLEAR) return 'fails';
  // A probe may miss by a single request, as long as another holds and the probes taken together meet the check.
  const byOneRequest = counts.every((count) => count.bad <= share * count.n + 1);
  if (missed < probes && byOneRequest && bad <= share * n) return 'holds';
  return probes >= PROBES_PER_LOAD ? 'doubtful' : 'open';
}

function pooledState(probes: readonly Probe[]): State {
  const [first] = probes;
  if (!first) return 'open';
  const states = [
    ...first.readings.map((_reading, index) => stateOf(probes.map(({ readings }) => readings[index] as Reading))),
    byVote(probes.filter(({ fault }) => fault).length, probes.length),
  ];
  return STATES.find((state) => states.includes(state)) as State;
}

function verdictAt(probes: [Probe, ...Probe[]]): LoadVerdict {
  const [{ load }] = probes;
  const usable = probes.filter((probe) => !whyVoid(probe));
  const counted = usable.filter(({ provisional }) => !provisional);
  const causes = probes.flatMap((probe) => whyVoid(probe) ?? []);
  // Another probe would be sent just as this one was, and so would fare no better.
  const final = causes.find((cause) => cause === 'undelivered' || cause === 'unsettled');
  if (final) return { load, state: final, confirmed: true, counted: [] };
  if (counted.length === 0 && usable.length >= PROBES_PER_LOAD)
    return { load, state: 'unsettled', confirmed: true, counted };

  const state = pooledState(counted.length > 0 ? counted : usable);
  if (causes.length >= VOID_PROBES_PER_LOAD) {
    const cause = causes.includes('runner') ? 'runner' : 'unmeasured';
    return { load, state: state === 'open' || counted.length === 0 ? cause : state, confirmed: true, counted };
  }
  // A queue's slow requests come in rare bursts, so it takes more probes to trust a load than to reject it.
  return { load, state, confirmed: counted.length >= (state === 'fails' ? 2 : PROBES_PER_LOAD), counted };
}

/** For each load that was probed, from the lowest up. */
export function loadVerdicts(probes: readonly Probe[]): LoadVerdict[] {
  return groupBy([...probes], ({ load }) => load)
    .map(verdictAt)
    .sort((a, b) => a.load - b.load);
}

/** The percentile, if any, of which these probes together have too few samples for it to exist. */
export function lackOfSamples(probes: readonly Probe[]): { check: Check; needed: number; has: number } | undefined {
  const samplesOf = ({ n, bounds }: Reading): number => (n ?? 0) + (bounds?.left_out.untimed ?? 0);
  return probes[0]?.readings
    .map(({ check }, index) => ({
      check,
      needed: samplesNeeded(check.stat),
      has: sumOf(probes, ({ readings }) => samplesOf(readings[index] as Reading)),
    }))
    .find(({ needed, has }) => needed > 1 && has < needed);
}
