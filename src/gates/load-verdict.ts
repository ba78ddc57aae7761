import { type Check, isUpperLimit, percentileOf } from '../core/check';
import { singleNamed } from '../core/metrics/lookup';
import type { CheckVerdict, Reading } from '../core/summary';
import { sumOf } from '../util/arithmetic';
import { verdictOfReading } from './certainty';
import { binomialTail } from './statistics';

export interface Probe {
  load: number;
  valid: boolean;
  /** One for each check under `holds`. */
  readings: Reading[];
}

/** The order is that in which one check's state overrides another's. */
const STATES = ['fails', 'open', 'doubtful', 'holds'] as const;
type State = (typeof STATES)[number];

/** What the probes at one load say. */
export interface LoadVerdict {
  load: number;
  /**
   * `open` needs another probe. `doubtful` missed a check, but by so little or so seldom that stray errors or one
   * hiccup could be the cause. At `runner`, the runner could not keep up, and at `unmeasured` a check
   * could not be judged.
   */
  state: State | 'runner' | 'unmeasured';
  /** Whether it was probed often enough to be an end of the final bracket. */
  confirmed: boolean;
}

export const PROBES_PER_LOAD = 3;
const INVALID_PROBES_PER_LOAD = 2;
/** Evidence is clear when a load that holds would show so many bad requests less often than this. */
const CLEAR = 0.001;

function verdictOf(reading: Reading): CheckVerdict {
  const { limit } = reading.check;
  return limit.kind === 'fixed' ? verdictOfReading(reading, limit.value) : 'no_data';
}

function readingHolds(reading: Reading): boolean {
  return verdictOf(reading) === 'pass';
}

/** The requests that the server gave no output, or none in time. They count against a load, as failures do. */
function unserved({ bounds }: Reading): number {
  const { unanswered = 0, timed_out = 0, outlasted = 0, no_output = 0 } = bounds?.left_out ?? {};
  return unanswered + timed_out + outlasted + no_output;
}

/** Whether a probe says nothing of the server, since a check could not be judged and no other one missed. */
function isUnmeasured({ readings }: Probe): boolean {
  const missed = readings.filter((reading) => !readingHolds(reading));
  return missed.length > 0 && missed.every((reading) => verdictOf(reading) === 'inconclusive' && !unserved(reading));
}

/** Whether this probe alone shows that every check holds. An invalid one shows nothing. */
export function probeHolds({ valid, readings }: Probe): boolean {
  return valid && readings.every(readingHolds);
}

/** The share of bad requests that a check allows: 1% for `ttft.p99 < 1s` and `slo_rate >= 99%`. 0 for other kinds. */
function allowedShare(check: Check): number {
  if (check.op === '==' || check.limit.kind !== 'fixed') return 0;
  const upper = isUpperLimit(check);
  const percentile = percentileOf(check.stat);
  if (percentile !== undefined) return (upper ? 100 - percentile : percentile) / 100;
  const { share, better } = singleNamed(check.metric) ?? {};
  if (!share || upper !== (better === 'lower')) return 0;
  return upper ? check.limit.value : 1 - check.limit.value;
}

/** One check's readings at one load, pooled. */
function stateOf(readings: Reading[]): State {
  const probes = readings.length;
  const missed = readings.filter((reading) => !readingHolds(reading)).length;
  if (missed === 0) return 'holds';
  const most = missed > probes / 2;
  const last = probes >= PROBES_PER_LOAD;
  const share = allowedShare((readings[0] as Reading).check);
  if (share === 0 || readings.some(({ value, n, outside }) => value === null || !n || outside === null)) {
    // There is nothing to count, so the probes vote.
    if (most && probes > 1) return 'fails';
    return last ? 'holds' : 'open';
  }
  const counts = readings.map((reading) => ({
    n: (reading.n ?? 0) + unserved(reading),
    outside: (reading.outside ?? 0) + unserved(reading),
  }));
  const [n, outside] = [sumOf(counts, (count) => count.n), sumOf(counts, (count) => count.outside)];
  if (most && binomialTail(outside, n, share) < CLEAR) return 'fails';
  const byOneRequest = counts.every((count) => count.outside <= share * count.n + 1);
  if (missed < probes && byOneRequest && outside <= share * n) return 'holds';
  return last ? 'doubtful' : 'open';
}

function verdictAt(load: number, probes: Probe[]): LoadVerdict {
  const valid = probes.filter((probe) => probe.valid && !isUnmeasured(probe));
  const gaveUp = probes.length - valid.length >= INVALID_PROBES_PER_LOAD;
  const states = valid[0]?.readings.map((_reading, index) =>
    stateOf(valid.map((probe) => probe.readings[index] as Reading)),
  ) ?? ['open'];
  const state = STATES.find((each) => states.includes(each)) ?? 'holds';
  // A queue's slow requests come in rare bursts, so it takes more probes to trust a load than to reject it.
  const confirmed = gaveUp || valid.length >= (state === 'fails' ? 2 : PROBES_PER_LOAD);
  const cause = probes.some((probe) => !probe.valid) ? 'runner' : 'unmeasured';
  return { load, state: state === 'open' && gaveUp ? cause : state, confirmed };
}

/** For each load that was probed, from the lowest up. */
export function loadVerdicts(probes: Probe[]): LoadVerdict[] {
  const loads = [...new Set(probes.map((probe) => probe.load))].sort((a, b) => a - b);
  return loads.map((load) =>
    verdictAt(
      load,
      probes.filter((probe) => probe.load === load),
    ),
  );
}
