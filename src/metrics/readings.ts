import {
  type Check,
  DISTRIBUTIONS,
  type DistributionName,
  holds,
  isUpperLimit,
  SERIES_PREFIX,
  type Selection,
  type SingleName,
} from '../core/check';
import { seriesName } from '../core/series';
import type { Figures, Reading, SeriesSummary } from '../core/summary';
import { type Evidence, WORST_KEPT, worstFirst } from './cell';
import type { Slice } from './slice';
import { countWhile, intervalOf, type Ranked, shareInterval, statistic } from './statistics';

/** Sorted samples break a limit in one run from one end. */
function countOutside({ n, at }: Ranked, check: Check): number | null {
  const { op, limit } = check;
  if (limit.kind !== 'fixed' || op === '==') return null;
  const upper = isUpperLimit(check);
  const leading = countWhile(n, (rank) => holds(at(rank), op, limit.value) === upper);
  return upper ? n - leading : leading;
}

/** The requests that a share is a share of, and how many of them are bad. */
function shareOf(metric: string, slice: Slice): { n: number; outside: number } | undefined {
  const n = slice.tally(metric === 'slo_rate' ? 'sloJudged' : 'decided');
  if (metric === 'slo_rate') return { n, outside: n - slice.tally('sloMet') };
  if (metric === 'retry_rate') return { n, outside: slice.tally('retried') };
  return metric === 'error_rate' || metric === 'success_rate' ? { n, outside: slice.tally('failed') } : undefined;
}

/** `index`: the check's place among those that the cells gathered evidence for. */
export function readingOf(
  check: Check,
  index: number,
  where: Selection | undefined,
  slice: Slice,
  figures: Figures,
): Reading {
  const { metric, stat } = check;
  const evidence = slice.cells.map((cell) => cell.evidence[index] as Evidence);
  const worst = evidence
    .flatMap((found) => found.worst)
    .sort(worstFirst(check))
    .slice(0, WORST_KEPT);
  const base = { check, where, worst, n: null, outside: null, overdue: 0 };
  if (metric.startsWith(SERIES_PREFIX)) {
    return {
      ...base,
      value: slice.series(seriesName(metric.slice(SERIES_PREFIX.length)))?.[stat as keyof SeriesSummary] ?? null,
    };
  }
  if (metric in DISTRIBUTIONS && stat) {
    const ages = evidence.flatMap((found) => found.overdue);
    const samples = slice.ranked(metric as DistributionName, ages);
    const [value, interval] = [statistic(samples, stat), intervalOf(samples, stat)];
    return { ...base, value, interval, n: samples.n, outside: countOutside(samples, check), overdue: ages.length };
  }
  const { value } = figures.metrics[metric as SingleName];
  const share = shareOf(metric, slice);
  return { ...base, ...share, value, interval: share && value !== null ? shareInterval(value, share.n) : undefined };
}
