import { isAgainstBaseline } from '../core/check';
import type { Outline } from '../core/outline';
import type { PointSummary, Summary } from '../core/summary';
import { looksOf, weigh } from './evidence';
import { findBaseline, findPoint, isOwnBaseline, plannedPoints } from './points';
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
