// Tables of plain text, which the terminal and Markdown each lay out in their own way.
import { DASH } from '../core/format';

export interface TextColumn {
  title: string;
  /** Neighbours with the same group share a heading, and stay together when a table is split. */
  group?: string;
  /** Names the row, so it is set to the left and repeated in every part of a split table. */
  key?: boolean;
  cells: string[];
}

export interface TableField<Row> extends Omit<TextColumn, 'cells'> {
  cell(row: Row): string;
}

/** Leaves out each group, or column without a group, in which nothing was measured. */
export function tabulate<Row>(rows: Row[], fields: TableField<Row>[]): TextColumn[] {
  const columns = fields.map(({ cell, ...heading }) => ({ ...heading, cells: rows.map(cell) }));
  const saysSomething = (column: TextColumn): boolean => column.cells.some((cell) => cell !== DASH && cell !== '');
  const measured = new Set(columns.filter(saysSomething).map((column) => column.group ?? column));
  return columns.filter((column) => measured.has(column.group ?? column));
}

export function rowsOf(columns: TextColumn[]): string[][] {
  return (columns[0]?.cells ?? []).map((_, row) => columns.map((column) => column.cells[row] ?? ''));
}

/** Keeps the first and last rows of a long table, with a row of dots between them. */
export function abridge(columns: TextColumn[], maxRows: number): { columns: TextColumn[]; omitted: number } {
  const omitted = Math.max(0, (columns[0]?.cells.length ?? 0) - maxRows);
  if (omitted === 0) return { columns, omitted };
  const head = Math.ceil(maxRows / 2);
  const cut = (column: TextColumn): TextColumn => ({
    ...column,
    cells: column.cells.toSpliced(head, omitted, column.key ? '…' : ''),
  });
  return { columns: columns.map(cut), omitted };
}
