// Charts of a point's requests, whenever they were sent.

import { formatCount, formatValue, plural } from '../../core/format';
import { titleOf } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import { isError } from '../../core/record';
import type { Group, PointSummary } from '../../core/summary';
import { spanLabel } from '../labels';
import type { Axis, Box, Color, Dot, Rule, Series } from './chart';
import { type Digest, HISTOGRAMS, type SentRecord } from './digest';
import { figure } from './figure';
import { limitRules } from './limits';
import type { Markup } from './markup';
import { measured } from './measures';
import { referenceIn } from './requests';

const GROUPS_DRAWN = 200;
const ms = (value: number | null | undefined): string => formatValue(value, 'ms');

export function histogramFigures(
  point: PointSummary,
  digest: Digest,
  outline: PointOutline | undefined,
): (Markup | null)[] {
  return HISTOGRAMS.map((metric) => {
    const histogram = digest.histograms[metric];
    if (!histogram) return null;
    const { from, to, log, counts } = histogram;
    const boxes = counts.flatMap((count, bin): Box[] => {
      const [low, high] = [histogram.edge(bin), histogram.edge(bin + 1)];
      return count === 0
        ? []
        : [[low, high, 0, count, `${formatCount(count)} ${bin === 0 ? 'up' : `from ${ms(low)}`} to ${ms(high)}`]];
    });
    const percentiles = (['p50', 'p95'] as const).map(
      (label): Rule => ({ axis: 'x', value: point.metrics[metric][label] ?? from, label, color: 'muted' }),
    );
    const rules = [...percentiles, ...limitRules(outline ? [outline] : [], { metric, stat: null }, 'x')];
    const name = titleOf({ metric, stat: null });
    return figure(name, {
      x: { label: name, unit: 'ms', log, domain: [from, to] },
      y: { label: metric === 'itl' ? 'Gaps' : 'Requests', unit: 'number' },
      series: [{ name, color: 0, mark: 'boxes', boxes }],
      rules: rules.filter(({ value }) => value >= from && value <= to),
      height: 190,
    });
  });
}

export function waterfallFigure(point: PointSummary, { waterfall, trial }: Digest): Markup | null {
  const dueOf = (record: SentRecord): number => record.due_ms ?? record.sent_ms;
  const rows = waterfall.items.toSorted((a, b) => dueOf(a) - dueOf(b));
  const endOf = (record: SentRecord): number => record.sent_ms + record.e2e_ms;
  const firstOf = (record: SentRecord): number => record.sent_ms + (record.ttft_ms ?? record.e2e_ms);
  const part = (name: string, color: Color, span: (record: SentRecord) => [number, number] | false): Series => ({
    name,
    color,
    mark: 'boxes',
    boxes: rows.flatMap((record, row): Box[] => {
      const [from, to] = span(record) || [0, 0];
      const text = `${referenceIn(point, record)}\n${record.status === 'ok' ? name : record.status}: ${ms(to - from)}`;
      return to > from ? [[from, to, row, row + 0.75, text]] : [];
    }),
  });
  const isOk = (record: SentRecord): boolean => record.status === 'ok';
  const streamed = rows.some((record) => typeof record.ttft_ms === 'number');
  return figure(
    'Waterfall',
    {
      x: { label: 'Time', unit: 'time', domain: [Math.min(...rows.map(dueOf)), Math.max(...rows.map(endOf))] },
      y: null,
      series: [
        part('wait', 'muted', (record) => Boolean(record.wait_ms) && [dueOf(record), record.sent_ms]),
        part(
          streamed ? 'to first token' : 'to the reply',
          1,
          (record) => isOk(record) && [record.sent_ms, firstOf(record)],
        ),
        part('decoding', 0, (record) => isOk(record) && [firstOf(record), endOf(record)]),
        part('failed', 'bad', (record) => isError(record.status) && [record.sent_ms, endOf(record)]),
        part('cut off', 3, (record) => !isOk(record) && !isError(record.status) && [record.sent_ms, endOf(record)]),
      ],
      height: 60 + Math.min(rows.length * 14, 300),
    },
    rows.length < (trial?.counts.total ?? 0)
      ? `A sample: ${plural(rows.length, 'request')} sent one after another, from the middle of the trial.`
      : undefined,
  );
}

export function promptFigure({ prompts }: Digest): Markup | null {
  const lengths = prompts.items.map(({ tokens }) => tokens);
  if (Math.max(...lengths) < 1.1 * Math.min(...lengths)) return null;
  const cloud = (name: string, color: Color, cached: boolean): Series => ({
    name,
    color,
    mark: 'cloud',
    dots: prompts.items.filter((item) => item.cached === cached).map(({ tokens, ttft_ms }) => [tokens, ttft_ms]),
  });
  return figure(
    'TTFT by prompt length',
    {
      x: { label: 'Input tokens', unit: 'tokens' },
      y: { label: 'TTFT', unit: 'ms' },
      series: [cloud('under half cached', 0, false), cloud('mostly cached', 2, true)],
      height: 230,
    },
    lengths.length < prompts.seen
      ? `A random sample of ${formatCount(lengths.length)} out of ${plural(prompts.seen, 'request')}.`
      : undefined,
  );
}

/** TTFT and cache hits from turn to turn, or latency from window to window. */
export function groupFigure(
  all: Group[],
  key: 'turn' | 'window',
  metric: 'ttft' | 'e2e' | 'cache_hit_rate',
): Markup | null {
  const every = Math.ceil(all.length / GROUPS_DRAWN);
  const groups = all.filter((_, i) => i % every === 0);
  const isShare = metric === 'cache_hit_rate';
  if (groups.length < 2 || (isShare && !groups.some(({ metrics }) => metrics.cache_hit_rate.value))) return null;
  const dotOf = (group: Group, value: number | null): Dot => {
    const span = group.span_ms;
    return span ? [span[0], value, `window ${spanLabel(span)}`] : [Number(group[key]), value];
  };
  const line = (name: string, color: Color, measure: { metric: string; stat: string | null }): Series => ({
    name,
    color,
    mark: groups.length > 30 ? 'line' : 'curve',
    dots: groups.map((group) => dotOf(group, measured(group, measure))),
  });
  const name = titleOf({ metric, stat: null });
  const numbers = groups.map((group) => Number(group[key]));
  const ticks = numbers.filter((_, i) => i % Math.ceil(numbers.length / 10) === 0);
  const x: Axis = groups.every(({ span_ms }) => span_ms)
    ? { label: 'Start', unit: 'time' }
    : { label: key === 'turn' ? 'Turn' : 'Window', unit: 'number', ticks };
  return figure(
    `${name} by ${key}`,
    {
      x,
      y: { label: name, unit: isShare ? 'share' : 'ms' },
      series: isShare
        ? [
            line('planned', 1, { metric: 'planned_cache_hit_rate', stat: null }),
            line('measured', 2, { metric, stat: null }),
          ]
        : [line('p50', 0, { metric, stat: 'p50' }), line('p95', 1, { metric, stat: 'p95' })],
      height: 230,
    },
    every > 1 ? `A sample: one ${key} in ${every}.` : undefined,
  );
}
