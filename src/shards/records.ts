import { appendFileSync, readdirSync, rmSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { readChunks } from '../store/lines';
import { THREAD_LOGS, type ThreadLog } from '../threads/messages';
import { messageOf, RunError } from '../util/errors';

/** How many bytes of each log there are. */
export type Sizes = Record<ThreadLog, number>;

/** What one follower recorded in one trial. The follower appends, and the leader reads as far as it has been told. */
export class ShardRecords {
  /** Written so far, or for the leader read so far. */
  readonly sizes: Sizes = { requests: 0, sessions: 0, failures: 0 };

  constructor(private readonly stem: string) {}

  /** The file is closed each time, which is what makes NFS show it to the next reader that opens it. */
  append(log: ThreadLog, text: string): void {
    try {
      appendFileSync(this.path(log), text);
    } catch (error) {
      throw new RunError(`cannot write to ${this.path(log)}: ${messageOf(error)}`);
    }
    this.sizes[log] += Buffer.byteLength(text);
  }

  /** Hands over the lines that are new, and says whether it got as far as `sizes`. */
  readTo(sizes: Sizes, take: (log: ThreadLog, text: string) => void): boolean {
    for (const log of THREAD_LOGS.filter((each) => this.sizes[each] < sizes[each])) {
      for (const chunk of readChunks(this.path(log), this.sizes[log], sizes[log])) {
        // Past what its writer has vouched for, NFS can show a hole where a write has not yet arrived.
        if (chunk.includes(0)) break;
        this.sizes[log] += chunk.length;
        take(log, chunk.toString());
      }
    }
    return THREAD_LOGS.every((log) => this.sizes[log] >= sizes[log]);
  }

  /** All the whole lines of a writer that will not say how many there are. */
  salvage(take: (log: ThreadLog, text: string) => void): void {
    const files = readdirSync(dirname(this.stem));
    const size = (log: ThreadLog): number => (files.includes(basename(this.path(log))) ? Infinity : 0);
    this.readTo({ requests: size('requests'), sessions: size('sessions'), failures: size('failures') }, take);
  }

  remove(): void {
    for (const log of THREAD_LOGS) rmSync(this.path(log), { force: true });
  }

  private path(log: ThreadLog): string {
    return `${this.stem}.${log}.jsonl`;
  }
}
