import { sumOf } from '../core/arithmetic';
import { percentileOf, type Selection } from '../core/check';
import { formatPrecise } from '../core/format';
import type { Figures, PointSummary, TrialSummary } from '../core/summary';
import { figureOf, figuresOf, isDistribution, type Subject, unitOf } from './metric';

/** What one side of a comparison measured. */
export interface Side {
  /** One for each trial that is compared. */
  values: number[];
  /** The samples of a distribution in those trials. */
  samples: number;
  /** The share of requests that were cut off, and so are missing from the latencies. */
  unfinished: number;
  /** Complete trials in which the runner was the limit. */
  invalid: number;
}

export interface Samples {
  baseline: Side;
  candidate: Side;
  /** Whether the values at the same place met the same traffic. */
  paired: boolean;
}

export const FEWEST_TRIALS = 3;

export function completeTrials(point: PointSummary): TrialSummary[] {
  return point.trials.filter((trial) => trial.complete);
}

function pairUp(baseline: TrialSummary[], candidate: TrialSummary[]): [TrialSummary, TrialSummary][] {
  return baseline.flatMap((old) => {
    const partner = candidate.find((trial) => trial.trial === old.trial && trial.traffic === old.traffic);
    return partner ? [[old, partner]] : [];
  });
}

/** A trial in which nothing ended well has no throughput. Left out, it would flatter its side, so it counts as 0. */
function comparedValue(figures: Figures | undefined, subject: Subject): number | null | undefined {
  const barren = figures && figures.counts.total > 0 && figures.counts.ok === 0;
  return figureOf(figures, subject) ?? (barren && subject.metric.endsWith('_throughput') ? 0 : undefined);
}

/** The per-trial values of two points. A trial without a value is left out, and so is its partner. */
export function samplesOf(
  baseline: PointSummary,
  candidate: PointSummary,
  subject: Subject,
  where?: Selection,
): Samples {
  const valueIn = (trial: TrialSummary): unknown => comparedValue(figuresOf(trial, where), subject);
  const measured = (point: PointSummary): TrialSummary[] =>
    completeTrials(point).filter((trial) => Number.isFinite(valueIn(trial)));
  const side = (point: PointSummary, trials: TrialSummary[]): Side => {
    const figures = trials.flatMap((trial) => figuresOf(trial, where) ?? []);
    const { metric } = subject;
    const unfinished = sumOf(figures, ({ counts }) => counts.unfinished);
    return {
      values: trials.map(valueIn) as number[],
      samples: isDistribution(metric) ? sumOf(figures, ({ metrics }) => metrics[metric].n) : 0,
      unfinished: unfinished && unfinished / (unfinished + sumOf(figures, ({ counts }) => counts.ok)),
      invalid: completeTrials(point).filter((trial) => !trial.valid).length,
    };
  };
  const [old, current] = [measured(baseline), measured(candidate)];
  const pairs = pairUp(old, current);
  const paired = pairs.length > 0 && pairs.length >= Math.min(FEWEST_TRIALS, old.length, current.length);
  return {
    baseline: side(baseline, paired ? pairs.map((pair) => pair[0]) : old),
    candidate: side(candidate, paired ? pairs.map((pair) => pair[1]) : current),
    paired,
  };
}

/** The side, if any, whose latencies look better than they were because it left more requests unfinished. */
export function unfinishedBias(
  subject: Subject,
  { baseline, candidate }: Samples,
): { side: 'baseline' | 'candidate'; reason: string } | undefined {
  if (!isDistribution(subject.metric) || !['ms', 'tokens/s'].includes(unitOf(subject))) return undefined;
  const percentile = subject.stat === 'max' ? 100 : (percentileOf(subject.stat) ?? 50);
  // A fifth of the tail that a percentile stands on, and never over 1%.
  const tolerated = Math.min(0.01, Math.min(percentile, 100 - percentile) / 500);
  if (Math.abs(candidate.unfinished - baseline.unfinished) <= tolerated) return undefined;
  const [here, there] = [candidate, baseline].map(({ unfinished }) =>
    formatPrecise(Number(unfinished.toPrecision(2)), 'share'),
  );
  return {
    side: candidate.unfinished > baseline.unfinished ? 'candidate' : 'baseline',
    reason: `${here} of the requests were unfinished, against ${there} in the baseline, and their times are missing from the comparison. Lengthen "drain".`,
  };
}
