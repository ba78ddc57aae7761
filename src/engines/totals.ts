import type { Quotient, SeriesReader } from './engine';

// The parts that the engines' totals have in common.

export function quotient(amount: number | undefined, per: number | undefined): Quotient | undefined {
  return amount === undefined || per === undefined ? undefined : { amount, per };
}

/** For a histogram of seconds. Its buckets are too coarse for anything but a mean. */
export function meanMs({ rise }: SeriesReader, histogram: string): Quotient | undefined {
  const seconds = rise(`${histogram}_sum`);
  return quotient(seconds === undefined ? undefined : 1000 * seconds, rise(`${histogram}_count`));
}
