// What a check that did not pass unfolds into: its worst requests, and the charts of the trials that they were in.

import { formatList, formatValue, plural } from '../../core/format';
import { distributionNamed } from '../../core/metrics/lookup';
import type { AssertionResult, PointSummary, RequestRef } from '../../core/summary';
import { worstFirst } from '../findings';
import type { Dot } from './chart';
import { type PageSource, refKey } from './digest';
import { asManyAsFit, folded, html, type Markup, note } from './markup';
import { referenceIn, requestView, showHint } from './requests';
import type { RunIndex } from './run-index';
import { timeFigures } from './time-charts';

/** A check that names requests. */
interface Trail {
  result: AssertionResult;
  point: PointSummary;
  worst: RequestRef[];
  /** The distribution that it is on, if any. */
  metric: string | undefined;
}

function trailOf(result: AssertionResult, index: RunIndex): Trail[] {
  const { worst = [] } = result;
  const point = index.point(result);
  const { metric = '' } = index.checkOf(result) ?? {};
  return point && worst.length > 0
    ? [{ result, point, worst, metric: distributionNamed(metric) ? metric : undefined }]
    : [];
}

/** The trial with the worst request comes first. */
const trialsOf = ({ worst }: Trail): number[] => [...new Set(worst.map(({ trial }) => trial))];

function requestViews({ point, worst, metric }: Trail, { index, digestOf }: PageSource): Markup {
  const { named } = digestOf(point);
  const distribution = distributionNamed(metric ?? '');
  const views = worst.map((ref) => {
    const value =
      distribution &&
      ref.value !== null &&
      html`<span>${distribution.label}: <b>${ref.status !== 'ok' && 'over '}${formatValue(ref.value, distribution.unit)}</b></span>`;
    return requestView(point, ref, value, named.get(refKey(ref)), index.outline(point)?.slo);
  });
  return html`<ul class="entries">${views}</ul>${showHint(referenceIn(point, worst[0] as RequestRef))}`;
}

function trialCharts({ point, worst, metric }: Trail, number: number, { run, index, digestOf }: PageSource): Markup {
  const { timelines, named } = digestOf(point);
  const [timeline, trial] = [timelines.get(number), point.trials.find((each) => each.trial === number)];
  const requests = worst.flatMap((ref): Dot[] => {
    const { sent_ms, due_ms } = named.get(refKey(ref)) ?? {};
    const at_ms = sent_ms ?? due_ms;
    return ref.trial === number && typeof at_ms === 'number' ? [[at_ms, ref.value, referenceIn(point, ref)]] : [];
  });
  const outline = index.outline(point);
  return html`${timeline && trial && timeFigures(run, { point, trial, timeline, outline }, { metric, requests })}`;
}

/** What each check unfolds into, for as many as fit. Every check gets the charts of one trial before any gets a second. */
export function requestsBehind(source: PageSource, bytes: number): Map<AssertionResult, Markup> {
  const { run, index } = source;
  const all = worstFirst(run.summary.assertions.filter(({ verdict }) => verdict !== 'pass')).flatMap((result) =>
    trailOf(result, index),
  );
  const views = asManyAsFit(all, bytes / 3, (trail) => requestViews(trail, source));
  const trails = all.slice(0, views.length);
  const wanted = trails
    .flatMap((trail) => trialsOf(trail).map((trial, rank) => ({ trail, trial, rank })))
    .sort((a, b) => a.rank - b.rank);
  const charts = asManyAsFit(wanted, (2 * bytes) / 3, ({ trail, trial }) => trialCharts(trail, trial, source));
  const unfolding = (trail: Trail, at: number): Markup => {
    const trials = trialsOf(trail);
    const overTime = trials.map((trial, rank) => {
      const drawn = charts[wanted.findIndex((each) => each.trail === trail && each.trial === trial)];
      if (!drawn?.text) return note(`The charts of trial ${trial} are left out, to keep this file small.`);
      const heading = html`<h3>Trial ${trial} over time</h3>`;
      return rank === 0 ? [heading, drawn] : folded(`Trial ${trial} over time`, drawn);
    });
    const where = `trial${trials.length > 1 ? 's' : ''} ${formatList(trials.map(String))}`;
    const which = trail.worst.length > 1 ? plural(trail.worst.length, 'worst request') : 'worst request';
    return html`<details class="behind"><summary>Its ${which}, in ${where}</summary>${views[at]}${overTime}</details>`;
  };
  return new Map(trails.map((trail, at) => [trail.result, unfolding(trail, at)]));
}
