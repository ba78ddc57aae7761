import type { RowSession } from '../core/rows';
import type { Partition } from '../schedule/levels';
import type { Scripts } from '../workload/scripts';

export type ReadRow = (part: number, row: number) => Promise<RowSession>;

const NO_ROWS: RowSession[] = [];
const DEPTH = 256;
const BYTES = 32 * 2 ** 20;

interface Entry {
  rows: RowSession[] | Promise<RowSession[]>;
  bytes: number;
}

/** Reads the rows of a thread's next sessions from disk before they are due, within a bound on bytes. */
export class ReadAhead {
  private readonly entries = new Map<number, Entry>();
  private next: number;
  private bytes = 0;

  constructor(
    private readonly scripts: Scripts,
    private readonly share: Partition,
    private readonly sessions: number,
    private readonly files: { read: ReadRow; size(part: number, row: number): number } | null,
  ) {
    this.next = share.index;
  }

  async ready(): Promise<void> {
    this.fill();
    await Promise.all([...this.entries.values()].map((entry) => entry.rows));
  }

  take(session: number): Entry['rows'] {
    if (!this.files) return NO_ROWS;
    const entry = this.entries.get(session) ?? this.read(session);
    this.entries.delete(session);
    this.bytes -= entry.bytes;
    this.next = Math.max(this.next, session + this.share.count);
    this.fill();
    return entry.rows;
  }

  private fill(): void {
    for (
      ;
      this.files && this.next < this.sessions && this.entries.size < DEPTH && this.bytes < BYTES;
      this.next += this.share.count
    ) {
      this.entries.set(this.next, this.read(this.next));
    }
  }

  private read(session: number): Entry {
    const { read, size } = this.files as NonNullable<typeof this.files>;
    const { part, rows } = this.scripts.rowsFor(session);
    const entry: Entry = { rows: NO_ROWS, bytes: rows.reduce((sum, row) => sum + size(part, row), 0) };
    this.bytes += entry.bytes;
    if (rows.length === 0) return entry;
    entry.rows = Promise.all(rows.map((row) => read(part, row))).then((read) => {
      entry.rows = read;
      return read;
    });
    return entry;
  }
}
