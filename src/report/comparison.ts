// What `runner compare` prints.
import type {
  ComparedRun,
  Comparison,
  Difference,
  Direction,
  MetricChange,
  PointComparison,
  SearchComparison,
} from '../core/comparison';
import { DASH, formatChange, formatValue } from '../core/format';
import type { Json } from '../core/record';
import { printable } from '../util/printable';
import { formatCapacity } from './capacity';
import { formatParam, pointLabel } from './labels';
import { type TextColumn, tabulate } from './table';
import { INDENT, joinBlocks, Terminal, type TerminalOptions } from './terminal';

const MAX_DIFFERENCES = 40;
const MAX_VALUE_LENGTH = 120;

export function renderComparison(comparison: Comparison, options: TerminalOptions): string {
  const terminal = new Terminal(options);
  const lines = joinBlocks([
    [...runLines(terminal, 'Old', comparison.old), ...runLines(terminal, 'New', comparison.current)],
    ...comparison.points.map((point) => pointSection(terminal, point)),
    ...comparison.searches.map((search) => searchSection(terminal, search)),
    unmatchedSection(terminal, comparison),
    differenceSection(terminal, comparison.differences),
    terminal.paragraph('', conclusion(comparison)),
  ]);
  return `${lines.join('\n')}\n`;
}

function runLines(terminal: Terminal, side: string, run: ComparedRun): string[] {
  const facts = [run.name, run.started_at, run.git_commit?.slice(0, 10), run.simulated && 'simulated'];
  return terminal.paragraph(`${terminal.paint.bold(side)}  `, printable(facts.filter(Boolean).join(' · ')));
}

function directionWord(terminal: Terminal, direction: Direction): string {
  return direction === 'unclear' ? '' : terminal.judged(direction === 'better' ? 'pass' : 'fail', direction);
}

function changeTable(terminal: Terminal, metrics: MetricChange[]): TextColumn[] {
  const interval = ({ interval, scale, unit }: MetricChange): string =>
    interval?.map((end) => formatChange(end, scale, unit)).join(' to ') ?? DASH;
  return tabulate(metrics, [
    { title: '', key: true, cell: ({ metric }) => printable(metric) },
    { title: 'old', cell: ({ old, unit }) => formatValue(old, unit) },
    { title: 'new', cell: ({ current, unit }) => formatValue(current, unit) },
    { title: 'change', cell: ({ change, scale, unit }) => formatChange(change, scale, unit) },
    { title: '95% interval', cell: interval },
    { title: '', cell: ({ direction }) => directionWord(terminal, direction) },
  ]);
}

function pointSection(terminal: Terminal, point: PointComparison): string[] {
  return [
    ...terminal.heading(
      pointLabel(point),
      `${point.trials.join(' and ')} trials, ${point.paired ? 'paired' : 'not paired'}`,
    ),
    ...terminal.table(changeTable(terminal, point.metrics)),
    ...point.notes.flatMap((note) => terminal.paragraph(`${INDENT}${terminal.paint.yellow('!')} `, printable(note))),
  ];
}

function searchSection(terminal: Terminal, search: SearchComparison): string[] {
  const [old, current] = [search.old, search.current].map((outcome) => formatCapacity(outcome, search.unit));
  const change = search.change === null ? '' : ` (${formatChange(search.change, 'ratio', 'number')})`;
  const direction = directionWord(terminal, search.direction) || 'no clear difference';
  return [
    ...terminal.heading(pointLabel(search)),
    ...terminal.paragraph(INDENT, `Capacity: ${old} → ${current}${change}, ${direction}`),
    ...(search.metrics.length > 0 ? terminal.table(changeTable(terminal, search.metrics)) : []),
  ];
}

function unmatchedSection(terminal: Terminal, { unmatched }: Comparison): string[] {
  const lines = Object.entries({ old: unmatched.old, new: unmatched.current })
    .filter(([, points]) => points.length > 0)
    .flatMap(([side, points]) => terminal.paragraph(`${INDENT}Only in ${side}: `, points.map(pointLabel).join(', ')));
  return lines.length > 0 ? [...terminal.heading('Not compared'), ...lines] : [];
}

function differenceSection(terminal: Terminal, differences: Difference[]): string[] {
  const value = (json: Json): string => {
    const text = json === null ? DASH : formatParam(json);
    return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text;
  };
  const lines = differences
    .slice(0, MAX_DIFFERENCES)
    .flatMap(({ area, key, old, current }) =>
      terminal.paragraph(
        INDENT + terminal.paint.dim(area.padEnd(9)),
        `${printable(key)}: ${value(old)} → ${value(current)}`,
      ),
    );
  if (differences.length > MAX_DIFFERENCES) lines.push(`${INDENT}and ${differences.length - MAX_DIFFERENCES} more`);
  return [...terminal.heading('What else differed'), ...(lines.length > 0 ? lines : [`${INDENT}Nothing on record.`])];
}

function conclusion({ points, searches }: Comparison): string {
  const metrics = points.flatMap((point) => point.metrics);
  const changes = [...metrics, ...searches, ...searches.flatMap((search) => search.metrics)];
  if (changes.length === 0) return 'The runs have no point in common.';
  const count = (wanted: Direction): number => changes.filter(({ direction }) => direction === wanted).length;
  const untested = metrics.filter(({ interval }) => interval === null).length;
  const tally = `${count('worse')} worse, ${count('better')} better, ${count('unclear') - untested} with no clear change`;
  return untested > 0 ? `${tally}, and ${untested} without an interval to judge by.` : `${tally}.`;
}
