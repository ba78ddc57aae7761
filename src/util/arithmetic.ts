export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function sumOf<Item>(items: readonly Item[], of: (item: Item) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** Of `n` samples in ascending order, by linear interpolation, as numpy's default. */
export function percentile({ n, at }: { n: number; at(rank: number): number }, percent: number): number {
  const rank = ((n - 1) * percent) / 100;
  const below = Math.floor(rank);
  return at(below) + (rank - below) * (at(Math.min(n - 1, below + 1)) - at(below));
}

/** Null where there is nothing to divide by. */
export function ratio(part: number, whole: number): number | null {
  return whole > 0 ? part / whole : null;
}

/** A plan has Infinity for "no limit", where results have null. */
export function finiteOrNull(value: number): number | null {
  return value < Infinity ? value : null;
}
