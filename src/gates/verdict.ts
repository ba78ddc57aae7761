import type { Outline } from '../core/outline';
import type { AssertionResult, PointSummary, SearchSummary } from '../core/summary';
import { findPoint, plannedPoints } from './points';

/** A check that holds on part of a point could still have failed on the rest. */
export function withholdUnfinished(
  outline: Outline,
  points: PointSummary[],
  results: AssertionResult[],
): AssertionResult[] {
  const unfinished = plannedPoints(outline).filter((planned) => {
    const trials = findPoint(points, planned)?.trials;
    return trials && (trials.length < planned.repeat.min || trials.some(({ complete }) => !complete));
  });
  return results.map((result) =>
    result.verdict === 'pass' && findPoint(unfinished, result)
      ? { ...result, verdict: 'inconclusive', explanation: 'It held so far, but the point did not finish.' }
      : result,
  );
}

/** Whether a search found the capacity or the top of its range, on enough samples. */
export function isAnswered({ limit, enough_samples }: SearchSummary): boolean {
  return (limit === 'server' || limit === 'max') && enough_samples !== false;
}

/** The verdict of a run that came to its end. */
export function verdictOf(
  points: PointSummary[],
  searches: SearchSummary[],
  assertions: AssertionResult[],
): 'pass' | 'fail' | 'inconclusive' {
  // Where the runner stood still, the timeouts that ended a trial may be its own doing.
  const excused = ({ valid, counts }: PointSummary): boolean => !valid && counts.timeout > 0;
  const failed =
    assertions.some(({ verdict }) => verdict === 'fail' || verdict === 'no_data') ||
    points.some((point) => !excused(point) && point.warnings.some(({ code }) => code === 'max_errors'));
  if (failed) return 'fail';
  // A lower bound is an answer only where a check on `capacity` says that it is enough.
  const open = (search: SearchSummary): boolean => !isAnswered(search) && !findPoint(assertions, search);
  const undecided =
    assertions.some(({ verdict }) => verdict === 'inconclusive') ||
    points.some(({ valid }) => !valid) ||
    searches.some(open);
  return undecided ? 'inconclusive' : 'pass';
}
