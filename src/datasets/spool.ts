import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';

const BUFFER_BYTES = 256 * 1024;
const READ_AHEAD_BYTES = 16 * 1024;

/** A file of JSON values, each found again by its offset and length. It blocks, so it is only for indexing. */
export class Spool {
  private readonly descriptor: number;
  private readonly unwritten = Buffer.allocUnsafe(BUFFER_BYTES);
  private unwrittenBytes = 0;
  private window = { offset: 0, bytes: Buffer.alloc(0) };
  /** The offset of the next value. */
  size = 0;

  constructor(readonly path: string) {
    this.descriptor = openSync(path, 'wx+', 0o600);
  }

  /** Returns the value's length in bytes. */
  append(value: unknown): number {
    const json = JSON.stringify(value);
    const mostBytes = json.length * 3;
    if (this.unwrittenBytes + mostBytes > BUFFER_BYTES) this.flush();
    const fits = mostBytes <= BUFFER_BYTES;
    const length = fits ? this.unwritten.write(json, this.unwrittenBytes) : Buffer.byteLength(json);
    if (fits) this.unwrittenBytes += length;
    else writeFileSync(this.descriptor, json);
    this.size += length;
    return length;
  }

  read(offset: number, length: number): unknown {
    if (offset < this.window.offset || offset + length > this.window.offset + this.window.bytes.length) {
      this.flush();
      const bytes = Buffer.allocUnsafe(Math.max(length, READ_AHEAD_BYTES));
      this.window = { offset, bytes: bytes.subarray(0, readSync(this.descriptor, bytes, 0, bytes.length, offset)) };
    }
    const from = offset - this.window.offset;
    return JSON.parse(this.window.bytes.toString('utf8', from, from + length));
  }

  flush(): void {
    if (this.unwrittenBytes > 0) writeFileSync(this.descriptor, this.unwritten.subarray(0, this.unwrittenBytes));
    this.unwrittenBytes = 0;
  }

  close(): void {
    closeSync(this.descriptor);
  }
}
