import { sumOf } from '../core/arithmetic';
import { type Check, holds, isUpperLimit, percentileOf } from '../core/check';
import type { Reading } from '../core/summary';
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
export interface Standing {
  load: number;
  /**
   * `open` needs another probe. `doubtful` missed a check, but by so little or so seldom that stray errors or one
   * hiccup could be the cause. At `runner`, the runner could not keep up.
   */
  state: State | 'runner';
  /** Whether it was probed often enough to be an end of the final bracket. */
  confirmed: boolean;
}

export const PROBES_PER_LOAD = 3;
const INVALID_PROBES_PER_LOAD = 2;
/** Evidence is clear when a load that holds would show so many bad requests less often than this. */
const CLEAR = 0.001;

function readingHolds({ check: { op, limit }, value }: Reading): boolean {
  return value !== null && limit.kind === 'fixed' && holds(value, op, limit.value);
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
  if (['error_rate', 'retry_rate'].includes(check.metric) && upper) return check.limit.value;
  return ['success_rate', 'slo_rate'].includes(check.metric) && !upper ? 1 - check.limit.value : 0;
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
  const n = sumOf(readings, (reading) => reading.n ?? 0);
  const outside = sumOf(readings, (reading) => reading.outside ?? 0);
  if (most && binomialTail(outside, n, share) < CLEAR) return 'fails';
  const byOneRequest = readings.every((reading) => (reading.outside ?? 0) <= share * (reading.n ?? 0) + 1);
  if (missed < probes && byOneRequest && outside <= share * n) return 'holds';
  return last ? 'doubtful' : 'open';
}

function standingAt(load: number, probes: Probe[]): Standing {
  const valid = probes.filter((probe) => probe.valid);
  const gaveUp = probes.length - valid.length >= INVALID_PROBES_PER_LOAD;
  const states = valid[0]?.readings.map((_reading, index) =>
    stateOf(valid.map((probe) => probe.readings[index] as Reading)),
  ) ?? ['open'];
  const state = STATES.find((each) => states.includes(each)) ?? 'holds';
  // A queue's slow requests come in rare bursts, so it takes more probes to trust a load than to reject it.
  const confirmed = gaveUp || valid.length >= (state === 'fails' ? 2 : PROBES_PER_LOAD);
  return { load, state: state === 'open' && gaveUp ? 'runner' : state, confirmed };
}

/** For each load that was probed, from the lowest up. */
export function standingsOf(probes: Probe[]): Standing[] {
  const loads = [...new Set(probes.map((probe) => probe.load))].sort((a, b) => a - b);
  return loads.map((load) =>
    standingAt(
      load,
      probes.filter((probe) => probe.load === load),
    ),
  );
}
