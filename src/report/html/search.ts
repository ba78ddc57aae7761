import type { Subject } from '../../core/check';
import { formatCount, formatLoad } from '../../core/format';
import { titleOf } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import { capacityUnit, searchUnitOf } from '../../core/search';
import type { LoadSummary, ProbeSummary, SearchSummary } from '../../core/summary';
import { capacityHeadline, probeOutcome, searchSentence } from '../capacity';
import type { Axis, Dot, Rule, Series } from './chart';
import { figure, figures, needsLog } from './figure';
import { limitRules } from './limits';
import { badge, clip, type Fragment, folded, type HtmlColumn, html, type Markup, table } from './markup';
import { figureColumns, measured, pointMarks } from './measures';
import type { Result } from './phase';
import { labelOf, type RunIndex } from './run-index';
import { axisOf } from './sweep-charts';

const CHECKS_CHARTED = 3;

function byOutcome(probes: ProbeSummary[], dotOf: (probe: ProbeSummary, number: number) => Dot): Series[] {
  const dots = (outcome: ReturnType<typeof probeOutcome>): Dot[] =>
    probes.flatMap((probe, i) => (probeOutcome(probe) === outcome ? [dotOf(probe, i + 1)] : []));
  return [
    { name: 'held', color: 'good', mark: 'dots', dots: dots('held') },
    { name: 'did not hold', color: 'bad', mark: 'dots', dots: dots('missed') },
    { name: 'undecided', color: 'muted', mark: 'dots', dots: dots('undecided') },
  ];
}

function searchFigures(search: SearchSummary, outline: PointOutline | undefined): (Markup | null)[] {
  const { probes, capacity } = search;
  const load: Axis = { label: `Offered ${searchUnitOf(search)}`, unit: capacityUnit(search) };
  const capacityRule = (axis: Rule['axis']): Rule[] =>
    capacity ? [{ axis, value: capacity, label: 'capacity', color: 'muted' }] : [];
  const against = (measure: Subject): Markup | null => {
    const rules = limitRules(outline ? [outline] : [], measure, 'y');
    const log = needsLog([...probes.map((probe) => measured(probe, measure)), ...rules.map((rule) => rule.value)]);
    return figure(`${titleOf(measure)} against load`, {
      x: load,
      y: { ...axisOf(measure), log },
      series: byOutcome(probes, (probe, number) => [probe.load, measured(probe, measure), `probe ${number}`]),
      rules: [...rules, ...capacityRule('x')],
    });
  };
  const every = Math.ceil(probes.length / 12);
  const order = figure('Probes in order', {
    x: { label: 'Probe', unit: 'number', ticks: probes.map((_, i) => i + 1).filter((number) => number % every === 0) },
    y: load,
    series: byOutcome(probes, (probe, number) => [number, probe.load]),
    rules: capacityRule('y'),
  });
  return [...(outline?.search?.holds ?? []).slice(0, CHECKS_CHARTED).map(against), order];
}

function loadsTable(search: SearchSummary, bytes: number): Fragment {
  const { loads = [] } = search;
  const outcome = ({ holds }: LoadSummary): Markup =>
    holds === null ? badge('warn', 'undecided') : holds ? badge('good', 'holds') : badge('bad', 'does not hold');
  const columns: HtmlColumn<LoadSummary>[] = [
    { title: 'Load', words: true, cell: ({ load }) => formatLoad(load, searchUnitOf(search)) },
    {
      title: 'Verdict',
      words: true,
      cell: (load) => [outcome(load), load.reason && html`<small class="prose">${clip(load.reason, 300)}</small>`],
    },
    { title: 'Probes', cell: ({ probes }) => formatCount(probes) },
    ...figureColumns(loads),
  ];
  return loads.length > 0 && table(loads, columns, { bytes });
}

function probesTable(search: SearchSummary, index: RunIndex, bytes: number): Fragment {
  const { probes } = search;
  const outcomes = {
    held: badge('good', 'held'),
    missed: badge('bad', 'did not hold'),
    undecided: badge('warn', 'undecided'),
  };
  const columns: HtmlColumn<ProbeSummary>[] = [
    {
      title: 'Probe',
      words: true,
      cell: (probe) =>
        index.link(probe, `${probes.indexOf(probe) + 1}: ${formatLoad(probe.load, searchUnitOf(search))}`),
    },
    {
      title: 'By itself',
      words: true,
      cell: (probe) => [
        outcomes[probeOutcome(probe)],
        probe.confirming && badge('plain', 'confirming'),
        pointMarks(probe, false),
      ],
    },
    ...figureColumns(probes),
  ];
  return table(probes, columns, { bytes });
}

export function searchResult(search: SearchSummary, index: RunIndex, currency: string | undefined): Result {
  const { probes, capacity, limit } = search;
  const outline = index.outline(search);
  const holds = outline?.search?.holds.map(({ text }, i) => html`${i > 0 && ' and '}<code>${clip(text, 160)}</code>`);
  return {
    findings: [],
    render: (
      bytes,
    ) => html`<h3>${labelOf(search)}${probes.some((probe) => probe.simulated) && html` ${badge('plain', 'simulated')}`}</h3>
      <p>A search for the most ${searchUnitOf(search)}${holds && html` with ${holds}`}. <b>${clip(searchSentence(search), 800)}</b></p>
      ${Boolean(capacity) && limit === 'server' && html`<p>${clip(capacityHeadline(search, currency), 800)}</p>`}
      ${figures(searchFigures(search, outline))}${loadsTable(search, bytes / 4)}${folded('Each probe', probesTable(search, index, bytes / 4))}`,
  };
}
