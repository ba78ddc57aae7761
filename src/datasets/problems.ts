import { InputError, type Problem } from '../util/errors';
import { printable } from '../util/printable';

const MAX_PROBLEMS = 5;

/** Something wrong with the row in hand. Whoever catches it knows the file and line. */
export class RowError extends Error {}

/** A value from the file, short enough for a message. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? 'nothing';
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
}

/** Gathers a file's first few problems, so that one run of `validate` shows several. */
export class RowProblems {
  private readonly found: Problem[] = [];

  constructor(readonly file: string) {}

  add(line: number | undefined, message: string, excerpt?: string): void {
    this.found.push({
      file: this.file,
      line,
      message: printable(message),
      excerpt: excerpt && printable(excerpt.slice(0, 200)),
    });
    if (this.found.length >= MAX_PROBLEMS) this.throwAny();
  }

  /** For a problem that reading cannot get past. */
  stop(line: number | undefined, message: string, excerpt?: string): never {
    this.add(line, message, excerpt);
    throw new InputError(this.found);
  }

  throwAny(): void {
    if (this.found.length > 0) throw new InputError(this.found);
  }
}
