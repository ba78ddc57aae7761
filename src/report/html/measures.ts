// The main figures of a point, a probe, a group or a trial, as the summary has them.
import type { DistributionName, SingleName } from '../../core/check';
import { formatCount, formatNumber, formatValue } from '../../core/format';
import type { Figures, PointSummary } from '../../core/summary';
import { caveats } from '../figures';
import { badge, type Fragment, type HtmlColumn } from './markup';

export interface Measure {
  metric: string;
  stat: string | null;
}

const NAMES: Record<string, string> = {
  ttft: 'TTFT',
  tpot: 'TPOT',
  itl: 'ITL',
  e2e: 'E2E',
  ttft_from_due: 'TTFT from due',
  e2e_from_due: 'E2E from due',
  time_to_answer: 'Time to answer',
  wait: 'Wait in the client',
  lag: 'Send lag',
  model_load: 'Model load',
  decode_tps: 'Decoding speed',
  e2e_tps: 'Speed per user',
  input_tokens: 'Input tokens',
  output_tokens: 'Output tokens',
  cached_tokens: 'Cached tokens',
  request_throughput: 'Requests/s',
  output_throughput: 'Output tokens/s',
  goodput: 'Goodput',
  slo_rate: 'Within SLO',
  error_rate: 'Errors',
  cache_hit_rate: 'Cache hits',
  gpu_utilization: 'GPU use',
  gpu_memory: 'GPU memory',
  joules_per_token: 'Energy per token',
} satisfies Partial<Record<DistributionName | SingleName, string>>;

export function nameOf({ metric, stat }: Measure): string {
  return [NAMES[metric] ?? metric, stat].filter(Boolean).join(' ');
}

export function measured({ metrics }: Figures, { metric, stat }: Measure): number | null {
  const value = (metrics as Record<string, object & Record<string, unknown>>)[metric]?.[stat ?? 'value'];
  return typeof value === 'number' ? value : null;
}

export function written(figures: Figures, measure: Measure): string {
  const value = measured(figures, measure);
  if (measure.metric.endsWith('_throughput')) return formatNumber(value);
  return formatValue(value, figures.metrics[measure.metric as SingleName]?.unit ?? 'number');
}

/** `ttft.p95` or `goodput`. */
export function measureOf(name: `${DistributionName}.${string}` | SingleName): Measure {
  const [metric = '', stat = null] = name.split('.');
  return { metric, stat };
}

const MAIN = (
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
    'goodput',
    'slo_rate',
    'cache_hit_rate',
    'gpu_utilization',
    'gpu_memory',
    'joules_per_token',
  ] as const
).map(measureOf);

/** Those that any of `rows` measured. A server that found nothing in its cache gets no column of zeros. */
export function mainMeasures(rows: readonly Figures[]): Measure[] {
  const tells = (row: Figures, measure: Measure): boolean =>
    measure.metric === 'cache_hit_rate' ? Boolean(measured(row, measure)) : measured(row, measure) !== null;
  return MAIN.filter((measure) => rows.some((row) => tells(row, measure)));
}

export function measureColumn(measure: Measure): HtmlColumn<Figures> {
  return { title: nameOf(measure), cell: (row) => written(row, measure) };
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
