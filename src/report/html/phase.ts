// A phase's points side by side, and what they show.

import type { Subject } from '../../core/check';
import { DASH, formatShare, formatValue } from '../../core/format';
import { titleOf } from '../../core/metrics/lookup';
import type { PointSummary } from '../../core/summary';
import { formatParam, paramsLabel } from '../labels';
import { PALETTE_SIZE } from './chart';
import { badge, clip, type Fragment, type HtmlColumn, html, type Markup, note, table } from './markup';
import { figureColumns, measureColumn, measured, measureOf, pointMarks, written } from './measures';
import type { RunIndex } from './run-index';
import { type CurveBest, loadLabel, rank, readSweep, type Sweep, sameTraffic, throughputOf } from './sweep';
import { axisOf, sweepCharts } from './sweep-charts';

/** A part of the results, and the sentences that it adds to the verdict. */
export interface Result {
  findings: string[];
  render(bytes: number): Markup;
}

/** A lead under this share is within the usual noise between trials. */
const CLEAR_LEAD = 0.05;

function scoreText({ score }: CurveBest, measure: Subject): string {
  return `${formatValue(score, axisOf(measure).unit)}${measure.metric === 'goodput' ? ' of goodput' : ''}`;
}

function settingFinding(sweep: Sweep, [first, second]: CurveBest[], measure: Subject): string {
  if (!first?.best) return 'No setting has a valid point that passed its checks.';
  const load = loadLabel(sweep, first.best);
  const reached = `${scoreText(first, measure)}${load && ` at ${load}`}`;
  if (!second?.best) return `Only ${first.curve.setting} passed its checks, with ${reached}.`;
  const lead = first.score / second.score - 1;
  return lead < CLEAR_LEAD
    ? `${first.curve.setting} and ${second.curve.setting} are too close to call, at ${scoreText(first, measure)} and ${scoreText(second, measure)}.`
    : `${first.curve.setting} is best, with ${reached}, ${formatShare(lead)} more than ${second.curve.setting}.`;
}

function loadFinding(sweep: Sweep, standing: CurveBest, measure: Subject): string {
  const { best, curve } = standing;
  const knee = curve.knee ? ` The knee is at ${loadLabel(sweep, curve.knee)}.` : '';
  return best
    ? `The best point that passed its checks is ${loadLabel(sweep, best)}, with ${scoreText(standing, measure)}.${knee}`
    : `No valid point passed its checks.${knee}`;
}

function standingsTable(sweep: Sweep, standings: CurveBest[], measure: Subject, bytes: number): Fragment {
  const top = standings[0]?.score ?? 0;
  const bar = ({ curve, best, score }: CurveBest): Fragment =>
    best
      ? html`<span class="bar c-${sweep.curves.indexOf(curve) < PALETTE_SIZE ? sweep.curves.indexOf(curve) : 'muted'}"><i style="width:${((100 * score) / top).toFixed(1)}%"></i></span>${written(best, measure)}`
      : 'no point passed';
  const latencies = (['ttft.p95', 'tpot.p95', 'e2e.p95'] as const)
    .map(measureOf)
    .filter((latency) => standings.some(({ best }) => best && measured(best, latency) !== null))
    .map(measureColumn);
  const loadAt = (point: PointSummary | undefined): Fragment =>
    sweep.loadKey && (point ? loadLabel(sweep, point) : DASH);
  const columns: HtmlColumn<CurveBest>[] = [
    { title: 'Setting', words: true, cell: ({ curve }) => curve.setting },
    { title: `${titleOf(measure)} at its best`, words: true, cell: bar },
    { title: 'Reached at', words: true, cell: ({ best }) => loadAt(best) },
    ...latencies.map(
      ({ title, cell }): HtmlColumn<CurveBest> => ({ title, cell: ({ best }) => (best ? cell(best) : DASH) }),
    ),
    { title: 'Knee', words: true, cell: ({ curve }) => loadAt(curve.knee) },
  ];
  return table(standings, columns, { bytes });
}

export function phaseResult(name: string, points: PointSummary[], index: RunIndex): Result {
  const sweep = readSweep(points);
  const comparable = sameTraffic(points);
  const measure = points.every(({ metrics }) => metrics.goodput.value !== null)
    ? measureOf('goodput')
    : throughputOf(points);
  const standings = rank(sweep.curves, measure, (point) => point.valid && (index.verdict(point) ?? 'pass') === 'pass');
  // Where colours run out, the best settings get them.
  if (standings.length > PALETTE_SIZE) sweep.curves = standings.map(({ curve }) => curve);
  const several = standings.length > 1;
  const finding = several
    ? comparable && settingFinding(sweep, standings, measure)
    : points.length > 1 && standings[0] && loadFinding(sweep, standings[0], measure);

  const knees = new Set(sweep.curves.map(({ knee }) => knee));
  const mixed = points.some((point) => !point.simulated);
  const columns: HtmlColumn<PointSummary>[] = [
    { title: 'Point', words: true, cell: (point) => index.link(point, clip(paramsLabel(point.params) || name, 160)) },
    {
      title: 'Checks',
      words: true,
      cell: (point) => [
        index.verdictBadge(point),
        pointMarks(point, mixed),
        knees.has(point) && badge('plain', 'knee'),
      ],
    },
    ...figureColumns(points),
  ];
  const background = index.background(name);
  const outlines = points.flatMap((point) => index.outline(point) ?? []);
  return {
    findings: finding ? [`${clip(name, 80)} · ${finding}`] : [],
    render: (bytes) => html`<h3>${clip(name, 80)}${!mixed && html` ${badge('plain', 'simulated')}`}</h3>
      ${background && note(`Beside each trial ran background load, which none of these figures count: ${clip(formatParam(background))}`)}
      ${points.length > (sweep.loadKey ? 1 : 3) && sweepCharts(sweep, outlines, bytes / 2)}
      ${
        several && [
          standingsTable(sweep, standings, measure, bytes / 8),
          note(
            `Each setting at its best valid point that passed its checks.${comparable ? '' : ' Requests differed in length from point to point, so a higher figure may only mean lighter work.'}`,
          ),
        ]
      }
      ${table(points, columns, { bytes: bytes / 3, source: 'summary.csv' })}`,
  };
}
