import type { SearchOutcome } from '../core/comparison';
import { isWhole, type ProbeOrder, type Search } from '../core/search';
import type { Reading } from '../core/summary';
import { sumOf } from '../util/arithmetic';
import { roundLoad } from './bracket';
import { allowedShare, badRequests, type LoadVerdict, loadVerdicts } from './load-verdict';
import { expectedReplies, type Probe, readingHolds, whyVoid } from './probe';
import { type ReplyTimes, spansAt } from './probe-spans';

// The second stage of a search, with `confirm`. Slow requests come in rare bursts, which short probes mostly miss, so
// the first stage tends to end too high. This one spends its time on a few long probes, and moves the load after each
// by as much as that probe missed its checks or had to spare. All probes together then decide.

const MOST_STEPS = 5;
/** Near a queue's capacity, the share of late requests grows about as this power of the load. */
const STEEPNESS = 12;
/** A probe with no bad request, or with nothing else, tells the way to go and not how far. So a miss is kept within these. */
const [LEAST_MISS, GREATEST_MISS] = [-1, 2];

/** How many long probes the time allows. Each must measure for at least as long as a short one. */
export function confirmSteps(search: Omit<Search, 'holds'>, load: number, replies: ReplyTimes): number {
  const short = spansAt(search, load, replies);
  if (!short || !search.confirm_ms) return 0;
  const { settleMs, measuredMs } = short;
  // Settling measures nothing, so where it is long, fewer and longer probes make better use of the time.
  const worthwhile = Math.floor(search.confirm_ms / (settleMs + Math.max(2 * measuredMs, settleMs)));
  return Math.min(MOST_STEPS, Math.max(worthwhile, settleMs + measuredMs <= search.confirm_ms ? 1 : 0));
}

/** The logarithm of a probe's bad requests over those allowed, for its worst check. It is below 0 if the probe held. */
function missOf({ readings, fault }: Probe): number {
  const misses = readings.map((reading) => {
    const counts = badRequests(reading);
    if (!counts) return readingHolds(reading) ? -1 : 1;
    return Math.log((counts.bad + 1) / (allowedShare(reading.check) * counts.n + 1));
  });
  return Math.max(LEAST_MISS, Math.min(GREATEST_MISS, Math.max(...misses, fault ? 1 : -Infinity)));
}

/** Later steps are smaller, so that the loads close in on the capacity and do not swing around it. */
function loadAfter(search: Search, start: number, done: readonly Probe[]): number {
  const steps = done.filter((probe) => !whyVoid(probe));
  const moved = sumOf([...steps.entries()], ([step, probe]) => -missOf(probe) / STEEPNESS / Math.sqrt(step + 1));
  const last = steps.at(-1);
  let load = roundLoad(search, start * Math.exp(moved));
  // Among a few users, one more is already a large step. But a load that has just missed by far is not worth repeating.
  if (isWhole(search) && last?.load === load && missOf(last) >= 1) load--;
  return Math.min(Math.max(load, search.min), search.max);
}

/** Whether the first stage found something to confirm. */
function isConfirmable({ capacity, limit }: SearchOutcome): boolean {
  return Boolean(capacity) && (limit === 'server' || limit === 'max');
}

/** The next long probe, or null when the time is spent. `first` is the outcome of the first stage. */
export function nextConfirmation(search: Search, first: SearchOutcome, probes: readonly Probe[]): ProbeOrder | null {
  if (!search.confirm_ms || !isConfirmable(first)) return null;
  const done = probes.filter(({ confirming }) => confirming);
  const start = first.capacity as number;
  const stepsLeft =
    confirmSteps(search, start, expectedReplies(probes.filter(({ confirming }) => !confirming))) - done.length;
  if (stepsLeft <= 0) return null;
  const load = loadAfter(search, start, done);
  const leftMs = search.confirm_ms - sumOf(done, ({ lengthMs }) => lengthMs ?? 0);
  const spans = spansAt(search, load, expectedReplies(probes), leftMs / stepsLeft);
  return spans && spans.measuredMs > 0 ? { load, spans, confirming: true } : null;
}

/** How many more bad requests a check would have allowed. Where there are none to count, the probe's size is its vote. */
function spareIn(probe: Probe, reading: Reading | undefined, counts: boolean): number {
  const size = probe.requests ?? 1;
  if (!reading) return probe.fault ? -size : size;
  if (!counts) return readingHolds(reading) ? size : -size;
  const { n, bad } = badRequests(reading) ?? { n: size, bad: readingHolds(reading) ? 0 : size };
  return allowedShare(reading.check) * n - bad;
}

/**
 * The highest load that one check allows. A server does no better at a higher load, so where the probes say that it
 * did, chance is at work, and those loads are taken together. That comes to the same as adding up what each load had
 * to spare, from the lowest up, and cutting where that sum is greatest.
 */
function highestAllowed(verdicts: readonly LoadVerdict[], spareAt: (verdict: LoadVerdict) => number): number {
  let [total, greatest, highest] = [0, 0, 0];
  for (const verdict of verdicts) {
    total += spareAt(verdict);
    if (total >= greatest) [greatest, highest] = [total, verdict.load];
  }
  return highest;
}

/** The outcome with the long probes pooled in. */
export function confirmedOutcome(search: Search, first: SearchOutcome, probes: readonly Probe[]): SearchOutcome {
  if (!probes.some((probe) => probe.confirming && !whyVoid(probe) && !probe.provisional)) return first;
  const verdicts = loadVerdicts(probes).filter(({ counted }) => counted.length > 0);
  // After the checks comes one more entry, for whether the load was delivered and the queue kept up.
  const spares = [...search.holds, undefined].map((check, index) => {
    const counts = check !== undefined && allowedShare(check) > 0;
    return ({ counted }: LoadVerdict): number =>
      sumOf(counted, (probe) => spareIn(probe, probe.readings[index], counts));
  });
  const ceiling = Math.min(...spares.map((spareAt) => highestAllowed(verdicts, spareAt)));
  const held = verdicts.findLast(
    (verdict) => verdict.load <= ceiling && spares.every((spareAt) => spareAt(verdict) >= 0),
  );
  const capacity = held?.load ?? 0;
  const failed = verdicts.find(({ load }) => load > capacity)?.load ?? null;
  if (failed !== null) return { capacity, bracket: [capacity, failed], at_least: false, limit: 'server' };
  return { capacity, bracket: [capacity, null], at_least: true, limit: capacity === search.max ? 'max' : 'unfinished' };
}
