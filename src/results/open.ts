import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Manifest, RunView, StoredTrial } from '../core/manifest';
import type { RequestRecord, ScrapeRecord } from '../core/record';
import type { PointSummary, Summary } from '../core/summary';
import { isDirectory, readKeptBaseline, readLog, readManifest, readSummaryFile, readTrials } from '../store/read';
import { logsIn, Summariser } from './summary';

export function viewOf(
  directory: string,
  manifest: Manifest,
  summary: Summary,
  trials: readonly StoredTrial[],
): RunView {
  const keyOf = (phase: string, params: object, trial: number): string => JSON.stringify([phase, params, trial]);
  const measured = new Map(
    trials
      .filter(({ start }) => start.measured)
      .map((trial) => [keyOf(trial.start.phase, trial.start.params, trial.start.trial), trial]),
  );
  const find = (point: PointSummary, trial: number): StoredTrial | undefined =>
    measured.get(keyOf(point.phase, point.params, trial));
  return {
    manifest,
    summary,
    *records(point, number) {
      const trial = find(point, number);
      for (const record of trial ? readLog<RequestRecord>(directory, 'requests', trial) : [])
        if (record.measured) yield record;
    },
    scrapes(point, number) {
      const trial = find(point, number);
      return trial ? readLog<ScrapeRecord>(directory, 'metrics', trial) : [];
    },
  };
}

/** Opens a run directory, finished or not, and sums it up again from its records. */
export function readRun(directory: string): RunView {
  const manifest = readManifest(directory);
  const trials = readTrials(directory);
  const summary = new Summariser(logsIn(directory), manifest, readKeptBaseline(directory)).summary(trials);
  return viewOf(directory, manifest, summary, trials);
}

/** From a run directory, or from its `summary.json` alone. */
export function readSummary(path: string): Summary {
  if (!isDirectory(path)) return readSummaryFile(path);
  const stored = join(path, 'summary.json');
  const manifest = existsSync(join(path, 'manifest.json')) ? readManifest(path) : undefined;
  if (!existsSync(stored) || manifest?.status === 'running') return readRun(path).summary;
  const summary = readSummaryFile(stored);
  // A summary of method 1 does not hold the seed.
  return { ...summary, setting: { seed: manifest?.seed, ...summary.setting } };
}
