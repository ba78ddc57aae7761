import jStat from 'jstat';
import { mean, sampleVariance } from 'simple-statistics';

/** A mean, the variance of that mean, and the degrees of freedom behind the variance. */
export interface Estimate {
  mean: number;
  variance: number;
  df: number;
}

/** From here on, t is the normal distribution to five digits. */
const MOST_DF = 100_000;
/** Differences this small are rounding. */
const ROUNDING = 1e-12;

export function tQuantile(probability: number, df: number): number {
  return jStat.studentt.inv(probability, Math.min(df, MOST_DF));
}

/** Needs two values or more. */
export function estimateMean(values: readonly number[]): Estimate {
  return { mean: mean(values), variance: sampleVariance(values) / values.length, df: values.length - 1 };
}

/** `a` less `b`, which are independent, by Welch and Satterthwaite. */
export function subtract(a: Estimate, b: Estimate): Estimate {
  const variance = a.variance + b.variance;
  const df = variance ** 2 / (a.variance ** 2 / a.df + b.variance ** 2 / b.df);
  return { mean: a.mean - b.mean, variance, df: Number.isNaN(df) ? Infinity : df };
}

/** Each end is a one-sided bound, wrong with the probability `alpha`. */
export function intervalOf({ mean, variance, df }: Estimate, alpha: number): [number, number] {
  const reach = tQuantile(1 - alpha, df) * Math.sqrt(variance);
  return [mean - reach, mean + reach];
}

/** The one-sided p-value for "the true mean is below zero". Null if the values are all exactly zero. */
export function pBelowZero({ mean, variance, df }: Estimate): number | null {
  const error = Math.sqrt(variance);
  if (error > ROUNDING) return jStat.studentt.cdf(mean / error, Math.min(df, MOST_DF));
  if (Math.abs(mean) <= ROUNDING) return null;
  return mean < 0 ? 0 : 1;
}

/** The chance of `count` or more in `n`, when each has the chance `share`. */
export function binomialTail(count: number, n: number, share: number): number {
  return count === 0 ? 1 : jStat.ibeta(share, count, n - count + 1);
}

/**
 * Holm's step-down method, with weights: the tests that are significant in a family of this total weight.
 * Members of the family that are not listed count as not significant, so listing more never takes one away.
 */
export function holm<Test extends { p: number; weight: number }>(
  tests: readonly Test[],
  familyWeight: number,
  alpha: number,
): Set<Test> {
  const significant = new Set<Test>();
  let remaining = familyWeight;
  for (const test of tests.toSorted((a, b) => a.p / a.weight - b.p / b.weight)) {
    if (test.p * Math.max(remaining / test.weight, 1) > alpha) break;
    significant.add(test);
    remaining -= test.weight;
  }
  return significant;
}
