import { LIMITS } from '../../core/limits';
import type { Json } from '../../core/record';
import type { RowProblems } from '../problems';

export const TOO_LARGE = `this row is over the limit of ${LIMITS.rowCharacters.toLocaleString('en')} characters`;
export const TOO_DEEP = `this row is nested deeper than the limit of ${LIMITS.rowDepth} levels`;

/** A row's column names. Rows with the same names share one object. */
export interface Header {
  names: string[];
  /** Only a table has these. */
  table?: { line: number; delimiter: string };
}

export interface RowSink {
  problems: RowProblems;
  row(header: Header, values: Json[], line: number): void;
  /** Counts a line that holds no request. */
  skip(reason: string): void;
}

/** Turns a file's text into rows, and knows nothing of what they mean. */
export interface Container {
  write(text: string): void;
  end(): void;
}

/** Passes JSON values on as rows. A bare string is a prompt. */
export function jsonRows(sink: RowSink): (value: Json, line: number) => void {
  let header: Header = { names: [] };
  return (value, line) => {
    const row = typeof value === 'string' ? { prompt: value } : value;
    if (row === null || typeof row !== 'object' || Array.isArray(row)) {
      sink.problems.add(line, 'a row must be an object or a string', JSON.stringify(row));
      return;
    }
    const names = Object.keys(row);
    if (names.length !== header.names.length || names.some((name, i) => name !== header.names[i])) header = { names };
    sink.row(header, Object.values(row), line);
  };
}
