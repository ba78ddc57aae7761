import { type FileHandle, open } from 'node:fs/promises';
import type { Dataset, RowSession } from '../core/rows';

/** Reads an indexed file's sessions without blocking, in any order and many at once. */
export class SessionReader {
  private file?: Promise<FileHandle>;

  constructor(private readonly dataset: Dataset) {}

  async read(session: number): Promise<RowSession> {
    const { path, offsets, lengths } = this.dataset.spool;
    const length = lengths[session];
    if (length === undefined) throw new RangeError(`${this.dataset.path} has no session ${session}`);
    this.file ??= open(path);
    const file = await this.file;
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, offsets[session]);
    if (bytesRead < length) throw new Error(`The index of ${this.dataset.path} at ${path} was cut short`);
    return JSON.parse(buffer.toString());
  }

  /** Waits for the reads in flight. */
  async close(): Promise<void> {
    // A failure to open has already been reported by `read`.
    const file = await this.file?.catch(() => undefined);
    await file?.close();
  }
}
