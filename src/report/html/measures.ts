// The main figures of a point, a probe, a group or a trial, as the summary has them.
import type { Subject } from '../../core/check';
import { formatCount, formatNumber, formatValue } from '../../core/format';
import { ENGINE_FIGURES, figureOf, MAIN_FIGURES, singleNamed, titleOf, unitOf } from '../../core/metrics/lookup';
import type { DistributionName, MetricName, SingleName } from '../../core/metrics/table';
import type { Figures, PointSummary } from '../../core/summary';
import { distinct } from '../../util/lists';
import { caveats } from '../figures';
import { badge, type Fragment, facts, type HtmlColumn, html, table } from './markup';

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

/** Those that decide a verdict come first, so that a narrow screen has them in sight. */
const LEADING = (
  [
    'slo_rate',
    'error_rate',
    'unanswered_rate',
    'goodput',
    'request_throughput',
    'output_throughput',
    'ttft.p50',
    'ttft.p95',
    'tpot.p50',
    'tpot.p95',
    'e2e.p50',
    'e2e.p95',
    'cache_hit_rate',
    'gpu_utilization',
    'gpu_memory',
    'joules_per_token',
  ] as const
).map(measureOf);

/** The page's own order, and then any other single value that is not minor. Distributions and the engine's figures have tables of their own. */
const MAIN = distinct([...LEADING, ...MAIN_FIGURES.filter(({ metric }) => singleNamed(metric))]);
const OF_ENGINE = ENGINE_FIGURES.map((metric): Subject => ({ metric, stat: null }));
/** These are 0 in most runs, and then get no column. */
const USUALLY_ZERO: readonly string[] = ['cache_hit_rate', 'unanswered_rate'] satisfies MetricName[];

/** Those that any of `rows` measured. */
export function mainMeasures(rows: readonly Figures[]): Subject[] {
  const tells = (row: Figures, measure: Subject): boolean =>
    USUALLY_ZERO.includes(measure.metric) ? Boolean(measured(row, measure)) : measured(row, measure) !== null;
  return MAIN.filter((measure) => rows.some((row) => tells(row, measure)));
}

/** The engine's own figures that are known for any of `rows`. */
export function engineMeasures(rows: readonly Figures[]): Subject[] {
  return OF_ENGINE.filter((measure) => rows.some((row) => measured(row, measure) !== null));
}

export function tiles(figures: Figures, measures: Subject[]): Fragment {
  const pairs = measures.map((measure): [string, string] => [titleOf(measure), written(figures, measure)]);
  return pairs.length > 0 && facts(pairs, 'tiles');
}

/** A row for each of `rows`, under a heading; nothing if the engine told nothing. */
export function engineTable<Row extends Figures>(rows: Row[], name: HtmlColumn<Row>, bytes: number): Fragment {
  const columns = engineMeasures(rows).map(measureColumn);
  return columns.length > 0 && [html`<h4>The engine's own figures</h4>`, table(rows, [name, ...columns], { bytes })];
}

export function measureColumn(measure: Subject): HtmlColumn<Figures> {
  return { title: titleOf(measure), cell: (row) => written(row, measure) };
}

export function figureColumns(rows: readonly Figures[]): HtmlColumn<Figures>[] {
  return [
    ...mainMeasures(rows).map(measureColumn),
    { title: 'Requests', cell: (row) => formatCount(row.counts.total) },
  ];
}

/** `simulated` can be left to a heading that covers the point. */
export function pointMarks(point: PointSummary, withSimulated = true): Fragment {
  return [
    caveats(point).map((caveat) => badge('warn', caveat)),
    withSimulated && point.simulated && badge('plain', 'simulated'),
  ];
}
