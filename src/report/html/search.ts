import type { Subject } from '../../core/check';
import { titleOf } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import type { ProbeSummary, SearchSummary } from '../../core/summary';
import { formatLoad, searchSentence } from '../findings';
import type { Axis, Dot, Rule, Series } from './chart';
import { figure, figures, needsLog } from './figure';
import { limitRules } from './limits';
import { badge, clip, type HtmlColumn, html, type Markup, table } from './markup';
import { figureColumns, measured, pointMarks } from './measures';
import type { Result } from './phase';
import { labelOf, type RunIndex } from './run-index';
import { axisOf } from './sweep-charts';

const CHECKS_CHARTED = 3;

function byOutcome(probes: ProbeSummary[], dotOf: (probe: ProbeSummary, number: number) => Dot): Series[] {
  const dots = (keep: (probe: ProbeSummary) => boolean): Dot[] =>
    probes.flatMap((probe, i) => (keep(probe) ? [dotOf(probe, i + 1)] : []));
  return [
    { name: 'held', color: 'good', mark: 'dots', dots: dots((probe) => probe.valid && probe.holds) },
    { name: 'did not hold', color: 'bad', mark: 'dots', dots: dots((probe) => probe.valid && !probe.holds) },
    { name: 'invalid', color: 'muted', mark: 'dots', dots: dots((probe) => !probe.valid) },
  ];
}

function searchFigures({ probes, key, capacity }: SearchSummary, outline: PointOutline | undefined): (Markup | null)[] {
  const load: Axis =
    key === 'rate' ? { label: 'Offered requests/s', unit: 'requests/s' } : { label: 'Concurrency', unit: 'requests' };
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

export function searchResult(search: SearchSummary, index: RunIndex): Result {
  const { probes } = search;
  const outline = index.outline(search);
  const columns: HtmlColumn<ProbeSummary>[] = [
    {
      title: 'Probe',
      words: true,
      cell: (probe) => index.link(probe, `${probes.indexOf(probe) + 1}: ${formatLoad(probe.load, search.key)}`),
    },
    {
      title: 'Outcome',
      words: true,
      cell: (probe) => [probe.holds ? badge('good', 'held') : badge('bad', 'did not hold'), pointMarks(probe, false)],
    },
    ...figureColumns(probes),
  ];
  const holds = outline?.search?.holds.map(({ text }, i) => html`${i > 0 && ' and '}<code>${clip(text, 160)}</code>`);
  return {
    findings: [`${labelOf(search)} · ${searchSentence(search)}`],
    render: (
      bytes,
    ) => html`<h3>${labelOf(search)}${probes.some((probe) => probe.simulated) && html` ${badge('plain', 'simulated')}`}</h3>
      <p>A search for the highest ${search.key}${holds && html` with ${holds}`}. <b>${searchSentence(search)}</b></p>
      ${figures(searchFigures(search, outline))}${table(probes, columns, { bytes: bytes / 3 })}`,
  };
}
