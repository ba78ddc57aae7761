// The engine's own figures and the background load's, as phrases and as columns.

import { formatCount, formatNumber, formatValue } from '../core/format';
import { ENGINE_METRICS, type EngineMetricName } from '../core/metrics/engine';
import type { Figures, PointSummary } from '../core/summary';
import type { TableField } from './table';

/** The heading of each figure's column, and the words around its value in a sentence. */
const WORDS: Record<EngineMetricName, [title: string, phrase: string]> = {
  outside_time: ['outside', '_ outside it'],
  queue_time: ['queue', '_ queued'],
  prefill_time: ['prefill', '_ prefill'],
  decode_time: ['decode', '_ decoding'],
  prefill_tps: ['prefill speed', 'prefill at _'],
  running: ['running', 'up to _ running'],
  waiting: ['waiting', 'up to _ waiting'],
  kv_usage: ['KV use', 'KV cache up to _'],
  preemptions: ['preempted', '_ preempted'],
  cache_hit_rate: ['cache hits', '_ cache hits'],
  acceptance_rate: ['accepted', '_ of draft tokens accepted'],
  acceptance_length: ['per draft', '_ a draft'],
};
const NAMES = Object.keys(WORDS) as EngineMetricName[];
/** These are 0 in most runs, and then not worth the room. */
const ONLY_IF_ANY: readonly EngineMetricName[] = ['preemptions', 'cache_hit_rate'];

function isShown(name: EngineMetricName, { engine }: Figures): boolean {
  const value = engine?.[name].value ?? null;
  return ONLY_IF_ANY.includes(name) ? !!value : value !== null;
}

function cell(name: EngineMetricName, { engine }: Figures): string {
  const { unit } = ENGINE_METRICS[name];
  return unit === 'requests' ? formatCount(engine?.[name].value) : formatValue(engine?.[name].value, unit);
}

export function enginePhrases(figures: Figures): string[] {
  return NAMES.filter((name) => isShown(name, figures)).map((name) =>
    WORDS[name][1].replace('_', cell(name, figures)).replace('up to 0 ', 'none '),
  );
}

/** Only for the figures that some row has. */
export function engineFields(rows: readonly Figures[]): TableField<Figures>[] {
  return NAMES.filter((name) => rows.some((row) => isShown(name, row))).map((name) => ({
    title: WORDS[name][0],
    group: ENGINE_METRICS[name].unit === 'ms' ? 'engine, mean' : 'engine',
    cell: (row) => cell(name, row),
  }));
}

export function backgroundPhrases({ background }: PointSummary): string[] {
  if (!background) return [];
  const { counts, metrics } = background;
  const measured = (value: number | null, text: string): string[] => (value === null ? [] : [text]);
  return [
    `${formatCount(counts.ok)} of ${formatCount(counts.total)} ok`,
    ...(metrics.error_rate.value ? [`${formatValue(metrics.error_rate.value, 'share')} failed`] : []),
    ...measured(metrics.request_throughput.value, formatValue(metrics.request_throughput.value, 'requests/s')),
    ...measured(metrics.output_throughput.value, `${formatValue(metrics.output_throughput.value, 'tokens/s')} out`),
    ...measured(metrics.ttft.p50, `TTFT p50 ${formatValue(metrics.ttft.p50, 'ms')}`),
    ...measured(metrics.e2e.p50, `end to end p50 ${formatValue(metrics.e2e.p50, 'ms')}`),
  ];
}

export const BACKGROUND_FIELDS: TableField<PointSummary>[] = [
  {
    title: 'req/s',
    group: 'background',
    cell: ({ background }) => formatNumber(background?.metrics.request_throughput.value),
  },
  {
    title: 'errors',
    group: 'background',
    cell: ({ background }) => formatValue(background?.metrics.error_rate.value, 'share'),
  },
  { title: 'e2e p50', group: 'background', cell: ({ background }) => formatValue(background?.metrics.e2e.p50, 'ms') },
];
