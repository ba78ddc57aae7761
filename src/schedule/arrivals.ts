import type { Load } from '../core/plan';
import { keyOf, type Random, type RandomKey, randomFrom, randomNormal } from '../util/random';
import { durationOf, type Level, levelsOf, type Partition } from './levels';

/** Gives the next due time on each call, and Infinity once there are no more. */
export type Arrivals = () => number;

/** `lane` sets background loads apart from the trial's own. */
export function arrivalsKey({ seed, trial }: { seed: number; trial: number }, lane = 0): RandomKey {
  return keyOf(seed, trial, 'arrivals', lane);
}

/** Marsaglia and Tsang's method, with scale 1. */
function gamma(shape: number, random: Random): number {
  if (shape < 1) return gamma(shape + 1, random) * (1 - random()) ** (1 / shape);
  const d = shape - 1 / 3;
  for (;;) {
    const z = randomNormal(random);
    const v = (1 + z / Math.sqrt(9 * d)) ** 3;
    if (v > 0 && Math.log(1 - random()) < (z * z) / 2 + d - d * v + d * Math.log(v)) return d * v;
  }
}

/** A gap with a mean of 1. */
function unitGap({ arrival, burstiness }: Load, random: Random): number {
  if (arrival === 'constant') return 1;
  if (arrival === 'uniform') return 2 * random();
  if (arrival === 'gamma') return gamma(burstiness, random) / burstiness;
  return -Math.log(1 - random());
}

/** When the rate, summed from the start, reaches `position`. So ramps and stages bend time, and gaps never drift. */
function timeOf(position: number, levels: readonly Level[]): number {
  let left = position;
  for (const { rate, fromMs, untilMs } of levels) {
    if (!rate || rate.from + rate.to === 0) continue;
    const seconds = (untilMs - fromMs) / 1000;
    const arrivals = ((rate.from + rate.to) / 2) * seconds;
    // The margin keeps an arrival that rounding puts a hair before a level's end out of that level.
    if (left < arrivals - 1e-9) {
      if (left <= 0) return fromMs;
      const slope = (rate.to - rate.from) / seconds;
      return fromMs + (2000 * left) / (rate.from + Math.sqrt(rate.from ** 2 + 2 * slope * left));
    }
    left -= arrivals;
  }
  return Infinity;
}

function everyArrival(load: Load, key: RandomKey, trace: Float64Array | null): Arrivals {
  if (load.arrival === 'trace') {
    let row = 0;
    return () => (trace?.[row++] ?? Infinity) / load.speed;
  }
  const levels = levelsOf(load);
  const random = randomFrom(key);
  let position = 0;
  return () => {
    const due = timeOf(position, levels);
    position += unitGap(load, random);
    return due;
  };
}

/** Random gaps have no random access, so every share walks the one stream and keeps its own. */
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
