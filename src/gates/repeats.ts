import { isAgainstBaseline } from '../core/check';
import type { Outline, PhaseOutline } from '../core/outline';
import type { MeasuredPoint, PointSummary, Summary } from '../core/summary';
import { verdictOfReading } from './certainty';
import { pointContender, pointReferee } from './contenders';
import { looksOf, weigh } from './evidence';
import { findBaseline, findPoint, isOwnBaseline, plannedPoints } from './points';
import { rank } from './ranking';
import { selectionsOf, trialEvidence } from './trial-evidence';

/**
 * Whether a phase should run another round. Past `repeat.min` it stops only at a look, and only when no check
 * against the baseline is left that more trials could decide.
 */
export function needsMoreTrials(
  outline: Outline,
  phase: string,
  points: PointSummary[],
  stored: Summary | null,
): boolean {
  const measured = plannedPoints(outline).flatMap((planned) => {
    const candidate = planned.phase === phase && findPoint(points, planned);
    return candidate ? [{ planned, candidate }] : [];
  });
  const repeat = measured[0]?.planned.repeat;
  if (!repeat) return true;
  const rounds = Math.min(...measured.map(({ candidate }) => candidate.trials.length));
  if (rounds >= repeat.max) return false;
  if (!looksOf(repeat).includes(rounds)) return true;

  const evidence = measured.flatMap(({ planned, candidate }) => {
    if (isOwnBaseline(outline, planned)) return [];
    const baseline = findBaseline(outline, planned, points, stored?.points);
    return planned.checks
      .filter(isAgainstBaseline)
      .flatMap((check) =>
        selectionsOf(check, candidate).map((where) =>
          trialEvidence(check, where, { outline, repeat, candidate, baseline }),
        ),
      );
  });
  const verdictOf = weigh(outline, evidence);
  return evidence.some((each) => each.state === 'open' && verdictOf(each) === 'inconclusive');
}

/** A point's trials so far. */
export interface PointSoFar {
  summary: PointSummary;
  /** How many of them broke a fixed limit. */
  missed: number;
}

export function withTrial(sofar: PointSoFar | undefined, { summary, readings }: MeasuredPoint): PointSoFar {
  const breaks = readings.some((reading) => {
    const { limit } = reading.check;
    return summary.valid && limit.kind === 'fixed' && verdictOfReading(reading, limit.value) !== 'pass';
  });
  return {
    summary: { ...summary, trials: [...(sofar?.summary.trials ?? []), ...summary.trials] },
    missed: (sofar?.missed ?? 0) + Number(breaks),
  };
}

/**
 * The places of the points that could still be the best, or none once there is a winner. A point rests only while the
 * leader is clearly better, so if another takes the lead that is not, it catches up.
 */
export function contendersLeft(
  outline: Outline,
  { best, repeat }: PhaseOutline,
  points: readonly PointSoFar[],
): number[] {
  if (!best) return [];
  // Fixed limits are judged at the end, on all trials together. Until then, a point that has broken one in only some
  // of its trials stays in the running, and may put no other out of it.
  const contenders = points.map(({ summary, missed }) =>
    pointContender(summary, best, missed === 0 ? 'pass' : missed === summary.trials.length ? 'fail' : 'inconclusive'),
  );
  const tied = new Set(
    rank(contenders, best, pointReferee(best, outline, repeat))
      .filter(({ status }) => status === 'tied')
      .map(({ params }) => params),
  );
  return [...points.keys()].filter((index) => tied.has(points[index]?.summary.params ?? {}));
}
