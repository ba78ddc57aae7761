// The values of a chart in words, for the tooltip and the keyboard.
import { formatValue } from '../../../core/format';
import type { Axis, Chart, Dot, Series } from '../chart';

function written({ unit }: Axis, value: number): string {
  return formatValue(value, unit === 'time' ? 'ms' : unit);
}

function readingsIn(series: Series, { series: all, x, y }: Chart): Dot[] {
  if (series.mark === 'boxes')
    return series.boxes.map(([x1, x2, y1, y2, note]) => [(x1 + x2) / 2, (y1 + y2) / 2, note]);
  if (series.mark === 'halo' || series.mark === 'rings') return [];
  return series.dots.flatMap(([at, value, note], i): Dot[] => {
    if (value === null) return [];
    const until = series.mark === 'steps' ? (series.dots[i + 1]?.[0] ?? at) : at;
    const lines = [
      all.length > 1 && series.name,
      note,
      `${x.label}: ${written(x, at)}${until > at ? ` to ${written(x, until)}` : ''}`,
      y && `${y.label}: ${written(y, value)}`,
    ];
    return [[(at + until) / 2, value, lines.filter(Boolean).join('\n')]];
  });
}

/** A list for each series that has values, from left to right. Each dot's note is all that there is to say of it. */
export function readingsOf(chart: Chart): Dot[][] {
  return chart.series
    .map((series) => readingsIn(series, chart).sort(([a], [b]) => a - b))
    .filter((dots) => dots.length > 0);
}

export type Place = [series: number, dot: number];

/** Where a key leads from `place`, or to the first value from nowhere. Undefined for a key that means nothing here. */
export function move(readings: Dot[][], place: Place | undefined, key: string): Place | undefined {
  const [series, at] = place ?? [0, -1];
  const dots = readings[series] ?? [];
  const across = (by: number): Place => {
    if (!place) return [0, 0];
    const other = (series + by + readings.length) % readings.length;
    const distances = (readings[other] ?? []).map(([x]) => Math.abs(x - (dots[at] as Dot)[0]));
    return [other, distances.indexOf(Math.min(...distances))];
  };
  const moves: Record<string, Place> = {
    ArrowRight: [series, Math.min(at + 1, dots.length - 1)],
    ArrowLeft: [series, Math.max(at - 1, 0)],
    ArrowDown: across(1),
    ArrowUp: across(-1),
    Home: [series, 0],
    End: [series, dots.length - 1],
  };
  return moves[key];
}
