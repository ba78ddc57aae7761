import { writeFileSync } from 'node:fs';
import type { Summary } from '../core/summary';
import type { TerminalOptions } from '../report/terminal';
import { jsonText } from '../store/files';
import { InputError, messageOf } from '../util/errors';

export function terminalOptions({ isTTY, columns } = process.stdout): TerminalOptions {
  return {
    color: isTTY === true && !process.env.NO_COLOR && process.env.TERM !== 'dumb',
    width: isTTY && columns ? columns : 120,
  };
}

export function print(text: string): void {
  // Node takes a write that a full disk has cut short for a success. The newline goes apart, and fails in its place.
  process.stdout.write(text.replace(/\n$/, ''));
  process.stdout.write('\n');
}

/** Writes a file that the command line names. */
export function save(file: string, text: string, flag: 'w' | 'wx' = 'w'): void {
  try {
    writeFileSync(file, text, { flag });
  } catch (error) {
    throw new InputError({ file, message: `cannot be written: ${messageOf(error)}` });
  }
}

export async function printSummary(summary: Summary, json: boolean | undefined): Promise<void> {
  if (json) return print(jsonText(summary));
  const { renderText } = await import('../report/text');
  print(renderText(summary, terminalOptions()));
}
