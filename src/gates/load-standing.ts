import { type Check, holds, percentileOf } from '../core/check';
import type { Reading } from '../core/summary';
import { isUpperLimit } from './metric';
import { binomialTail, sum } from './statistics';

export interface Probe {
  load: number;
  valid: boolean;
  /** One for each check under `holds`. */
  readings: Reading[];
}

/** What the probes at one load say. `open` needs another probe, and at `runner` the runner could not keep up. */
export interface Standing {
  load: number;
  state: 'holds' | 'fails' | 'open' | 'runner';
  /** Whether it is sure enough to be an end of the final bracket. */
  confirmed: boolean;
}

export const PROBES_PER_LOAD = 3;
const INVALID_PROBES_PER_LOAD = 2;
/** How unlikely the bad requests must be at a load that holds, before the last probe and after it. */
const CLEAR_EARLY = 0.01;
const CLEAR_AT_LAST = 0.05;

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
function checkStanding(readings: Reading[]): { state: Standing['state']; enough: boolean } {
  const probes = readings.length;
  const last = probes >= PROBES_PER_LOAD;
  const missed = readings.filter((reading) => !readingHolds(reading)).length;
  const most = missed > probes / 2;
  const share = allowedShare((readings[0] as Reading).check);
  if (share === 0 || readings.some(({ value, n, outside }) => value === null || !n || outside === null)) {
    // There is nothing to count, so the probes vote.
    if (most && probes > 1) return { state: 'fails', enough: true };
    return { state: missed === 0 || last ? 'holds' : 'open', enough: true };
  }
  const n = sum(readings.map((reading) => reading.n ?? 0));
  const outside = sum(readings.map((reading) => reading.outside ?? 0));
  const clear = binomialTail(outside, n, share) < (last ? CLEAR_AT_LAST : CLEAR_EARLY);
  if ((most && clear) || missed >= PROBES_PER_LOAD) return { state: 'fails', enough: true };
  const held = missed === 0 || last || (missed < probes && outside <= share * n);
  return { state: held ? 'holds' : 'open', enough: share * n >= 1 };
}

function standingAt(load: number, probes: Probe[]): Standing {
  const valid = probes.filter((probe) => probe.valid);
  const gaveUp = probes.length - valid.length >= INVALID_PROBES_PER_LOAD;
  const checks = (valid[0]?.readings ?? []).map((_reading, index) =>
    checkStanding(valid.map((probe) => probe.readings[index] as Reading)),
  );
  if (checks.some(({ state }) => state === 'fails'))
    return { load, state: 'fails', confirmed: gaveUp || valid.length > 1 };
  if (valid.length === 0 || checks.some(({ state }) => state === 'open')) {
    return { load, state: gaveUp ? 'runner' : 'open', confirmed: gaveUp };
  }
  const needed = checks.every(({ enough }) => enough) ? 2 : PROBES_PER_LOAD;
  return { load, state: 'holds', confirmed: gaveUp || valid.length >= needed };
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
