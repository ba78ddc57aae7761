import { type Bounds, boundsAround, leavesOut } from '../core/bounds';
import { nameOf, percentileOf, type Selection, type Subject } from '../core/check';
import { formatPrecise } from '../core/format';
import { distributionNamed, figureOf, singleNamed } from '../core/metrics/lookup';
import type { Figures, PointSummary, TrialSummary } from '../core/summary';
import { sumOf } from '../util/arithmetic';
import { figuresOf } from './selection';

/** What one side of a comparison measured. */
export interface Side {
  /** One for each trial that is compared. */
  values: number[];
  /** The same trials, each with how far its value could be off. */
  bounds: Bounds[];
  /** Trials that have no value because of what they leave out. They could be anything. */
  blind: Bounds[];
  /** The samples of a distribution in the compared trials. */
  samples: number;
  /** Their requests that ended well, and those that were cut off and so are missing from the latencies. */
  ok: number;
  cutOff: number;
  /** Complete trials in which the runner was the limit. */
  invalid: number;
}

export interface ComparedTrials {
  baseline: Side;
  candidate: Side;
  /** Whether the values at the same place met the same traffic. */
  paired: boolean;
}

export const FEWEST_TRIALS = 3;
/** Two shares of cut-off requests that are fewer standard errors apart than this differ by chance. */
const CHANCE = 3;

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
function comparedValue(figures: Figures | undefined, subject: Subject): Bounds {
  const barren = figures && figures.counts.total > 0 && figures.counts.ok === 0;
  const value = figureOf(figures, subject) ?? (barren && singleNamed(subject.metric)?.throughput ? 0 : null);
  return figures?.bounds?.[nameOf(subject)] ?? boundsAround(value, [], {});
}

/** The per-trial values of two points. A trial without a value is left out, and so is its partner. */
export function comparedTrials(
  baseline: PointSummary,
  candidate: PointSummary,
  subject: Subject,
  where?: Selection,
): ComparedTrials {
  const boundsIn = (trial: TrialSummary): Bounds => comparedValue(figuresOf(trial, where), subject);
  const measured = (point: PointSummary): TrialSummary[] =>
    completeTrials(point).filter((trial) => Number.isFinite(boundsIn(trial).value));
  const side = (point: PointSummary, trials: TrialSummary[]): Side => {
    const figures = trials.flatMap((trial) => figuresOf(trial, where) ?? []);
    const { metric } = subject;
    const bounds = trials.map(boundsIn);
    const others = completeTrials(point).filter((trial) => !trials.includes(trial));
    return {
      values: bounds.map(({ value }) => value as number),
      bounds,
      blind: others.map(boundsIn).filter((other) => other.value === null && leavesOut(other)),
      samples: sumOf(figures, (each) => figureOf(each, { metric, stat: 'n' }) ?? 0),
      ok: sumOf(figures, ({ counts }) => counts.ok),
      cutOff: sumOf(figures, ({ counts }) => counts.unfinished + counts.cancelled),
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

/** One end of each trial's bounds. Undefined if any trial has no bound on that side. */
export function endsOf({ bounds, blind }: Side, end: 'low' | 'high'): number[] | undefined {
  const ends = bounds.map((each) => each[end]);
  return blind.length > 0 || ends.includes(null) ? undefined : (ends as number[]);
}

/**
 * The side, if any, whose latencies look better than they were because more of its requests were cut off.
 * A side that is slower has more of them, and they are its slowest, even if none was left unanswered.
 */
export function cutOffBias(
  subject: Subject,
  { baseline, candidate }: ComparedTrials,
): { side: 'baseline' | 'candidate'; reason: string } | undefined {
  if (!distributionNamed(subject.metric)?.better || subject.stat === 'n') return undefined;
  const percentile = subject.stat === 'max' ? 100 : (percentileOf(subject.stat) ?? 50);
  // A fifth of the tail that a percentile stands on, and never over 1%.
  const tolerated = Math.min(0.01, Math.min(percentile, 100 - percentile) / 500);
  const [ours, theirs] = [candidate, baseline].map(({ ok, cutOff }) => Math.max(1, ok + cutOff)) as [number, number];
  const [here, there] = [candidate.cutOff / ours, baseline.cutOff / theirs];
  const pooled = (candidate.cutOff + baseline.cutOff) / (ours + theirs);
  const error = Math.sqrt(pooled * (1 - pooled) * (1 / ours + 1 / theirs));
  if (Math.abs(here - there) <= Math.max(tolerated, CHANCE * error)) return undefined;
  const [own, other] = [here, there].map((share) => formatPrecise(Number(share.toPrecision(2)), 'share'));
  return {
    side: here > there ? 'candidate' : 'baseline',
    reason: `${own} of the requests were cut off, against ${other} in the baseline, and their times are missing from the comparison. Lengthen "drain", or "cancel" later.`,
  };
}
