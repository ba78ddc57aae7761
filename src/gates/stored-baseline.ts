import type { Check } from '../core/check';
import type { Outline } from '../core/outline';
import { printable } from '../core/printable';
import type { PointSummary, Summary, Warning } from '../core/summary';
import { figureOf, figuresOf, isAgainstBaseline, nameOf } from './metric';
import { describePoint, findPoint, type PlannedPoint, plannedPoints } from './points';
import { completeTrials } from './samples';

function comparedPoints(outline: Outline): PlannedPoint[] {
  return plannedPoints(outline).filter((point) => point.checks.some(isAgainstBaseline));
}

function missingFigure(check: Check, point: PointSummary): string | undefined {
  const figures = completeTrials(point).flatMap((trial) => figuresOf(trial, check.where) ?? []);
  const values = figures.map((each) => figureOf(each, check));
  if (values.some(Number.isFinite)) return undefined;
  const needed = `for "${printable(check.text)}" in ${describePoint(point)}`;
  if (values.includes(null)) return `The baseline did not measure ${nameOf(check)}, ${needed}.`;
  const what = figures.length > 0 ? nameOf(check) : `figures where ${printable(JSON.stringify(check.where))}`;
  return `The baseline has no ${what}, ${needed}. Record it again with a plan that has this check.`;
}

function problemsOf(planned: PlannedPoint, stored: Summary): string[] {
  const name = describePoint(planned);
  if (planned.search) {
    const search = findPoint(stored.searches, planned);
    if (search?.key !== planned.search.key)
      return [`The baseline has no search over ${planned.search.key} in ${name}.`];
    return search.capacity === null ? [`The baseline's search in ${name} found no capacity.`] : [];
  }
  const point = findPoint(stored.points, planned);
  if (!point) {
    const others = stored.points.slice(0, 10).map(describePoint).join('; ');
    return [`The baseline has no point for ${name}. It has ${others || 'no points'}.`];
  }
  if (completeTrials(point).length === 0) return [`The baseline has no complete trial of ${name}.`];
  return planned.checks.filter(isAgainstBaseline).flatMap((check) => missingFigure(check, point) ?? []);
}

/** What would keep the plan's checks from being judged against this earlier run. Known before anything is sent. */
export function baselineProblems(outline: Outline, stored: Summary): string[] {
  return comparedPoints(outline).flatMap((planned) => problemsOf(planned, stored));
}

export function baselineWarnings(outline: Outline, stored: Summary): Warning[] {
  return comparedPoints(outline).flatMap((planned): Warning[] => {
    const old = planned.search ? findPoint(stored.searches, planned)?.probes[0] : findPoint(stored.points, planned);
    if (!old || old.workload_hash === planned.workload_hash) return [];
    const message = `The workload of ${describePoint(planned)} is not the one that the baseline ran, so a change may not be the server's.`;
    return [{ code: 'baseline_changed', message }];
  });
}
