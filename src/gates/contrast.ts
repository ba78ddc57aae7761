import { mean } from 'simple-statistics';
import type { Limit } from '../core/check';
import type { Unit } from '../core/metrics/definition';
import { FEWEST_TRIALS } from './compared-trials';
import { type Estimate, estimateMean, intervalOf, subtract } from './statistics';

export type Allowance = Exclude<Limit, { kind: 'fixed' }>;

export interface ContrastInput {
  /** One value a trial, and at least one a side. */
  baseline: readonly number[];
  candidate: readonly number[];
  paired: boolean;
  allowance: Allowance;
  unit: Unit;
  noise: number | null;
  /** Whether the baseline is from another run. */
  stored: boolean;
}

export interface Contrast {
  /** Each side's mean over its trials, geometric for a ratio. The change is from one to the other. */
  means: [baseline: number, candidate: number];
  /** In the allowance's terms. Null for a ratio to zero. */
  change: number | null;
  /** How far the candidate lies above the limit. Null with too few trials and no `noise`. */
  excess: Estimate | null;
  /** The part of its variance that more trials cannot remove. */
  drift: number;
  /** Turns an excess into a change. */
  toChange(excess: number): number;
  /** The least and the most that a change can be at all. */
  possible: [number, number];
}

interface Scale {
  /** A baseline's value as the limit that it sets, and a candidate's value, on one scale. */
  limit(value: number): number;
  value(value: number): number;
  /** The mean of some values on this scale, as a value. */
  mean(values: readonly number[]): number;
  /** The size of a relative change of 1 on this scale. */
  size: number;
  toChange(excess: number): number;
}

function scaleFor({ baseline, candidate, allowance: { kind, change }, unit }: ContrastInput): Scale {
  if (kind === 'ratio' && [...baseline, ...candidate].every((value) => value > 0)) {
    const allowed = Math.log1p(change);
    return {
      limit: (value) => Math.log(value) + allowed,
      value: Math.log,
      mean: (values) => Math.exp(mean(values.map(Math.log))),
      size: 1,
      toChange: (excess) => Math.expm1(excess + allowed),
    };
  }
  const old = mean(baseline);
  const level = (old + mean(candidate)) / 2;
  // A share's noise is that of its smaller side, so that error_rate and success_rate agree.
  const linear = { value: (value: number) => value, mean, size: unit === 'share' ? Math.min(level, 1 - level) : level };
  if (kind === 'difference') return { ...linear, limit: (value) => value + change, toChange: (x) => x + change };
  // Zero has no logarithm, but the candidate can still be held against the scaled baseline.
  return { ...linear, limit: (value) => value + Math.abs(value) * change, toChange: (x) => x / Math.abs(old) + change };
}

/** Nothing that we measure falls below zero, and no share rises above the whole. A scraped series can do either. */
function possibleChanges({ baseline, candidate, allowance, unit }: ContrastInput, old: number): [number, number] {
  if ([...baseline, ...candidate].some((value) => value < 0)) return [-Infinity, Infinity];
  const size = allowance.kind === 'ratio' ? old : 1;
  return [(0 - old) / size, unit === 'share' ? (1 - old) / size : Infinity];
}

/** Holds the candidate's trials against the limit that the baseline's trials set. */
export function contrastOf(input: ContrastInput): Contrast {
  const scale = scaleFor(input);
  const { limit, value, size, toChange } = scale;
  const limits = input.baseline.map(limit);
  const values = input.candidate.map(value);
  const centre = mean(values) - mean(limits);
  const runVariance = ((input.noise ?? 0) * size) ** 2;
  const drift = input.stored ? 2 * runVariance : 0;

  let excess: Estimate | null = null;
  if (Math.min(limits.length, values.length) >= FEWEST_TRIALS) {
    const observed = input.paired
      ? estimateMean(values.map((each, index) => each - (limits[index] as number)))
      : subtract(estimateMean(values), estimateMean(limits));
    excess = subtract(observed, { mean: 0, variance: drift, df: Infinity });
  } else if (input.noise !== null) {
    const variance = input.stored ? drift : runVariance / limits.length + runVariance / values.length;
    excess = { mean: centre, variance, df: Infinity };
  }
  const change = toChange(centre);
  const [old, current] = [input.baseline, input.candidate].map((side) => Number(scale.mean(side).toPrecision(12)));
  const means = [old, current] as [number, number];
  const possible = possibleChanges(input, means[0]);
  return { means, change: Number.isFinite(change) ? change : null, excess, drift, toChange, possible };
}

export function changeInterval({ excess, toChange, possible }: Contrast, alpha: number): [number, number] | null {
  const ends = excess && intervalOf(excess, alpha).map(toChange);
  if (!ends?.every(Number.isFinite)) return null;
  return ends.map((end) => Math.min(Math.max(end, possible[0]), possible[1])) as [number, number];
}
