import type { Subject } from '../check';
import { seriesOf } from '../series';
import type { Figures, SeriesSummary } from '../summary';
import type { DistributionMetric, Metric, SingleMetric, Unit } from './definition';
import { ENGINE_METRIC_NAMES, ENGINE_METRICS, ENGINE_PREFIX, engineMetricOf } from './engine';
import {
  DISTRIBUTION_NAMES,
  DISTRIBUTIONS,
  type DistributionName,
  SEARCH_METRICS,
  SINGLE_NAMES,
  SINGLES,
} from './table';

// The one way from a metric's name, as a check writes it, to its entry and to its value in a summary.

export function distributionNamed(name: string): DistributionMetric | undefined {
  return Object.hasOwn(DISTRIBUTIONS, name) ? DISTRIBUTIONS[name as DistributionName] : undefined;
}

export function singleNamed(name: string): SingleMetric | undefined {
  return Object.hasOwn(SINGLES, name) ? SINGLES[name as keyof typeof SINGLES] : undefined;
}

/** The engine's figures, as checks name them. */
export const ENGINE_FIGURES: readonly string[] = ENGINE_METRIC_NAMES.map((name) => ENGINE_PREFIX + name);

/** Every name but those of scraped series. */
export const METRIC_NAMES: readonly string[] = [
  ...DISTRIBUTION_NAMES,
  ...SINGLE_NAMES,
  ...ENGINE_FIGURES,
  ...Object.keys(SEARCH_METRICS),
];

/** Whether no point has this metric. */
export function isSearchOnly(name: string): name is keyof typeof SEARCH_METRICS {
  return Object.hasOwn(SEARCH_METRICS, name);
}

/** Any name that is not in the table is taken for a scraped series, of which nothing is known but its name. */
export function metricNamed(name: string): Metric {
  const ofEngine = engineMetricOf(name);
  if (ofEngine) return ENGINE_METRICS[ofEngine];
  const listed = isSearchOnly(name) ? SEARCH_METRICS[name] : (distributionNamed(name) ?? singleNamed(name));
  const advice = 'Check that the server has "metrics" set, and serves that series.';
  return listed ?? { unit: 'number', label: name, better: null, needs: 'scrapes', advice, about: 'A scraped series.' };
}

export function unitOf({ metric, stat }: Subject): Unit {
  return stat === 'n' ? 'number' : metricNamed(metric).unit;
}

/** For people: `TTFT p95`, `Goodput`. */
export function titleOf({ metric, stat }: Subject): string {
  return [metricNamed(metric).label, stat].filter(Boolean).join(' ');
}

/** Null where it was not measured, and undefined where the summary has no such figure, as an older one may not. */
export function figureOf(
  figures: (Figures & { server?: Record<string, SeriesSummary> }) | undefined,
  { metric, stat }: Subject,
): number | null | undefined {
  const series = seriesOf(metric);
  if (series !== undefined) return figures?.server?.[series]?.[stat as keyof SeriesSummary];
  const ofEngine = engineMetricOf(metric);
  if (ofEngine) return figures?.engine?.[ofEngine]?.value;
  const metrics = figures?.metrics as Record<string, Record<string, unknown> | undefined> | undefined;
  return metrics?.[metric]?.[stat ?? 'value'] as number | null | undefined;
}

/** The figures that `runner compare` shows. A distribution's tail is at its worse end. */
export const MAIN_FIGURES: readonly Subject[] = [
  ...DISTRIBUTION_NAMES.flatMap((metric) =>
    (metricNamed(metric).better === 'higher' ? ['p50', 'p5', 'p1'] : ['p50', 'p95', 'p99']).map((stat) => ({
      metric,
      stat,
    })),
  ),
  ...[...SINGLE_NAMES, ...ENGINE_FIGURES].map((metric) => ({ metric, stat: null })),
].filter(({ metric }) => !metricNamed(metric).minor);
