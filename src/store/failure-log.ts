import { FailureQuota } from '../core/failure-quota';
import type { FailureRecord } from '../core/failure-record';
import { readFailures } from './read';
import type { RunWriter } from './run-writer';

/** Writes `failures.jsonl`. Each thread offers its own first few of a kind in each trial, and this keeps the run's. */
export class FailureLog {
  private readonly quota = new FailureQuota();

  /** A resumed run goes on counting from what its directory holds. */
  constructor(private readonly writer: RunWriter) {
    for (const failure of readFailures(writer.directory)) this.quota.take(failure);
  }

  offer(failures: readonly FailureRecord[]): void {
    for (const failure of failures)
      if (this.quota.take(failure)) this.writer.append('failures', `${JSON.stringify(failure)}\n`);
  }
}
