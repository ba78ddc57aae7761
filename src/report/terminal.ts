// Lays out text and tables for a terminal of a given width.
import { Chalk, type ChalkInstance } from 'chalk';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import type { CheckVerdict, Verdict } from '../core/summary';
import { groupBy } from '../util/lists';
import { rowsOf, type TextColumn } from './table';

export interface TerminalOptions {
  color: boolean;
  width: number;
}

export const INDENT = '  ';
const GAP = 2;
const MIN_WIDTH = 20;
const MAX_RULE = 120;

const VERDICT_COLORS = {
  pass: 'green',
  fail: 'red',
  no_data: 'red',
  error: 'red',
  inconclusive: 'yellow',
  interrupted: 'yellow',
} as const satisfies Record<Verdict | CheckVerdict, string>;

/** The marks, rules and bars drawn here, each one column wide. */
const OWN_SYMBOLS = /[·–…→×─━┄▁-█✓✗○▸]/g;

/** The library measures ASCII many times faster than other text, and the live display measures a lot. */
export function widthOf(text: string): number {
  return stringWidth(text.replace(OWN_SYMBOLS, '.'));
}

export function pad(text: string, width: number, align: 'left' | 'right' = 'left'): string {
  const spaces = ' '.repeat(Math.max(0, width - widthOf(text)));
  return align === 'left' ? text + spaces : spaces + text;
}

function wrap(text: string, width: number): string[] {
  return widthOf(text) <= width ? [text] : wrapAnsi(text, Math.max(1, width), { hard: true }).split('\n');
}

/** Columns under one heading. */
interface Band {
  heading: string;
  columns: (TextColumn & { width: number })[];
  width: number;
}

function bandOf(columns: TextColumn[], maxColumnWidth = Number.POSITIVE_INFINITY): Band {
  const heading = columns[0]?.group?.slice(0, maxColumnWidth) ?? '';
  const sized = columns.map((column) => {
    const widest = column.cells.reduce((most, cell) => Math.max(most, widthOf(cell)), widthOf(column.title));
    return { ...column, width: Math.min(widest, maxColumnWidth) };
  });
  const width = sized.reduce((sum, column) => sum + column.width + GAP, -GAP);
  if (sized[0]) sized[0].width += Math.max(0, heading.length - width);
  return { heading, columns: sized, width: Math.max(width, heading.length) };
}

/** Fills each part with as many bands as fit. A band too wide for any part is taken column by column. */
function splitToFit(bands: Band[], room: number): Band[][] {
  const parts: Band[][] = [];
  let left = 0;
  for (const band of bands.flatMap((b) => (b.width > room ? b.columns.map((column) => bandOf([column], room)) : b))) {
    if (band.width > left) {
      parts.push([]);
      left = room;
    }
    parts.at(-1)?.push(band);
    left -= band.width + GAP;
  }
  return parts;
}

export class Terminal {
  readonly paint: ChalkInstance;
  readonly width: number;

  constructor({ color, width }: TerminalOptions) {
    this.paint = new Chalk({ level: color ? 1 : 0 });
    this.width = Math.max(MIN_WIDTH, width);
  }

  /** Paints text in the colour of a verdict. */
  judged(verdict: Verdict | CheckVerdict, text: string): string {
    return this.paint[VERDICT_COLORS[verdict]](text);
  }

  /** Wraps `text` to the right of `lead`. */
  paragraph(lead: string, text: string): string[] {
    const margin = widthOf(lead);
    return wrap(text, this.width - margin).map((line, index) => (index === 0 ? lead : ' '.repeat(margin)) + line);
  }

  heading(title: string, note = ''): string[] {
    const text = [this.paint.bold(title), this.paint.dim(note)].filter(Boolean).join('  ');
    const rest = Math.min(this.width, MAX_RULE) - widthOf(text) - 1;
    return rest > 0 ? [`${text} ${this.paint.dim('─'.repeat(rest))}`] : this.paragraph('', text);
  }

  /** A table that is too wide comes in several parts, each with the key columns. No cell is cut. */
  tableParts(columns: TextColumn[]): string[][] {
    const room = this.width - INDENT.length;
    const keyColumns = columns.filter((column) => column.key);
    let keys = bandOf(keyColumns);
    for (let cap = room; keys.width > room * 0.55 && cap > 1; cap = Math.floor(cap * 0.8)) {
      keys = bandOf(keyColumns, cap);
    }
    const bands = groupBy(
      columns.filter((column) => !column.key),
      (column) => column.group ?? column,
    ).map((group) => bandOf(group));
    return splitToFit(bands, Math.max(1, room - keys.width - GAP)).map((part) =>
      this.tableLines(keyColumns.length > 0 ? [keys, ...part] : part),
    );
  }

  table(columns: TextColumn[]): string[] {
    return joinBlocks(this.tableParts(columns));
  }

  private tableLines(bands: Band[]): string[] {
    const columns = bands.flatMap((band) => band.columns);
    const line = (cells: string[]): string => (INDENT + cells.join(' '.repeat(GAP))).trimEnd();
    const row = (cells: string[]): string[] => {
      const wrapped = columns.map((column, index) => wrap(cells[index] ?? '', column.width));
      return Array.from({ length: Math.max(...wrapped.map((lines) => lines.length)) }, (_, at) =>
        line(columns.map(({ width, key }, index) => pad(wrapped[index]?.[at] ?? '', width, key ? 'left' : 'right'))),
      );
    };
    const headings = bands.map(({ heading, width }) =>
      heading && width > heading.length + 1 ? `${heading} `.padEnd(width, '─') : heading.padStart(width),
    );
    const head = [line(headings), ...row(columns.map((column) => column.title))].filter(Boolean);
    return [...head.map((text) => this.paint.dim(text)), ...rowsOf(columns).flatMap(row)];
  }
}

/** Sets a blank line between the blocks that have any lines. */
export function joinBlocks(blocks: string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ['', ...block]));
}
