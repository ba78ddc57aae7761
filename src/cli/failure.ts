import { InputError, messageOf } from '../core/errors';
import { printable } from '../core/printable';
import { EXIT } from './exit';

export function complain(text: string): void {
  process.stderr.write(`${text.split('\n').map(printable).join('\n')}\n`);
}

/** Prints what went wrong, and returns the exit code for it. */
export function reportFailure(error: unknown): number {
  complain(process.env.RUNNER_DEBUG && error instanceof Error ? String(error.stack) : messageOf(error));
  return error instanceof InputError ? EXIT.usage : EXIT.error;
}
