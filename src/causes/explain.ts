import type { Cause } from '../core/cause';
import type { Selection, Subject } from '../core/check';
import type { Figures, PointSummary } from '../core/summary';
import { adviceFor, settingsThatDiffer } from './advice';
import { causeOfChange } from './against-baseline';
import { causeOfMiss } from './against-limit';
import { canObserve, observe } from './observed';
import { timeParts } from './time';

/** A point, and the figures of the requests in it that a check selects. */
export interface Selected {
  point: PointSummary;
  figures?: Figures;
  where?: Selection;
}

const isWhole = ({ point, figures = point }: Selected): boolean => canObserve(point) && canObserve(figures);

/** A profile and an engine's figures are of all a point's servers together. */
function onSeveralServers({ point, where }: Selected): Cause | undefined {
  if (where?.workload === undefined || (point.servers?.length ?? 1) <= 1) return undefined;
  const evidence = ['The phase loads several servers, and their figures cannot be told apart for one workload.'];
  return { kind: 'unknown', evidence, advice: 'Run this workload in a phase of its own.' };
}

/** What changed from a baseline to a point that is worse in `subject`. */
export function explainChange(subject: Subject, baseline: Selected, candidate: Selected): Cause | undefined {
  if (!isWhole(baseline) || !isWhole(candidate)) return undefined;
  const [old, current] = [observe(baseline.point, baseline.figures), observe(candidate.point, candidate.figures)];
  const found: Cause = onSeveralServers(candidate) ?? causeOfChange(subject, { old, current });
  return {
    ...found,
    advice: found.advice ?? adviceFor(found.kind, current, old),
    time: timeParts(current, old),
    settings: settingsThatDiffer(baseline.point, candidate.point),
  };
}

/** Where the time went in a point that missed a fixed limit. For a search, `lightest` is the lowest load that held. */
export function explainMiss(
  subject: Subject,
  value: number | null,
  missed: Selected,
  lightest?: PointSummary,
): Cause | undefined {
  if (!isWhole(missed)) return undefined;
  const [observed, light] = [observe(missed.point, missed.figures), lightest && observe(lightest)];
  const found: Cause = onSeveralServers(missed) ?? causeOfMiss(subject, value, observed, light);
  return { ...found, advice: found.advice ?? adviceFor(found.kind, observed), time: timeParts(observed, light) };
}
