import { appendFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { printable } from '../core/printable';
import type { Display, RunEvent } from '../core/progress';
import type { PlanOptions } from '../plan/parse';
import { loadPlan } from '../run/prepare';
import { resumeRun } from '../run/resume';
import { type Run, type RunOptions, startRun } from '../run/start';
import { openDisplay } from '../ui/display';
import { EXIT } from './exit';
import { print, printSummary } from './output';

export interface RunFlags extends PlanOptions {
  set?: string[];
  out?: string;
  workers?: number;
  json?: boolean;
  shard?: string;
}

type Watched = Pick<RunOptions, 'signal' | 'onEvent'>;

/** The first signal stops the run in good order. The second exits at once, and the files are still readable. */
function onSignals(stop: () => void): { exitCode: number } {
  const state = { exitCode: EXIT.interrupted as number };
  let firstAt: number | undefined;
  for (const [name, code] of [
    ['SIGINT', EXIT.interrupted],
    ['SIGTERM', EXIT.terminated],
    ['SIGHUP', EXIT.terminated],
  ] as const) {
    process.on(name, () => {
      // npm passes on a Ctrl-C that the terminal has already sent us.
      if (firstAt !== undefined && performance.now() - firstAt > 20) process.exit(state.exitCode);
      if (firstAt === undefined) state.exitCode = code;
      firstAt ??= performance.now();
      stop();
    });
  }
  return state;
}

async function watch(flags: RunFlags, start: (watched: Watched) => Promise<Run>): Promise<number> {
  const interrupt = new AbortController();
  let started = false;
  const signals = onSignals(() => (started ? interrupt.abort() : process.exit(signals.exitCode)));
  const display: Display = await openDisplay(flags.json ? process.stderr : process.stdout);
  const onEvent = (event: RunEvent): void => {
    started = true;
    display.show(event);
  };
  const { summary, directory } = await start({ signal: interrupt.signal, onEvent }).finally(() => display.close());
  await printSummary(summary, flags.json);
  const shown = relative('.', directory).startsWith('..') ? directory : relative('.', directory);
  if (!flags.json) print(printable(`Report: ${join(shown, 'report.html')}`));
  if (summary.error && (flags.json || !process.stdout.isTTY)) process.stderr.write(`${summary.error}\n`);
  if (process.env.GITHUB_STEP_SUMMARY) {
    const { renderMarkdown } = await import('../report/markdown');
    appendFileSync(process.env.GITHUB_STEP_SUMMARY, `${renderMarkdown(summary)}\n`);
  }
  return summary.verdict === 'interrupted' ? signals.exitCode : EXIT[summary.verdict];
}

export function runCommand(path: string, flags: RunFlags): Promise<number> {
  const { set, seed, salt, only, baseline, simulate, out, workers } = flags;
  const plan = loadPlan(path, { set, seed, salt, only, baseline, simulate });
  return watch(flags, (watched) =>
    startRun(plan, { ...watched, out, workers, command: ['runner', ...process.argv.slice(2)] }),
  );
}

export function resumeCommand(directory: string, flags: RunFlags): Promise<number> {
  return watch(flags, (watched) => resumeRun(directory, { ...watched, set: flags.set, workers: flags.workers }));
}
