import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError, messageOf } from '../core/errors';
import type { RunView } from '../core/manifest';
import { compareRuns } from '../gates/compare';
import { renderComparison } from '../report/comparison';
import { renderComparisonHtml } from '../report/html/page';
import { sglangResults } from '../report/sglang';
import { vllmResults } from '../report/vllm';
import { readRun, readSummary } from '../results/open';
import { REPORTS } from '../results/reports';
import { jsonText, replaceFile } from '../store/files';
import { holderOf } from '../store/lock';
import { readManifest } from '../store/read';
import { EXIT } from './exit';
import { print, printSummary, terminalOptions } from './output';

const FORMATS = { vllm: vllmResults, sglang: sglangResults };

function rewrite(directory: string, run: RunView): void {
  // A live run writes its own reports when it ends.
  if (holderOf(directory)) return;
  for (const [name, render] of Object.entries(REPORTS)) {
    const content = render(run);
    try {
      replaceFile(join(directory, name), content);
    } catch (error) {
      return void process.stderr.write(`The reports in ${directory} were not rewritten: ${messageOf(error)}\n`);
    }
  }
}

/** Exits 0 whatever the run's verdict was: the report has been made. */
export async function reportCommand(
  directory: string,
  flags: { json?: boolean; format?: keyof typeof FORMATS },
): Promise<number> {
  const run = readRun(directory);
  if (flags.format) {
    for (const result of FORMATS[flags.format](run)) print(JSON.stringify(result));
  } else {
    rewrite(directory, run);
    await printSummary(run.summary, flags.json);
  }
  return EXIT.pass;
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
  if (flags.html !== undefined) {
    const page = renderComparisonHtml(comparison);
    try {
      writeFileSync(flags.html, page);
    } catch (error) {
      throw new InputError({ file: flags.html, message: `cannot be written: ${messageOf(error)}` });
    }
  }
  print(flags.json ? jsonText(comparison) : renderComparison(comparison, terminalOptions()));
  return EXIT.pass;
}
