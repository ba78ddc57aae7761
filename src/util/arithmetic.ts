import { quantileSorted } from 'simple-statistics';

/** Adds in order, with no correction for rounding: seeded draws depend on the very bits. */
export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function sumOf<Item>(items: readonly Item[], of: (item: Item) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}

/**
 * Of `n` samples in ascending order, by linear interpolation, as numpy's default. They may lie in a histogram and
 * not in a list, so only the two around the percentile are looked up.
 */
export function percentile({ n, at }: { n: number; at(rank: number): number }, percent: number): number {
  const rank = ((n - 1) * percent) / 100;
  const below = Math.floor(rank);
  return quantileSorted([at(below), at(Math.min(n - 1, below + 1))], rank - below);
}

/** Null where there is nothing to divide by. */
export function ratio(part: number, whole: number): number | null {
  return whole > 0 ? part / whole : null;
}

/** A plan has Infinity for "no limit", where results have null. */
export function finiteOrNull(value: number): number | null {
  return value < Infinity ? value : null;
}
