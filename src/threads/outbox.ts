import type { FailureRecord } from '../core/failure-record';
import { isError, type RequestRecord, type SessionRecord } from '../core/record';
import type { RecordSink } from '../sender/job';
import { RunError } from '../util/errors';
import { type FromThread, THREAD_LOGS, type ThreadPulse } from './messages';

const BATCH_CHARACTERS = 64 * 1024;
const MOST_UNWRITTEN = 512 * 2 ** 20;

type Endings = Pick<ThreadPulse, 'ended' | 'ttftMs' | 'tpotMs' | 'lastError' | 'lagMs'>;

const noEndings = (): Endings => ({ ended: {}, ttftMs: [], tpotMs: [], lastError: null, lagMs: 0 });

/** Batches a thread's records for the main thread, which owns the disk. */
export class Outbox implements RecordSink {
  private readonly text = { requests: '', sessions: '', failures: '' };
  private endings = noEndings();

  constructor(
    private readonly post: (message: FromThread) => void,
    private readonly unwritten: Int32Array,
  ) {}

  request(record: RequestRecord): void {
    const { status, error, ttft_ms, tpot_ms, lag_ms = 0 } = record;
    const { endings } = this;
    endings.ended[status] = (endings.ended[status] ?? 0) + 1;
    endings.lagMs = Math.max(endings.lagMs, lag_ms);
    if (status === 'ok' && typeof ttft_ms === 'number') endings.ttftMs.push(ttft_ms);
    if (status === 'ok' && typeof tpot_ms === 'number') endings.tpotMs.push(tpot_ms);
    if (isError(status) || status === 'client_error') endings.lastError = { status, message: error ?? status };
    this.text.requests += `${JSON.stringify(record)}\n`;
    if (this.text.requests.length > BATCH_CHARACTERS) this.flush();
  }

  session(record: SessionRecord): void {
    this.text.sessions += `${JSON.stringify(record)}\n`;
  }

  failure(record: FailureRecord): void {
    this.text.failures += `${JSON.stringify(record)}\n`;
  }

  flush(): void {
    for (const log of THREAD_LOGS) {
      const text = this.text[log];
      if (!text) continue;
      this.text[log] = '';
      this.post({ type: 'lines', log, text });
      if (Atomics.add(this.unwritten, 0, text.length) > MOST_UNWRITTEN) {
        throw new RunError(
          'the disk cannot keep up with the records: use a faster one for --out, or less under `save`',
        );
      }
    }
  }

  takeEndings(): Endings {
    const { endings } = this;
    this.endings = noEndings();
    return endings;
  }
}
