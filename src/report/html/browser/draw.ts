import {
  dot,
  gridY,
  line,
  type Markish,
  plot,
  pointer,
  rect,
  ruleX,
  ruleY,
  type ScaleOptions,
  type SymbolType,
  text,
  tip,
} from '@observablehq/plot';
import { formatShare } from '../../../core/format';
import { formatDuration } from '../../../util/units';
import type { Axis, Box, Chart, Color, Dot, Rule, Series } from '../chart';
import { dashesOf, shapeOf } from '../looks';
import { readingsOf } from './readings';

const paint = (color: Color): string => `var(--c-${color})`;
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 4 });
const OUTLINED = { stroke: 'var(--card)', strokeWidth: 3, fontSize: 11 };
const CLOCK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];

function tickText(value: number, unit: Axis['unit']): string {
  if (value === 0) return '0';
  if (unit === 'time' && value >= 60_000) return formatDuration(value);
  if (unit === 'time' || unit === 'ms') return value < 1000 ? `${compact.format(value)}ms` : `${value / 1000}s`;
  return unit === 'share' ? formatShare(value) : compact.format(value);
}

/** Whole seconds and minutes, where a decimal scale would give 3m20s. */
function clockTicks([from, to]: [number, number], count: number): number[] | undefined {
  const step = 1000 * (CLOCK_STEPS_S.find((seconds) => seconds * 1000 * count >= to - from) ?? 0);
  if (step === 0 || to - from < 3000) return undefined;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** 1, 2 and 5 in each decade while they fit, then whole decades. */
function logTicks([from, to]: [number, number], count: number): number[] {
  const first = Math.floor(Math.log10(from));
  const decades = Array.from({ length: Math.ceil(Math.log10(to)) - first + 1 }, (_, i) => 10 ** (first + i));
  const within = (steps: number[]): number[] =>
    decades.flatMap((decade) => steps.map((step) => step * decade)).filter((tick) => tick >= from && tick <= to);
  return [within([1, 2, 5]), within([1, 3])].find((ticks) => ticks.length <= count + 1) ?? within([1]);
}

function domainOf(axis: Axis, values: number[]): [number, number] {
  if (axis.domain) return axis.domain;
  const most = Math.max(...values);
  if (axis.log) return [Math.min(...values.filter((value) => value > 0)) / 1.25, most * 1.25];
  return [Math.min(0, ...values), most > 0 ? most * 1.08 : 1];
}

function scale(axis: Axis, values: number[], tickCount: number): ScaleOptions {
  const domain = domainOf(axis, values);
  const clock = axis.unit === 'time' ? clockTicks(domain, tickCount) : undefined;
  return {
    type: axis.log ? 'log' : 'linear',
    domain,
    label: axis.unit === 'time' ? null : axis.label + (axis.log ? ' (log scale)' : ''),
    labelAnchor: 'center',
    labelArrow: 'none',
    ticks: axis.ticks ?? (axis.log ? logTicks(domain, tickCount) : (clock ?? tickCount)),
    tickFormat: (value: number) => tickText(value, axis.unit),
    tickSize: 0,
    tickPadding: 6,
  };
}

function valuesOn(axis: 'x' | 'y', { series, rules = [] }: Chart): number[] {
  const drawn = series.flatMap((one) =>
    one.mark === 'boxes'
      ? one.boxes.flatMap(([x1, x2, y1, y2]) => (axis === 'x' ? [x1, x2] : [y1, y2]))
      : one.dots.flatMap(([x, y]) => (axis === 'x' ? x : (y ?? []))),
  );
  return [...drawn, ...rules.filter((rule) => rule.axis === axis).map((rule) => rule.value)];
}

function symbolOf(color: Color): SymbolType {
  return {
    draw(path: CanvasPath, area: number) {
      const radius = Math.sqrt(area / Math.PI);
      for (const [i, [x, y]] of shapeOf(color).entries()) path[i === 0 ? 'moveTo' : 'lineTo'](radius * x, radius * y);
      path.closePath();
    },
  };
}

/** Both ends of each step, so that one between two gaps is drawn too. */
function levelled(dots: Dot[]): Dot[] {
  return dots.slice(1).flatMap(([until], i): Dot[] => [dots[i] as Dot, [until, (dots[i] as Dot)[1]]]);
}

function seriesMarks(series: Series, _: number, all: Series[]): Markish {
  const color = paint(series.color);
  const shaped = { fill: color, symbol: symbolOf(series.color) };
  if (series.mark === 'boxes') {
    const side = (i: 0 | 1 | 2 | 3) => (box: Box) => box[i];
    const boxes = rect(series.boxes, {
      x1: side(0),
      x2: side(1),
      y1: side(2),
      y2: side(3),
      fill: color,
      insetLeft: -0.25,
      insetRight: -0.25,
    });
    // A cross ends a request that failed. One that was refused at once would be too thin to see without it.
    const ends = series.boxes.map(([, x2, y1, y2]): Dot => [x2, (y1 + y2) / 2]);
    return [boxes, series.color === 'bad' ? dot(ends, { ...shaped, r: 3.5 }) : null];
  }
  const { dots, mark } = series;
  const strokeDasharray = dashesOf(series, all) || undefined;
  const stroke = { stroke: color, strokeWidth: 1.8, strokeDasharray };
  const alone = dots.filter((_, i) => (dots[i - 1]?.[1] ?? dots[i + 1]?.[1] ?? null) === null);
  const marked = dot(dots, { ...shaped, r: 4.5, stroke: 'var(--card)', strokeWidth: 1 });
  return {
    line: [line(dots, stroke), dot(alone, { fill: color, r: 2 })],
    steps: line(levelled(dots), stroke),
    curve: [line(dots, stroke), marked],
    dots: marked,
    cloud: dot(dots, { ...shaped, r: 2.2, fillOpacity: 0.55 }),
    halo: line(dots, { stroke: color, strokeWidth: 12, strokeOpacity: 0.22 }),
    rings: dot(dots, { stroke: color, r: 9.5, strokeWidth: 1.5, strokeDasharray }),
  }[mark];
}

const dashed = (color: Color): object => ({ stroke: paint(color), strokeDasharray: '4 3' });
const wordsOf = ({ label, color }: Rule): object => ({
  ...OUTLINED,
  fill: paint(color),
  text: () => label,
  textAnchor: 'start',
});

/** Upright rules are named above the frame, or a line lower for as long as that place is taken. */
function ruleMarks(rules: Rule[], pixel: (dot: Dot) => [number, number]): Markish {
  const takenUntil: number[] = [];
  const upright = rules.filter(({ axis }) => axis === 'x').sort((a, b) => a.value - b.value);
  const level = rules.filter(({ axis }) => axis === 'y').sort((a, b) => b.value - a.value);
  return [
    upright.map((rule) => {
      const [left] = pixel([rule.value, 0]);
      const row = [...takenUntil, -Infinity].findIndex((right) => right < left);
      takenUntil[row] = left + 6.5 * rule.label.length;
      return [
        ruleX([rule.value], dashed(rule.color)),
        text([rule.value], { ...wordsOf(rule), x: rule.value, frameAnchor: 'top', dx: -2, dy: 13 * (row - 1) }),
      ];
    }),
    level.map((rule, i) => [
      ruleY([rule.value], dashed(rule.color)),
      text([rule.value], { ...wordsOf(rule), y: rule.value, frameAnchor: 'left', dx: 4, dy: i % 2 ? 9 : -7 }),
    ]),
  ];
}

/** Each dot's note, unless it would cover one already written. */
function labelMarks(chart: Chart, pixel: (dot: Dot) => [number, number]): Markish {
  const taken: [number, number][] = [];
  const isClear = (one: Dot): boolean => {
    const [x, y] = pixel(one);
    if (taken.some(([otherX, otherY]) => Math.abs(x - otherX) < 22 && Math.abs(y - otherY) < 13)) return false;
    taken.push([x, y]);
    return true;
  };
  return chart.series.map((series) =>
    series.mark !== 'boxes' && series.labelled
      ? text(series.dots.filter(isClear), {
          ...OUTLINED,
          text: ([, , note]: Dot) => note?.split('=').at(-1),
          fill: paint(series.color),
          dx: 11,
          dy: -11,
        })
      : null,
  );
}

/** One tooltip for the whole chart: on the value that the keyboard chose, or else on the one nearest to the pointer. */
function tipMark(chart: Chart, chosen: Dot | undefined): Markish {
  // Plot writes the words as text nodes.
  const words = { title: ([, , note]: Dot) => note, fontSize: 12, lineWidth: 26 };
  if (!chosen) return tip(readingsOf(chart).flat(), pointer({ ...words, maxRadius: 60 }));
  const place = { x: ([x]: Dot) => x, y: ([, y]: Dot) => y };
  return [dot([chosen], { r: 7, stroke: 'var(--ink)', strokeWidth: 2 }), tip([chosen], { ...words, ...place })];
}

export function draw(chart: Chart, width: number, chosen?: Dot): Element {
  const height = chart.height ?? 300;
  const frame = {
    width,
    height,
    marginTop: 18,
    marginRight: 20,
    marginBottom: chart.x.unit === 'time' ? 22 : 38,
    marginLeft: chart.y ? 70 : 20,
    x: scale(chart.x, valuesOn('x', chart), Math.max(3, Math.floor(width / 95))),
    y: chart.y
      ? scale(chart.y, valuesOn('y', chart), Math.max(4, Math.floor(height / 45)))
      : { axis: null, reverse: true },
  };
  const empty = plot(frame);
  const pixel = ([x, y]: Dot): [number, number] => [empty.scale('x')?.apply(x), empty.scale('y')?.apply(y)];
  return plot({
    ...frame,
    style: { fontSize: '11.5px', fontFamily: 'inherit', overflow: 'visible' },
    marks: [
      chart.y && gridY({ ticks: (frame.y as ScaleOptions).ticks, strokeOpacity: 0.14 }),
      ruleMarks(chart.rules ?? [], pixel),
      chart.series.map(seriesMarks),
      labelMarks(chart, pixel),
      tipMark(chart, chosen),
    ],
  });
}
