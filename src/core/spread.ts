import { sum } from '../util/arithmetic';
import { type Random, randomNormal } from '../util/random';

/** A length, a count or a time that may vary from session to session. */
export type Spread =
  | { readonly kind: 'exact'; readonly value: number }
  | { readonly kind: 'uniform'; readonly min: number; readonly max: number }
  | { readonly kind: 'normal'; readonly mean: number; readonly sd: number; readonly min: number; readonly max: number }
  | {
      readonly kind: 'lognormal';
      readonly median: number;
      readonly p99: number;
      readonly min: number;
      readonly max: number;
    }
  | { readonly kind: 'choice'; readonly values: readonly number[]; readonly weights: readonly number[] };

const Z_99 = 2.3263478740408408;
const Z_99_9 = 3.090232306167813;

export function exactly(value: number): Spread {
  return { kind: 'exact', value };
}

export function pickWeighted(weights: readonly number[], random: Random): number {
  let left = random() * sum(weights);
  for (const [index, weight] of weights.entries()) {
    left -= weight;
    if (left < 0) return index;
  }
  return weights.length - 1;
}

function atDeviation(spread: Spread & { kind: 'normal' | 'lognormal' }, z: number): number {
  const value =
    spread.kind === 'normal' ? spread.mean + spread.sd * z : spread.median * (spread.p99 / spread.median) ** (z / Z_99);
  return Math.min(spread.max, Math.max(spread.min, value));
}

export function draw(spread: Spread, random: Random): number {
  switch (spread.kind) {
    case 'exact':
      return spread.value;
    case 'uniform':
      return spread.min + random() * (spread.max - spread.min);
    case 'choice':
      return spread.values[pickWeighted(spread.weights, random)] as number;
    default:
      return atDeviation(spread, randomNormal(random));
  }
}

export function drawCount(spread: Spread, random: Random): number {
  if (spread.kind === 'uniform') return spread.min + Math.floor(random() * (spread.max - spread.min + 1));
  return Math.round(draw(spread, random));
}

/** The largest value that can be drawn; for a tail that no `max` cuts near it, its 99.9th percentile. */
export function largest(spread: Spread): number {
  switch (spread.kind) {
    case 'exact':
      return spread.value;
    case 'uniform':
      return spread.max;
    case 'choice':
      return Math.max(...spread.values.filter((_, index) => spread.weights[index] !== 0));
    default:
      return Math.round(atDeviation(spread, Z_99_9));
  }
}

/** Near the mean: good enough to estimate a run's length. */
export function typical(spread: Spread): number {
  switch (spread.kind) {
    case 'exact':
      return spread.value;
    case 'uniform':
      return (spread.min + spread.max) / 2;
    case 'choice': {
      const total = sum(spread.weights);
      return sum(spread.values.map((value, index) => (value * (spread.weights[index] as number)) / total));
    }
    default:
      return atDeviation(spread, 0);
  }
}
