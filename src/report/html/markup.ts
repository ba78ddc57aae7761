// The only way that text reaches the page: `html` escapes whatever is not already markup.

import { formatCount } from '../../core/format';
import { printable } from '../../util/printable';
import { rowsOf, type TextColumn } from '../table';

export class Markup {
  constructor(readonly text: string) {}

  get bytes(): number {
    return Buffer.byteLength(this.text);
  }
}

export type Fragment = Markup | string | number | null | undefined | false | Fragment[];

function write(content: Fragment): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(write).join('');
  if (content === null || content === undefined || content === false) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...values: Fragment[]): Markup {
  return new Markup(parts.map((part, i) => part.replace(/\n\s*/g, '\n') + write(values[i])).join(''));
}

/** Users' and servers' text on one line, of a length that a page can hold. */
export function clip(text: string, length = 400): string {
  return printable(text.length > length ? `${text.slice(0, length)}…` : text);
}

/** Renders items in order for as long as they fit in `bytes`. */
export function asManyAsFit<Item>(items: readonly Item[], bytes: number, render: (item: Item) => Markup): Markup[] {
  const kept: Markup[] = [];
  let left = bytes;
  for (const item of items) {
    const markup = render(item);
    left -= markup.bytes;
    if (left < 0) break;
    kept.push(markup);
  }
  return kept;
}

export function note(content: Fragment): Markup {
  return html`<p class="note">${content}</p>`;
}

export function leftOut(shown: number, total: number, what: string, source = 'summary.json'): Fragment {
  return (
    shown < total && note(`Showing ${formatCount(shown)} of ${formatCount(total)} ${what}; ${source} has them all.`)
  );
}

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

export function badge(tone: Tone, text: string): Markup {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function section(id: string, title: string, content: Fragment): Markup {
  return html`<section id="${id}"><h2>${title}</h2>${content}</section>`;
}

export function titled(title: string, content: Fragment): Fragment {
  return content && html`<h3>${title}</h3>${content}`;
}

export function folded(title: Fragment, content: Fragment): Markup {
  return html`<details><summary>${title}</summary>${content}</details>`;
}

export interface HtmlColumn<Row> {
  title: string;
  /** Null leaves a cell empty. A column with nothing but empty cells is dropped. */
  cell(row: Row): Fragment;
  /** Words, set flush left, where the default is a figure. */
  words?: boolean;
}

export interface TableLimit {
  bytes?: number;
  /** The file that has the rows that did not fit. */
  source?: string;
}

/** A heading may wrap between its words. Firefox would also break `tokens/s`. */
function heading(title: string): Fragment {
  return title.split(/(\S*\/\S*)/).map((part) => (part.includes('/') ? html`<span>${part}</span>` : part));
}

/** The first column names the rows, and stays in sight while the others scroll. */
export function table<Row>(rows: readonly Row[], columns: HtmlColumn<Row>[], limit: TableLimit = {}): Fragment {
  if (rows.length === 0) return null;
  const used = columns.filter((column) => rows.some((row) => write(column.cell(row)) !== ''));
  const align = (column: HtmlColumn<Row>): Fragment => column.words && html` class="w"`;
  const cell = (row: Row, column: HtmlColumn<Row>): Markup =>
    column === used[0] ? html`<th scope="row">${column.cell(row)}` : html`<td${align(column)}>${column.cell(row)}`;
  const body = asManyAsFit(rows, limit.bytes ?? 20_000, (row) => html`<tr>${used.map((column) => cell(row, column))}`);
  // For print, where the letters are made small enough for the table to fit. Words take about twice a figure's room.
  const columnWidths = used.length + used.filter(({ words }) => words).length;
  return html`<div class="scroll" tabindex="0"><table style="--columns:${columnWidths}">
    <thead><tr>${used.map((column) => html`<th${align(column)}>${heading(column.title)}`)}<tbody>${body}</table></div>
    ${leftOut(body.length, rows.length, 'rows', limit.source)}`;
}

/** A table that the terminal has too. */
export function textTable(text: TextColumn[], limit?: TableLimit): Fragment {
  const columns = text.map(
    ({ title, key }, at): HtmlColumn<string[]> => ({
      title: title || 'value',
      words: key || title === 'why',
      cell: (row) =>
        title === 'why' && row[at] ? html`<span class="prose">${clip(row[at])}</span>` : clip(row[at] ?? '', 160),
    }),
  );
  return table(rowsOf(text), columns, limit);
}

/** Names and values; a pair without a value is left out. */
export function facts(pairs: [name: string, value: Fragment][], style: 'facts' | 'tiles' | 'inline' = 'facts'): Markup {
  const given = pairs.filter(([, value]) => write(value) !== '');
  return html`<dl class="${style}">${given.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}
