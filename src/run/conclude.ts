import type { Manifest, RunView } from '../core/manifest';
import { REPORT_NAMES } from '../store/files';
import type { RunWriter } from '../store/run-writer';
import { RunError } from '../util/errors';
import { printable } from '../util/printable';
import type { Redact } from '../util/secrets';

const LONGEST_ERROR_LINE = 1000;

/** Puts into the manifest how the run ended. The signal is a run's, as in its context. */
export function noteEnd(manifest: Manifest, signal: AbortSignal, redact: Redact): void {
  const fault = signal.reason instanceof RunError ? signal.reason : undefined;
  const lines = fault && redact(fault.message).split('\n');
  manifest.status = fault ? 'failed' : signal.aborted ? 'interrupted' : 'completed';
  manifest.error = lines?.map((line) => printable(line).slice(0, LONGEST_ERROR_LINE)).join('\n') ?? null;
  manifest.ended_at = new Date().toISOString();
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

export function removeReports(writer: RunWriter): void {
  for (const name of REPORT_NAMES) writer.remove(name);
}

/** The manifest goes first, so that no report ever says more than it does. A run whose reports do not fit has failed. */
export async function conclude(writer: RunWriter, manifest: Manifest, view: () => RunView): Promise<RunView> {
  const { REPORTS } = await import('../results/reports');
  const store = (run: RunView) => (): void => {
    writer.writeManifest(manifest);
    for (const name of REPORT_NAMES) writer.write(name, REPORTS[name](run));
  };
  // Without its records there is nothing to sum up, and nowhere to put a report.
  writer.requireInPlace();
  writer.freeReserve();
  const run = view();
  const fault = tryWriting(store(run));
  if (!fault || manifest.status !== 'completed') return run;
  removeReports(writer);
  Object.assign(manifest, { status: 'failed', error: fault.message });
  const failed = view();
  tryWriting(store(failed));
  return failed;
}
