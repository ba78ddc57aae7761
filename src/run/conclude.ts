import type { Manifest, RunView, StoredTrial } from '../core/manifest';
import { viewOf } from '../results/open';
import type { Summariser } from '../results/summary';
import { REPORT_NAMES } from '../store/files';
import { readTrials } from '../store/read';
import type { RunContext } from '../trial/context';
import { RunError } from '../util/errors';
import { printable } from '../util/printable';
import type { Redact } from '../util/secrets';
import { removeReports } from './directory';

const LONGEST_ERROR_LINE = 1000;

/** How a run ended, going by the signal in its context. */
export function endOf(signal: AbortSignal, redact: Redact): Pick<Manifest, 'status' | 'error'> {
  if (!(signal.reason instanceof RunError))
    return { status: signal.aborted ? 'interrupted' : 'completed', error: null };
  const lines = redact(signal.reason.message).split('\n');
  return { status: 'failed', error: lines.map((line) => printable(line).slice(0, LONGEST_ERROR_LINE)).join('\n') };
}

/** Returns the fault, if the disk did not take it. */
export function tryWriting(write: () => void): RunError | undefined {
  try {
    write();
    return undefined;
  } catch (error) {
    if (error instanceof RunError) return error;
    throw error;
  }
}

/** Sums a run up, and writes its last manifest and its reports. A run whose reports do not fit on the disk has failed. */
export async function conclude(
  { manifest, writer, signal, redact }: RunContext,
  summariser: Summariser,
  finished: readonly StoredTrial[],
): Promise<RunView> {
  manifest.setEnd(endOf(signal, redact));
  // A trial that a fault cut short has a start and records on disk, although it never came back as finished.
  const trials = [...finished, ...readTrials(writer.directory).slice(finished.length)];
  const { REPORTS } = await import('../results/reports');
  const sumUp = (): RunView => viewOf(writer.directory, manifest.current, summariser.summary(trials), trials);
  const store = (run: RunView): RunError | undefined =>
    tryWriting(() => {
      // The manifest goes first, so that no report ever says more than it does.
      manifest.save();
      for (const name of REPORT_NAMES) writer.write(name, REPORTS[name](run));
    });
  // Without its records there is nothing to sum up, and nowhere to put a report.
  writer.requireInPlace();
  writer.freeReserve();
  const run = sumUp();
  const fault = store(run);
  if (!fault || manifest.current.status !== 'completed') return run;
  removeReports(writer);
  manifest.setEnd({ status: 'failed', error: fault.message });
  const failed = sumUp();
  store(failed);
  return failed;
}
