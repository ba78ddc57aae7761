import { type Bounds, leavesOut } from '../core/bounds';
import {
  type Check,
  DISTRIBUTIONS,
  type DistributionName,
  holds,
  isUpperLimit,
  nameOf,
  type Selection,
  type SingleName,
  type Subject,
} from '../core/check';
import { seriesOf } from '../core/series';
import type { Figures, Reading, RequestRef, SeriesSummary } from '../core/summary';
import { WORST_KEPT, worstFirst } from './cell';
import { type DistributionReading, readDistribution } from './distribution-bounds';
import { seriesBounds, shareOf, singleBounds } from './single-bounds';
import type { Slice } from './slice';
import { countWhile, intervalOf, type Ranked, shareInterval } from './statistics';

/** Sorted samples break a limit in one run from one end. */
function countOutside({ n, at }: Ranked, check: Check): number | null {
  const { op, limit } = check;
  if (limit.kind !== 'fixed' || op === '==') return null;
  const upper = isUpperLimit(check);
  const leading = countWhile(n, (rank) => holds(at(rank), op, limit.value) === upper);
  return upper ? n - leading : leading;
}

/** A value is bad if it breaks a fixed limit from the slow side. With no such limit, if it is worse than the figure. */
function badness(subject: Subject | Check, figures: Figures): (value: number) => boolean {
  const speed = DISTRIBUTIONS[subject.metric as DistributionName] === 'tokens/s';
  if ('limit' in subject && subject.limit.kind === 'fixed') {
    const { op, limit } = subject;
    const slowBreaksIt = op === '==' || isUpperLimit(subject) !== speed;
    return (value) => slowBreaksIt && !holds(value, op, limit.value);
  }
  const figure = figures.metrics[subject.metric as DistributionName][subject.stat as string];
  return (value) => typeof figure === 'number' && (speed ? value < figure : value > figure);
}

/** The one place where a figure is set against all that it leaves out, for any metric. */
function read(subject: Subject | Check, slice: Slice, figures: Figures): DistributionReading | { bounds: Bounds } {
  const { metric, stat } = subject;
  const series = seriesOf(metric);
  if (series !== undefined) {
    const value = slice.series(series)?.[stat as keyof SeriesSummary] ?? null;
    return { bounds: seriesBounds(series, stat as string, value, slice) };
  }
  if (stat) return readDistribution(metric as DistributionName, stat, slice, badness(subject, figures));
  return { bounds: singleBounds(metric as SingleName, figures.metrics[metric as SingleName].value, slice) };
}

/** For comparing with other trials: the bounds of those figures that do not speak for themselves, by name. */
export function boundsOf(subjects: readonly Subject[], slice: Slice, figures: Figures): Figures['bounds'] {
  const entries = subjects.flatMap(({ metric, stat }) => {
    if (seriesOf(metric) === undefined && stat && !slice.hasLeftOut()) return [];
    const found = read({ metric, stat }, slice, figures);
    const differs = leavesOut(found.bounds) || ('overdue' in found && found.overdue.length > 0);
    return differs ? [[nameOf({ metric, stat }), found.bounds] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** `index`: the check's place among those that the cells kept the worst requests for. */
export function readingOf(
  check: Check,
  index: number,
  where: Selection | undefined,
  slice: Slice,
  figures: Figures,
): Reading {
  const found = read(check, slice, figures);
  const { bounds } = found;
  const { value } = bounds;
  const overdue = 'overdue' in found ? found.overdue : [];
  const worst = slice.cells
    .flatMap((cell) => cell.worst[index] as RequestRef[])
    .concat(overdue)
    .sort(worstFirst(check))
    .slice(0, WORST_KEPT);
  const base = { check, where, worst, value, overdue: overdue.length, ...(leavesOut(bounds) && { bounds }) };
  if ('samples' in found) {
    const samples = found.samples();
    const interval = intervalOf(samples, check.stat as string);
    return { ...base, interval, n: samples.n, outside: countOutside(samples, check) };
  }
  const { n = null, outside = null } = shareOf(check.metric, slice) ?? {};
  return { ...base, n, outside, interval: n !== null && value !== null ? shareInterval(value, n) : undefined };
}
