import { failedLines } from '../inspect/failed';
import { findRequest } from '../inspect/find';
import { requestLines } from '../inspect/request';
import { slowestLines } from '../inspect/slowest';
import { StoredRun } from '../inspect/stored-run';
import { Terminal } from '../report/terminal';
import { InputError } from '../util/errors';
import { EXIT } from './exit';
import { print, terminalOptions } from './output';

/** Exits 0 whatever the run's verdict was, and writes nothing, so it can look into a live run. */
export function showCommand(
  directory: string,
  reference: string | undefined,
  { failed, slowest }: { failed?: true; slowest?: string | true },
): number {
  const run = new StoredRun(directory);
  if ([reference, failed, slowest].filter((given) => given !== undefined).length !== 1)
    throw new InputError({
      message: "say what to show, with one of --failed, --slowest [METRIC] and a request's reference",
    });
  const terminal = new Terminal(terminalOptions());
  const lines =
    reference !== undefined
      ? requestLines(run, findRequest(run, reference), terminal)
      : failed
        ? failedLines(run, terminal)
        : slowestLines(run, typeof slowest === 'string' ? slowest : 'e2e', terminal);
  print(lines.join('\n'));
  return EXIT.pass;
}
