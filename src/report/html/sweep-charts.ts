import type { Subject } from '../../core/check';
import { plural } from '../../core/format';
import type { Unit } from '../../core/metrics/definition';
import { titleOf, unitOf } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import type { PointSummary } from '../../core/summary';
import { sameTraffic } from '../../gates/ranking';
import { type Axis, type Dot, PALETTE_SIZE, type Series } from './chart';
import { figure, figures, needsLog } from './figure';
import { fixedChecks, limitRules } from './limits';
import { clip, html, leftOut, type Markup, note } from './markup';
import { measured, measureOf } from './measures';
import { frontier, loadLabel, type Sweep, throughputOf } from './sweep';

const POINTS_LABELLED = 40;
const LATENCY_CHARTS = 3;
const PER_USER = "Speed per user is the median request's, counting its wait for the first token. ";
const KNEE =
  'The knee is the load with the most requests per second for each second of mean latency. Past it, more load buys more delay than throughput.';

export function axisOf(measure: Subject): Axis & { unit: Unit } {
  return { label: titleOf(measure), unit: unitOf(measure) };
}

/** The latencies that the plan checks, then the usual ones for metrics that it does not. */
function latencyMeasures(points: PointSummary[], outlines: PointOutline[]): Subject[] {
  const checked = fixedChecks(outlines).filter(
    ({ metric, stat }) => axisOf({ metric, stat }).unit === 'ms' && stat !== null,
  );
  const usual = (['ttft.p95', 'tpot.p95', 'e2e.p95'] as const)
    .map(measureOf)
    .filter(({ metric }) => !checked.some((check) => check.metric === metric));
  const distinct = new Map([...checked, ...usual].map(({ metric, stat }) => [`${metric}.${stat}`, { metric, stat }]));
  return [...distinct.values()]
    .filter((measure) => points.some((point) => measured(point, measure) !== null))
    .slice(0, LATENCY_CHARTS)
    .sort((a, b) => Number(b.metric.startsWith('ttft')) - Number(a.metric.startsWith('ttft')));
}

function curveSeries(sweep: Sweep, x: Subject, y: Subject): Series[] {
  const all = sweep.curves.flatMap((curve) => curve.points);
  const dotsOf = (points: PointSummary[]): Dot[] =>
    points.flatMap((point): Dot[] => {
      const [across, up] = [measured(point, x), measured(point, y)];
      return across === null || up === null ? [] : [[across, up, loadLabel(sweep, point)]];
    });
  const curves = sweep.curves.slice(0, PALETTE_SIZE).map(
    ({ setting, points }, i): Series => ({
      name: setting || (sweep.loadKey ?? ''),
      color: i,
      mark: 'curve',
      dots: dotsOf(points),
      labelled: all.length <= POINTS_LABELLED,
    }),
  );
  // A colour used twice would name neither setting.
  const others = sweep.curves.slice(PALETTE_SIZE);
  const otherDots = others.flatMap(({ setting, points }) =>
    dotsOf(points).map(([across, up, load]): Dot => [across, up, `${setting} ${load}`]),
  );
  return [
    { name: plural(others.length, 'other setting'), color: 'muted', mark: 'cloud', dots: otherDots },
    ...curves,
    {
      name: 'knee',
      color: 'muted',
      mark: 'rings',
      dots: dotsOf(sweep.curves.slice(0, PALETTE_SIZE).flatMap(({ knee }) => knee ?? [])),
    },
    { name: 'invalid', color: 'bad', mark: 'rings', dots: dotsOf(all.filter((point) => !point.valid)) },
  ];
}

function latencyFigure(
  sweep: Sweep,
  points: PointSummary[],
  outlines: PointOutline[],
  latency: Subject,
): Markup | null {
  const throughput = throughputOf(points);
  const rules = limitRules(outlines, latency, 'y');
  const log = needsLog([...points.map((point) => measured(point, latency)), ...rules.map((rule) => rule.value)]);
  return figure(`${titleOf(latency)} against throughput`, {
    x: axisOf(throughput),
    y: { ...axisOf(latency), log },
    series: curveSeries(sweep, throughput, latency),
    rules,
  });
}

function paretoFigure(sweep: Sweep, points: PointSummary[]): Markup | null {
  const [perUser, total] = [measureOf('e2e_tps.p50'), measureOf('output_throughput')];
  const pairs = points
    .filter((point) => point.valid && measured(point, perUser) !== null)
    .map((point): [number, number] => [measured(point, perUser) ?? 0, measured(point, total) ?? 0]);
  const edge = sweep.curves.length > 1 && sameTraffic(points) ? frontier(pairs) : [];
  return figure('Tokens per second: each user against all', {
    x: { label: 'Output tokens/s per user', unit: 'tokens/s' },
    y: { label: 'Output tokens/s in all', unit: 'tokens/s' },
    series: [
      { name: 'Pareto frontier', color: 'muted', mark: 'halo', dots: edge },
      ...curveSeries(sweep, perUser, total),
    ],
  });
}

/** Every `stride`th point, counting through the curves. */
function thinned({ loadKey, curves }: Sweep, stride: number): Sweep {
  const kept = new Set(curves.flatMap((curve) => curve.points).filter((_, i) => i % stride === 0));
  return {
    loadKey,
    curves: curves.map((curve) => ({ ...curve, points: curve.points.filter((point) => kept.has(point)) })),
  };
}

export function sweepCharts(whole: Sweep, outlines: PointOutline[], bytes: number, stride = 1): Markup {
  const sweep = thinned(whole, stride);
  const points = sweep.curves.flatMap((curve) => curve.points);
  const [first = null, ...rest] = latencyMeasures(points, outlines).map((latency) =>
    latencyFigure(sweep, points, outlines, latency),
  );
  const charts = html`${figures([first, paretoFigure(sweep, points), ...rest])}
    ${note([
      sweep.loadKey &&
        points.length <= POINTS_LABELLED &&
        `The labels beside the dots give the ${clip(sweep.loadKey, 40)}. `,
      points.some(({ metrics }) => metrics.e2e_tps.n > 0) && PER_USER,
      sweep.curves.some(({ knee }) => knee) && KNEE,
    ])}
    ${leftOut(points.length, whole.curves.flatMap((curve) => curve.points).length, 'points in the charts')}`;
  return charts.bytes > bytes && points.length > POINTS_LABELLED
    ? sweepCharts(whole, outlines, bytes, stride * 2 + 1)
    : charts;
}
