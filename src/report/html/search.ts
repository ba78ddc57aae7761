// A search: its answer, one verdict for each load, and then the probes behind those.

import type { Subject } from '../../core/check';
import { formatCount, formatLoad } from '../../core/format';
import { titleOf } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import { capacityUnit, searchUnitOf } from '../../core/search';
import type { LoadSummary, ProbeSummary, SearchSummary } from '../../core/summary';
import { hasSelection } from '../../gates/selection';
import { groupBy } from '../../util/lists';
import { capacityHeadline, loadOf, probeOutcome, whatEndedIt } from '../capacity';
import { SEARCH_SIDES } from '../cause';
import type { Finding } from '../findings';
import { causeBlock } from './cause';
import type { Axis, Color, Dot, Rule, Series } from './chart';
import { errorKinds, someOf } from './errors';
import { figure, figures, needsLog } from './figure';
import { limitRules } from './limits';
import {
  badge,
  clip,
  type Fragment,
  folded,
  type HtmlColumn,
  html,
  type Markup,
  note,
  type Tone,
  table,
} from './markup';
import { engineTable, figureColumns, measured, pointMarks } from './measures';
import type { Result } from './phase';
import { labelOf, type RunIndex } from './run-index';
import { axisOf } from './sweep-charts';
import { findingList } from './verdict';

const CHECKS_CHARTED = 3;

const VERDICTS: { holds: boolean | null; name: string; tone: Tone; color: Color }[] = [
  { holds: true, name: 'holds', tone: 'good', color: 'good' },
  { holds: false, name: 'does not hold', tone: 'bad', color: 'bad' },
  { holds: null, name: 'undecided', tone: 'warn', color: 'muted' },
];

const BY_ITSELF = { met: 'met its checks', missed: 'missed', undecided: 'decides nothing' };

function loadBadge(load: LoadSummary | undefined): Fragment {
  return VERDICTS.filter(({ holds }) => holds === (load?.holds ?? null)).map(({ tone, name }) => badge(tone, name));
}

/** Each dot has the verdict of its load, whatever a single probe did there. */
function byVerdict(dots: [load: LoadSummary | undefined, dot: Dot][]): Series[] {
  return VERDICTS.map(({ holds, name, color }) => ({
    name: `load ${holds === null ? 'is ' : ''}${name}`,
    color,
    mark: 'dots',
    dots: dots.filter(([load]) => (load?.holds ?? null) === holds).map(([, dot]) => dot),
  }));
}

function searchFigures(search: SearchSummary, outline: PointOutline | undefined): (Markup | null)[] {
  const { probes, loads = [], capacity } = search;
  const offered: Axis = { label: `Offered ${searchUnitOf(search)}`, unit: capacityUnit(search) };
  const capacityRule = (axis: Rule['axis']): Rule[] =>
    capacity ? [{ axis, value: capacity, label: 'capacity', color: 'muted' }] : [];
  const against = (measure: Subject): Markup | null => {
    const rules = limitRules(outline ? [outline] : [], measure, 'y');
    const log = needsLog([...probes.map((probe) => measured(probe, measure)), ...rules.map((rule) => rule.value)]);
    const single = probes.flatMap((probe, i): Dot[] =>
      loadOf(search, probe)?.probes === 1 ? [] : [[probe.load, measured(probe, measure), `probe ${i + 1}`]],
    );
    return figure(`${titleOf(measure)} against load`, {
      x: offered,
      y: { ...axisOf(measure), log },
      series: [
        { name: 'one of several probes', color: 'muted', mark: 'cloud', dots: single },
        ...byVerdict(loads.map((load) => [load, [load.load, measured(load, measure)]])),
      ],
      rules: [...rules, ...capacityRule('x')],
    });
  };
  const every = Math.ceil(probes.length / 12);
  const order = figure('Probes in order', {
    x: { label: 'Probe', unit: 'number', ticks: probes.map((_, i) => i + 1).filter((number) => number % every === 0) },
    y: offered,
    series: byVerdict(
      probes.map((probe, i) => [
        loadOf(search, probe),
        [i + 1, probe.load, `this probe ${BY_ITSELF[probeOutcome(probe)]}`],
      ]),
    ),
    rules: capacityRule('y'),
  });
  // A load's figures are of all its requests, so a check on some of them has no chart.
  const charted = (outline?.search?.holds ?? []).filter(({ where }) => !hasSelection(where));
  return [...charted.slice(0, CHECKS_CHARTED).map(against), order];
}

function loadTables(search: SearchSummary, bytes: number): Fragment {
  const { loads = [] } = search;
  const label = ({ load }: LoadSummary): string => formatLoad(load, searchUnitOf(search));
  const named: HtmlColumn<LoadSummary> = { title: 'Load', words: true, cell: label };
  const columns: HtmlColumn<LoadSummary>[] = [
    { ...named, cell: (load) => html`<span>${label(load)}</span> ${loadBadge(load)}` },
    ...figureColumns(loads),
    { title: 'Probes', cell: ({ probes }) => formatCount(probes) },
  ];
  const reasons = loads.flatMap((load) =>
    load.reason ? [{ subject: '', text: `At ${label(load)}: ${load.reason}` }] : [],
  );
  return [
    table(loads, columns, { bytes: bytes / 2 }),
    findingList(reasons, bytes / 4),
    engineTable(loads, named, bytes / 4),
  ];
}

function probesTable(search: SearchSummary, index: RunIndex, bytes: number): Fragment {
  const { probes } = search;
  const columns: HtmlColumn<ProbeSummary>[] = [
    {
      title: 'Probe',
      words: true,
      cell: (probe) =>
        index.link(probe, `${probes.indexOf(probe) + 1}: ${formatLoad(probe.load, searchUnitOf(search))}`),
    },
    { title: 'Its load', words: true, cell: (probe) => loadBadge(loadOf(search, probe)) },
    {
      title: 'By itself',
      words: true,
      cell: (probe) =>
        html`<span>${BY_ITSELF[probeOutcome(probe)]}</span>${probe.confirming && badge('plain', 'confirming')}${pointMarks(probe, false)}`,
    },
    ...figureColumns(probes),
  ];
  return table(probes, columns, { bytes });
}

/** Each kind of error and of warning once, with the loads at which it came. */
function probeFindings(search: SearchSummary): Finding[] {
  const probes = search.probes.toSorted((a, b) => a.load - b.load);
  const nameOf = ({ load }: ProbeSummary): string => formatLoad(load, searchUnitOf(search));
  // The samples that matter are those of the reported load together, and the search warns of these itself.
  const warnings = probes.flatMap((probe) =>
    probe.warnings.filter(({ code }) => code !== 'few_samples').map((warning) => ({ ...warning, probe })),
  );
  return [
    ...errorKinds(probes, nameOf),
    ...groupBy(warnings, ({ code }) => code).map((group) => ({
      text: `At ${nameOf(group[0].probe)}: ${group[0].message}`,
      subject: `${group[0].code} at ${someOf(group.map(({ probe }) => nameOf(probe)))}`,
    })),
  ];
}

export function searchResult(search: SearchSummary, index: RunIndex, currency: string | undefined): Result {
  const { probes, capacity, limit, interval, at_least, loads = [] } = search;
  const outline = index.outline(search);
  const holds = outline?.search?.holds.map(({ text }, i) => html`${i > 0 && ' and '}<code>${clip(text, 160)}</code>`);
  const bounded = !at_least && interval && interval[1] !== null && interval[0] < interval[1];
  const id = `search-${index.anchors.size}`;
  index.anchors.set(search, id);
  return {
    findings: [],
    render(bytes) {
      const findings = findingList(probeFindings(search), bytes / 8);
      return html`<h3 id="${id}">${labelOf(search)}${probes.some((probe) => probe.simulated) && html` ${badge('plain', 'simulated')}`}</h3>
        <p><b>${clip(capacityHeadline(search, currency), 1200)}</b> ${Boolean(capacity) && limit === 'server' && clip(whatEndedIt(search), 800)}</p>
        ${note([holds && html`The search was for the most ${searchUnitOf(search)} with ${holds}. `, Boolean(capacity) && bounded && 'The range in brackets is a 90% interval for the capacity.'])}
        ${causeBlock(search.cause ?? loads.find(({ cause }) => cause)?.cause, SEARCH_SIDES)}
        ${figures(searchFigures(search, outline))}${loadTables(search, bytes / 3)}
        ${findings && html`<h4>Errors and warnings of the probes</h4>${findings}`}
        ${folded('Each probe', probesTable(search, index, bytes / 4))}`;
    },
  };
}
