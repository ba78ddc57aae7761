import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { RunView } from '../core/manifest';
import { compareRuns } from '../gates/compare';
import { renderComparison } from '../report/comparison';
import { renderComparisonHtml } from '../report/html/page';
import { sglangResults } from '../report/sglang';
import { vllmResults } from '../report/vllm';
import { readRun, readSummary } from '../results/open';
import { rewriteReports } from '../results/reports';
import { jsonText } from '../store/files';
import { holderOf } from '../store/lock';
import { readManifest } from '../store/read';
import { RunError } from '../util/errors';
import { EXIT } from './exit';
import { complain } from './failure';
import { pointToFailures, print, printSummary, save, terminalOptions } from './output';

const FORMATS = { vllm: vllmResults, sglang: sglangResults };

const READ_ONLY = ['EACCES', 'EPERM', 'EROFS'];

/** Returns the exit code. A directory that is read-only can still be reported on, but a full disk is an error. */
function rewrite(directory: string, run: RunView): number {
  try {
    rewriteReports(directory, run);
    return EXIT.pass;
  } catch (error) {
    if (!(error instanceof RunError)) throw error;
    complain(error.message);
    return READ_ONLY.includes(String((error.cause as NodeJS.ErrnoException).code)) ? EXIT.pass : EXIT.error;
  }
}

/** Exits 0 whatever the run's verdict was: the report has been made. */
export async function reportCommand(
  directory: string,
  flags: { json?: boolean; format?: keyof typeof FORMATS },
): Promise<number> {
  // A live run writes its own reports. Asked first, or one that ends meanwhile would lose them to older ones.
  const live = holderOf(directory) !== undefined;
  const run = readRun(directory);
  if (flags.format) {
    for (const result of FORMATS[flags.format](run)) print(JSON.stringify(result));
    return EXIT.pass;
  }
  const exitCode = live ? EXIT.pass : rewrite(directory, run);
  await printSummary(run.summary, flags.json);
  if (!flags.json) pointToFailures(directory, run.summary, false);
  return exitCode;
}

export function compareCommand(old: string, current: string, flags: { json?: boolean; html?: string }): number {
  const [oldPlan, currentPlan] = [old, current].map((path) =>
    existsSync(join(path, 'manifest.json')) ? readManifest(path).plan : undefined,
  );
  const comparison = compareRuns(
    readSummary(old),
    readSummary(current),
    oldPlan && currentPlan ? { old: oldPlan, current: currentPlan } : undefined,
  );
  if (flags.html !== undefined) save(flags.html, renderComparisonHtml(comparison));
  print(flags.json ? jsonText(comparison) : renderComparison(comparison, terminalOptions()));
  return EXIT.pass;
}
