// The main figures of a point, a probe, a group or a trial, as the summary has them.
import type { Subject } from '../../core/check';
import { formatCount, formatNumber, formatValue } from '../../core/format';
import { figureOf, MAIN_FIGURES, singleNamed, titleOf, unitOf } from '../../core/metrics/lookup';
import type { DistributionName, MetricName, SingleName } from '../../core/metrics/table';
import type { Figures, PointSummary } from '../../core/summary';
import { distinct } from '../../util/lists';
import { caveats } from '../figures';
import { badge, type Fragment, type HtmlColumn } from './markup';

export function measured(figures: Figures, subject: Subject): number | null {
  return figureOf(figures, subject) ?? null;
}

export function written(figures: Figures, measure: Subject): string {
  const value = measured(figures, measure);
  // A throughput's label gives its unit.
  return singleNamed(measure.metric)?.throughput ? formatNumber(value) : formatValue(value, unitOf(measure));
}

/** `ttft.p95` or `goodput`. */
export function measureOf(name: `${DistributionName}.${string}` | SingleName): Subject {
  const [metric = '', stat = null] = name.split('.');
  return { metric, stat };
}

const LEADING = (
  [
    'request_throughput',
    'output_throughput',
    'ttft.p50',
    'ttft.p95',
    'tpot.p50',
    'tpot.p95',
    'e2e.p50',
    'e2e.p95',
    'error_rate',
    'unanswered_rate',
    'goodput',
    'slo_rate',
    'cache_hit_rate',
    'gpu_utilization',
    'gpu_memory',
    'joules_per_token',
  ] as const
).map(measureOf);

/** The page's own order, and then any other single value that is not minor. Distributions have a table of their own. */
const MAIN = distinct([...LEADING, ...MAIN_FIGURES.filter(({ stat }) => stat === null)]);
/** These are 0 in most runs, and then get no column. */
const USUALLY_ZERO: readonly string[] = ['cache_hit_rate', 'unanswered_rate'] satisfies MetricName[];

/** Those that any of `rows` measured. */
export function mainMeasures(rows: readonly Figures[]): Subject[] {
  const tells = (row: Figures, measure: Subject): boolean =>
    USUALLY_ZERO.includes(measure.metric) ? Boolean(measured(row, measure)) : measured(row, measure) !== null;
  return MAIN.filter((measure) => rows.some((row) => tells(row, measure)));
}

export function measureColumn(measure: Subject): HtmlColumn<Figures> {
  return { title: titleOf(measure), cell: (row) => written(row, measure) };
}

export function figureColumns(rows: readonly Figures[]): HtmlColumn<Figures>[] {
  return [
    { title: 'Requests', cell: (row) => formatCount(row.counts.total) },
    ...mainMeasures(rows).map(measureColumn),
  ];
}

/** `simulated` can be left to a heading that covers the point. */
export function pointMarks(point: PointSummary, withSimulated = true): Fragment {
  return [
    caveats(point).map((caveat) => badge('warn', caveat)),
    withSimulated && point.simulated && badge('plain', 'simulated'),
  ];
}
