import { resolve } from 'node:path';
import type { Manifest, StoredTrial } from '../core/manifest';
import type { RequestRecord, ScrapeRecord } from '../core/record';
import { logPath } from '../store/files';
import { readFailures, readLog, readManifest, readTrials } from '../store/read';
import type { StoredFailure } from './exchange';

/** A request, and the trial that it was in. */
export interface Placed {
  record: RequestRecord;
  trial: StoredTrial;
}

/** A run directory, finished or not. Its logs are streamed each time that they are asked for, and nothing is summed up. */
export class StoredRun {
  readonly manifest: Manifest;
  readonly trials: readonly StoredTrial[];

  constructor(readonly directory: string) {
    this.manifest = readManifest(directory);
    this.trials = readTrials(directory);
  }

  *requests(trials = this.trials): Generator<Placed> {
    for (const trial of trials)
      for (const record of readLog<RequestRecord>(this.directory, 'requests', trial)) yield { record, trial };
  }

  scrapes(trial: StoredTrial): Iterable<ScrapeRecord> {
    return readLog<ScrapeRecord>(this.directory, 'metrics', trial);
  }

  *failures(): Generator<StoredFailure> {
    const path = resolve(logPath(this.directory, 'failures'));
    let line = 0;
    for (const failure of readFailures(this.directory)) yield { failure, path, line: ++line };
  }

  /** What a reader must know if records are missing. */
  get caveats(): string[] {
    return this.trials.some(({ end }) => !end)
      ? ['The last trial has not ended, or was killed. Requests that were still open in it have no record.']
      : [];
  }
}
