// The page of `runner compare`.
import type {
  ComparedRun,
  Comparison,
  Difference,
  Direction,
  MetricChange,
  PointComparison,
  SearchComparison,
} from '../../core/comparison';
import { DASH, formatChange, formatCount, formatValue, plural } from '../../core/format';
import { formatCapacity } from '../capacity';
import { formatParam } from '../labels';
import { type Change, changeColumns } from './changes';
import {
  asManyAsFit,
  badge,
  clip,
  type Fragment,
  facts,
  type HtmlColumn,
  html,
  leftOut,
  type Markup,
  note,
  section,
  type Tone,
  table,
} from './markup';
import { labelOf } from './run-index';
import { timeText } from './setting';
import { findingList } from './verdict';

const TONES: Record<Direction, Tone> = { better: 'good', worse: 'bad', unclear: 'plain' };
const POINT_BYTES = 1_200_000;
const TABLE_BYTES = 100_000;

const DIRECTION: HtmlColumn<{ direction: Direction }> = {
  title: 'Reads as',
  words: true,
  cell: ({ direction }) => badge(TONES[direction], direction),
};

function banner({ points, searches, old, current }: Comparison): Markup {
  const changes = [...[...points, ...searches].flatMap(({ metrics }) => metrics), ...searches];
  const count = (direction: Direction): number => changes.filter((change) => change.direction === direction).length;
  const [better, worse] = [count('better'), count('worse')];
  const untested = points.flatMap((point) => point.metrics).filter(({ interval }) => interval === null).length;
  const headlines: [boolean, Tone, string][] = [
    [changes.length === 0, 'warn', 'Nothing to compare'],
    [better > 0 && worse > 0, 'warn', 'Better in some ways, worse in others'],
    [worse > 0, 'bad', 'Worse'],
    [better > 0, 'good', 'Better'],
    [untested === changes.length, 'warn', 'Too little evidence to judge'],
  ];
  const [, tone, headline] = headlines.find(([applies]) => applies) ?? [true, 'plain', 'No clear difference'];
  return html`<div class="verdict ${tone}"><h2>${headline}</h2><p>
    ${
      changes.length === 0
        ? 'The runs have no measured point in common.'
        : `Of ${plural(changes.length, 'figure')}: ${formatCount(better)} better, ${formatCount(worse)} worse, ${formatCount(count('unclear'))} unclear.`
    }
    ${untested > 0 && `There is no interval for ${formatCount(untested)} of them: that takes three valid trials a side.`}
    ${better + worse > 0 && 'Among many figures, a few can differ by chance alone.'}
    ${(old.simulated || current.simulated) && 'A run marked simulated says nothing of a real server.'}</p></div>`;
}

function pointTable(point: PointComparison): Markup {
  const rows = point.metrics.map((metric): MetricChange & Change => ({ ...metric, tone: TONES[metric.direction] }));
  const columns: HtmlColumn<MetricChange & Change>[] = [
    { title: 'Metric', words: true, cell: ({ metric }) => html`<code>${clip(metric, 120)}</code>` },
    { title: 'Old', cell: ({ old, unit }) => formatValue(old, unit) },
    { title: 'New', cell: ({ current, unit }) => formatValue(current, unit) },
    ...changeColumns(rows, '95% interval'),
    DIRECTION,
  ];
  return html`<h3>${labelOf(point)}</h3>
    ${note(`${plural(point.trials[0], 'old trial')} and ${formatCount(point.trials[1])} new${point.paired ? ', compared in pairs that met the same traffic' : ''}.`)}
    ${findingList(point.notes.map((text) => ({ subject: '', text })))}${table(rows, columns)}`;
}

const SEARCH_COLUMNS: HtmlColumn<SearchComparison>[] = [
  { title: 'Search', words: true, cell: labelOf },
  { title: 'Old', cell: ({ old, unit }) => formatCapacity(old, unit) },
  { title: 'New', cell: ({ current, unit }) => formatCapacity(current, unit) },
  { title: 'Change', cell: ({ change }) => formatChange(change, 'ratio', 'number') },
  DIRECTION,
  {
    title: 'At the capacity',
    words: true,
    cell: ({ metrics }) =>
      metrics.map(
        ({ metric, old, current, unit }) =>
          html`<div>${metric}: ${formatValue(old, unit)} → ${formatValue(current, unit)}</div>`,
      ),
  },
];

const valueCell = (value: Difference['old']): Markup =>
  html`<span class="prose">${value === null ? DASH : clip(formatParam(value))}</span>`;

const DIFFERENCE_COLUMNS: HtmlColumn<Difference>[] = [
  { title: 'In', words: true, cell: ({ area }) => area },
  { title: 'Key', words: true, cell: ({ key }) => html`<code>${clip(key, 120)}</code>` },
  { title: 'Old', words: true, cell: ({ old }) => valueCell(old) },
  { title: 'New', words: true, cell: ({ current }) => valueCell(current) },
];

function runText({ name, started_at, git_commit, simulated }: ComparedRun): Markup {
  return html`<span>${clip(name, 160)}, ${timeText(started_at)}${git_commit && `, commit ${git_commit.slice(0, 12)}`}</span>${simulated && badge('plain', 'simulated')}`;
}

export function comparisonContent(comparison: Comparison, title: string): Fragment {
  const { old, current, points, searches, unmatched, differences } = comparison;
  const tables = asManyAsFit(points, POINT_BYTES, pointTable);
  const alone = [
    ...unmatched.old.map((point) => ({ point, run: 'old' })),
    ...unmatched.current.map((point) => ({ point, run: 'new' })),
  ];
  const listing = <Row>(id: string, heading: string, rows: Row[], columns: HtmlColumn<Row>[]): Fragment =>
    rows.length > 0 &&
    section(id, heading, table(rows, columns, { bytes: TABLE_BYTES, source: "the command's text output" }));
  return [
    html`<header><h1>${title}</h1></header>`,
    banner(comparison),
    facts([
      ['Old', runText(old)],
      ['New', runText(current)],
    ]),
    listing('differences', 'What else differed', differences, DIFFERENCE_COLUMNS),
    listing('searches', 'Capacity', searches, SEARCH_COLUMNS),
    points.length > 0 &&
      section('points', 'Points', [
        tables,
        leftOut(tables.length, points.length, 'points', "the command's text output"),
      ]),
    listing('unmatched', 'In one run only', alone, [
      { title: 'Point', words: true, cell: ({ point }) => labelOf(point) },
      { title: 'Run', words: true, cell: ({ run }) => run },
    ]),
  ];
}
