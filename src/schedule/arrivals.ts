import type { Load } from '../core/plan';
import { sum } from '../util/arithmetic';
import { deriveKey, keyOf, type Random, type RandomKey, randomFrom, randomNormal } from '../util/random';
import { durationOf, type Level, levelsOf, type Partition, requestLimit } from './levels';

// Due times are made in two steps. First, arrivals are laid along a line at a mean distance of 1, with gaps of the
// kind that `arrival` names. Then each position on that line is turned into a time, by the rate. So any kind of arrival
// works with any ramp or stages, and since no time is built on the one before it, rounding errors in times do not add up.

/** Gives the next due time on each call, and Infinity once there are no more. */
export type Arrivals = () => number;

/** Seeds a trial's arrivals. Each background load has a `lane` of its own, from 1, and so has other gaps. */
export function arrivalsKey({ seed, trial }: { seed: number; trial: number }, lane = 0): RandomKey {
  return keyOf(seed, trial, 'arrivals', lane);
}

/** Draws from a gamma distribution with a scale of 1, and so a mean of `shape`, by Marsaglia and Tsang's method. */
function gamma(shape: number, random: Random): number {
  if (shape < 1) return gamma(shape + 1, random) * (1 - random()) ** (1 / shape);
  const d = shape - 1 / 3;
  for (;;) {
    const z = randomNormal(random);
    const v = (1 + z / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && Math.log(1 - random()) < (z * z) / 2 + d - d * v + d * Math.log(v)) return d * v;
  }
}

/** Draws the gap to the next arrival, with a mean of 1. The gaps of Poisson arrivals are exponential. */
function unitGap({ arrival, burstiness }: Load, random: Random): number {
  if (arrival === 'constant') return 1;
  if (arrival === 'uniform') return 2 * random();
  if (arrival === 'gamma') return gamma(burstiness, random) / burstiness;
  return -Math.log(1 - random());
}

/**
 * The time by which the rate has called for `position` arrivals since the trial began.
 *
 * Whole levels are passed over first: each calls for its mean rate times its length. That leaves n arrivals (`left`) to
 * place in a level whose rate starts at r and changes by s (`slope`) each second. At t seconds into the level the rate
 * is r + s·t, and the arrivals so far are the area under that line:
 *
 *   n = r·t + s·t²/2
 *
 * The quadratic formula gives t = (√(r² + 2·s·n) − r) / s. That divides by zero for a steady rate, and loses precision
 * for a gentle ramp. Multiplying above and below by √(r² + 2·s·n) + r gives the same value without either fault:
 *
 *   t = 2·n / (r + √(r² + 2·s·n))
 *
 * With s = 0 this is n / r, as it should be. The code has 2000 in place of 2, to give milliseconds.
 */
function timeOf(position: number, levels: readonly Level[]): number {
  let left = position;
  for (const { rate, fromMs, untilMs } of levels) {
    if (!rate || rate.from + rate.to === 0) continue;
    const seconds = (untilMs - fromMs) / 1000;
    const arrivals = ((rate.from + rate.to) / 2) * seconds;
    // An arrival that falls exactly on a level's end belongs to the next level, even if rounding puts it just before.
    if (left < arrivals - 1e-9) {
      // The formula would give 0 / 0 for the first arrival of a ramp that starts from a rate of 0.
      if (left <= 0) return fromMs;
      const slope = (rate.to - rate.from) / seconds;
      return fromMs + (2000 * left) / (rate.from + Math.sqrt(rate.from ** 2 + 2 * slope * left));
    }
    left -= arrivals;
  }
  return Infinity;
}

/** A block of a probe's arrivals is drawn at once, so it must be too small to stall a thread. */
const BLOCK = 2000;

/**
 * The positions of a probe's arrivals. By luck alone, Poisson arrivals at 32 a second can be 46 or 82 in two seconds,
 * and the probe would then test another load than the one that it is named for. So the gaps of each span are drawn as
 * usual, and then all stretched alike until the span holds just the number that the rate calls for.
 */
function* exactPositions(load: Load, key: RandomKey, fromMs: number): Generator<number, void> {
  const perMs = (load.rate?.from ?? 0) / 1000;
  const counted = Math.min(requestLimit(load), load.pace === 'turns' ? Infinity : load.sessions);
  const end = Math.min(perMs * durationOf(load), counted);
  const settled = Math.min(perMs * fromMs, end);
  // Records keep due times to the microsecond, and rounding must not carry an arrival into the next span.
  const margin = perMs * 0.002;
  // A count of requests is not one of sessions, so more may be wanted after the end that it suggests.
  const spans = [
    [0, settled],
    [settled, end],
    [end, Infinity],
  ] as const;
  for (const [index, [from, until]] of spans.entries()) {
    const random = randomFrom(deriveKey(key, index));
    for (let start = from; start < until - 1e-9; start += BLOCK) {
      const length = Math.min(BLOCK, until - start);
      const gaps = Array.from({ length: Math.round(length) }, () => unitGap(load, random) + Number.EPSILON);
      const stretch = length / sum(gaps);
      let position = start + (start > 0 ? margin : 0);
      for (const gap of gaps) {
        yield Math.min(position, start + length - margin);
        position += gap * stretch;
      }
    }
  }
}

/** The due times of the whole trial, before they are split among threads and shards. */
function everyArrival(load: Load, key: RandomKey, trace: Float64Array | null): Arrivals {
  if (load.arrival === 'trace') {
    let row = 0;
    return () => (trace?.[row++] ?? Infinity) / load.speed;
  }
  const levels = levelsOf(load);
  if (load.exactFromMs !== undefined && load.arrival !== 'constant') {
    const positions = exactPositions(load, key, load.exactFromMs);
    return () => timeOf(positions.next().value as number, levels);
  }
  const random = randomFrom(key);
  let position = 0;
  return () => {
    const due = timeOf(position, levels);
    position += unitGap(load, random);
    return due;
  };
}

/**
 * The due times of one partition, up to the trial's duration. A random gap cannot be found without drawing all those
 * before it, so every partition draws the same whole sequence, and keeps every `count`th time of it. Together they send
 * just what one thread would.
 */
export function arrivalsOf(load: Load, key: RandomKey, trace: Float64Array | null, share: Partition): Arrivals {
  const next = everyArrival(load, key, trace);
  const durationMs = durationOf(load);
  let skip = share.index;
  return () => {
    for (; skip > 0; skip--) next();
    skip = share.count - 1;
    const due = next();
    return due < durationMs ? due : Infinity;
  };
}
