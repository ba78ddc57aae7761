import { InputError, messageOf } from '../util/errors';
import { printable } from '../util/printable';
import { EXIT } from './exit';

export function complain(text: string): void {
  process.stderr.write(`${text.split('\n').map(printable).join('\n')}\n`);
}

/**
 * Output that is lost makes the command an error, but does not stop a run. A reader that has gone, as in
 * `runner plan.yaml | head` or when a terminal is closed, wanted no more of it.
 */
export function watchOutput(): void {
  let lost = false;
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (lost || process.stdout.isTTY || error.code === 'EPIPE' || error.code === 'ECONNRESET') return;
    lost = true;
    complain(
      `The output could not be written: ${error.message}.\nSend it elsewhere. \`runner report DIR\` prints a run's summary again.`,
    );
  });
  process.on('exit', (code) => {
    const verdicts: number[] = [EXIT.pass, EXIT.fail, EXIT.inconclusive];
    if (lost && verdicts.includes(code)) process.exitCode = EXIT.error;
  });
}

/** Prints what went wrong, and returns the exit code for it. */
export function reportFailure(error: unknown): number {
  complain(process.env.RUNNER_DEBUG && error instanceof Error ? String(error.stack) : messageOf(error));
  return error instanceof InputError ? EXIT.usage : EXIT.error;
}
