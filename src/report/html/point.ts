// Each point in detail, for as many as the page has room for.

import { formatValue, plural } from '../../core/format';
import type { RunView } from '../../core/manifest';
import { titleOf } from '../../core/metrics/lookup';
import type { PointSummary, Summary } from '../../core/summary';
import { digestPoint } from './digest';
import { figures } from './figure';
import { asManyAsFit, type Fragment, facts, html, type Markup, note, section } from './markup';
import { mainMeasures, pointMarks, written } from './measures';
import {
  distributionTable,
  errorTable,
  groupTables,
  serverTable,
  slowestTable,
  titled,
  trialTable,
} from './point-tables';
import { groupFigure, histogramFigures, promptFigure, waterfallFigure } from './request-charts';
import { labelOf, type RunIndex } from './run-index';
import { timeFigures } from './time-charts';
import { findingList } from './verdict';

function body(run: RunView, point: PointSummary, index: RunIndex): Fragment {
  const outline = index.outline(point);
  const digest = digestPoint(run, point, outline);
  const { trial } = digest;
  const { by, metrics } = point;
  const overTime =
    trial && figures(timeFigures(digest.timeline, trial, run.scrapes(point, trial.trial), outline), 'small');
  const latency = metrics.ttft.n > 0 ? 'ttft' : 'e2e';
  return [
    facts(
      mainMeasures([point]).map((measure) => [titleOf(measure), written(point, measure)]),
      'tiles',
    ),
    findingList(point.warnings.map(({ code, message }) => ({ subject: code, text: message }))),
    titled('Requests that did not end well', errorTable(point)),
    titled(
      point.trials.length > 1 ? `Over time, in trial ${trial?.trial}` : 'Over time',
      overTime && [overTime, serverTable(point), figures([waterfallFigure(digest)])],
    ),
    groupTables(point),
    figures(
      [
        groupFigure(by.window, 'window', latency),
        groupFigure(by.turn, 'turn', latency),
        groupFigure(by.turn, 'turn', 'cache_hit_rate'),
        promptFigure(digest),
      ],
      'small',
    ),
    titled(
      'Distributions',
      metrics.e2e.n > 0 && [figures(histogramFigures(point, digest, outline), 'small'), distributionTable(point)],
    ),
    titled('Slowest requests', slowestTable(digest.slowest.items)),
    titled('Trials', trialTable(point)),
  ];
}

function detail(run: RunView, point: PointSummary, index: RunIndex, id: string, open: boolean): Markup {
  const { counts, trials, metrics } = point;
  const size = `${plural(counts.total, 'request')} in ${formatValue(metrics.elapsed.value, 'ms')}, ${plural(trials.length, 'trial')}`;
  return html`<details class="point" id="${id}"${open && html` open`}>
    <summary><b>${'load' in point && 'Probe: '}${labelOf(point)}</b>${index.verdictBadge(point)}${pointMarks(point)}<small>${size}</small></summary>
    <div>${body(run, point, index)}</div></details>`;
}

/** In an order whose every beginning is spread over the whole list: both ends, the middle, the quarters, and so on. */
function spreadOut<Item>(items: Item[]): Item[] {
  const places = new Set([0, items.length - 1]);
  for (let stride = 2 ** Math.ceil(Math.log2(items.length + 1)); stride >= 1; stride /= 2) {
    for (let place = 0; place < items.length; place += stride) places.add(place);
  }
  return [...places].flatMap((place) => items[place] ?? []);
}

/** Points that did not pass take turns with those that did, so that neither crowds the other out. Probes come last. */
function byInterest({ points, searches }: Summary, index: RunIndex): PointSummary[] {
  const isTroubled = (point: PointSummary): boolean => !point.valid || (index.verdict(point) ?? 'pass') !== 'pass';
  const troubled = spreadOut(points.filter(isTroubled));
  const sound = spreadOut(points.filter((point) => !isTroubled(point)));
  const inTurn = points.flatMap((_, i) => [troubled[i] ?? [], sound[i] ?? []].flat());
  return [...inTurn, ...searches.flatMap((search) => search.probes.toReversed())];
}

/** Also tells `index` where each point's detail is. */
export function detailSection(run: RunView, index: RunIndex, bytes: number): Fragment {
  const all = [...run.summary.points, ...run.summary.searches.flatMap((search) => search.probes)];
  const wanted = byInterest(run.summary, index);
  const idOf = (point: PointSummary): string => `point-${all.indexOf(point)}`;
  const details = asManyAsFit(wanted, bytes, (point) => detail(run, point, index, idOf(point), point === wanted[0]));
  for (const point of wanted.slice(0, details.length)) index.anchors.set(point, idOf(point));
  const sampled = `A sample of ${details.length} out of ${plural(all.length, 'point')}, spread over the run, to keep this file small. summary.json and requests.jsonl have them all.`;
  return (
    all.length > 0 &&
    section('detail', 'Each point in detail', [
      details.length < all.length && note(sampled),
      all.map((point) => details[wanted.indexOf(point)]),
    ])
  );
}
