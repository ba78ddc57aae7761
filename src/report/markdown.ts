// `summary.md`: the run as a comment on a pull request.

import type { Cause } from '../core/cause';
import { formatCount } from '../core/format';
import type { CheckVerdict, Summary, Verdict } from '../core/summary';
import { groupBy } from '../util/lists';
import { printable } from '../util/printable';
import { loadTable, probeTable, searchSentence } from './capacity';
import { causeName, causeNotes, causeTitle, SEARCH_SIDES, timeTable } from './cause';
import { breakdownTables, headlineTable, pointsNote, serverTable } from './figures';
import {
  type CheckLine,
  checkLines,
  errorFindings,
  type Finding,
  passedWithNoCapacity,
  SIMULATED,
  verdictReason,
  warningFindings,
} from './findings';
import { headlines } from './headlines';
import { pointLabel } from './labels';
import { rankingTable } from './ranking';
import { abridge, rowsOf, type TextColumn, tabulate } from './table';

/** GitHub refuses a comment of over 65,536 characters. */
const MAX_LENGTH = 60_000;
const MAX_TEXT = 600;
const MAX_ROWS = 40;
const MAX_LISTED = 10;

const ICONS: Record<Verdict | CheckVerdict, string> = {
  pass: '✅',
  fail: '❌',
  no_data: '❌',
  error: '❌',
  inconclusive: '⚠️',
  interrupted: '⚠️',
};

export function renderMarkdown(summary: Summary): string {
  const checks = checkLines(summary.assertions);
  const { verdict, currency, rankings = [] } = summary;
  const icon = ICONS[passedWithNoCapacity(summary) ? 'inconclusive' : verdict];
  const blocks = [
    `## ${icon} ${literal(summary.name)}: ${verdict}`,
    ...headlines(summary).map(paragraph),
    `**Verdict:** ${literal(verdictReason(summary))}`,
    summary.simulated ? `> ${SIMULATED}` : '',
    checkTable(checks),
    list('Why', checks.filter((check) => check.verdict !== 'pass').map(explanationOf)),
    ...causeSections(summary, checks),
    list('Warnings', warningFindings(summary)),
    list('Errors', errorFindings(summary)),
    ...rankings.map(
      (ranking) => `### Ranking of ${literal(ranking.phase)}\n\n${table(rankingTable(ranking, currency))}`,
    ),
    ...summary.searches.flatMap((search) => [
      `### ${literal(pointLabel(search))}\n\n${literal(searchSentence(search))}`,
      search.cause ? causeBlock(search.cause, SEARCH_SIDES) : '',
      folded('Loads and probes', [loadTable(search), probeTable(search)]),
    ]),
    ...groupBy(summary.points, (point) => point.phase).flatMap((points) => [
      `### ${literal([points[0].phase, pointsNote(points)].filter(Boolean).join(' · '))}\n\n${table(headlineTable(points, currency))}`,
      folded('Engine and background load', [serverTable(points)]),
      folded('In parts', breakdownTables(points)),
    ]),
  ];
  return `${withinLimit(blocks.filter(Boolean)).join('\n\n')}\n`;
}

/** Text that renders as itself: no markup, link, emoji, mention or reference to an issue. */
function literal(text: string): string {
  const line = printable(text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text);
  return line
    .replace(/[\\`*[\]<>|~&$#]|(?<![a-z\d])_|_(?![a-z\d])|(?<=www)\./gi, '\\$&')
    .replace(/[@#]|:(?=[a-z+/-]|\d+:)/gi, '$&\u2060');
}

/** A name from the plan can open a paragraph, where some characters would start a list or a rule. */
function paragraph(text: string): string {
  return literal(text)
    .trim()
    .replace(/^[-+=]|(?<=^\d+)[.)]/, '\\$&');
}

function withinLimit(blocks: string[]): string[] {
  let length = 0;
  const kept = blocks.filter((block) => {
    const fits = length + block.length + 2 <= MAX_LENGTH;
    if (fits) length += block.length + 2;
    return fits;
  });
  return kept.length < blocks.length ? [...kept, '_Some of the results did not fit here. See `report.html`._'] : kept;
}

function leftOut(count: number): string {
  return count > 0 ? `\n\n_${formatCount(count)} more in \`summary.json\`._` : '';
}

function table(whole: TextColumn[]): string {
  const { columns, omitted } = abridge(whole, MAX_ROWS);
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const lines = [
    line(columns.map(({ group, title }) => literal(group && group !== 'requests' ? `${group} ${title}` : title))),
    line(columns.map(({ key }) => (key ? ':--' : '--:'))),
    ...rowsOf(columns).map((cells) => line(cells.map(literal))),
  ];
  return lines.join('\n') + leftOut(omitted);
}

function folded(title: string, tables: TextColumn[][]): string {
  const body = tables.filter((columns) => columns.length > 0).map(table);
  return body.length > 0 ? [`<details><summary>${title}</summary>`, ...body, '</details>'].join('\n\n') : '';
}

function list(title: string, findings: Finding[]): string {
  const items = findings
    .slice(0, MAX_LISTED)
    .map(({ subject, text }) => `- **${literal(subject).trim()}**: ${literal(text)}`);
  return items.length > 0 ? `### ${title}\n\n${items.join('\n')}${leftOut(findings.length - MAX_LISTED)}` : '';
}

function explanationOf({ name, subject, value, detail }: CheckLine): Finding {
  return { subject: `${name} in ${subject}`, text: detail || value };
}

function causeBlock(cause: Cause, sides?: readonly [string, string]): string {
  const times = timeTable(cause, sides);
  return [
    `**${causeTitle(cause)}** ${cause.evidence.map(literal).join(' ')}`,
    ...(times.length > 0 ? [table(times)] : []),
    ...causeNotes(cause).map(paragraph),
  ].join('\n\n');
}

/** Each cause once, under the checks that have it. A search's own stands with the search. */
function causeSections({ searches }: Summary, checks: CheckLine[]): string[] {
  const ofSearches = new Set(searches.map(({ cause }) => JSON.stringify(cause)));
  const explained = checks.filter(({ cause }) => cause && !ofSearches.has(JSON.stringify(cause)));
  return groupBy(explained, ({ cause }) => JSON.stringify(cause))
    .slice(0, MAX_LISTED)
    .map((group) => {
      const names = group.map(({ name }) => name).join(', ');
      return `#### ${literal(`${names} in ${group[0].subject}`)}\n\n${causeBlock(group[0].cause as Cause)}`;
    });
}

function checkTable(checks: CheckLine[]): string {
  if (checks.length === 0) return '';
  const columns = tabulate(checks.slice(0, MAX_ROWS), [
    { title: 'Result', key: true, cell: ({ verdict }) => `${ICONS[verdict]} ${verdict}` },
    { title: 'Check', key: true, cell: ({ name }) => name },
    { title: 'Where', key: true, cell: ({ subject }) => subject },
    { title: 'Value', cell: ({ value }) => value },
    { title: 'Cause', key: true, cell: ({ cause }) => (cause ? causeName(cause) : '') },
  ]);
  return table(columns) + leftOut(checks.length - MAX_ROWS);
}
