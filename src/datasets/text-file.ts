import { createHash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InputError, messageOf } from '../util/errors';
import { linesBeforeFault, Utf8Decoder } from '../util/utf8';
import type { RowProblems } from './problems';

const CHUNK_BYTES = 128 * 1024;
const GZIP_MAGIC = 0x1f8b;

export function countLineEnds(text: string, from = 0, until = text.length): number {
  let count = 0;
  for (let at = text.indexOf('\n', from); at >= 0 && at < until; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

async function* bytesOf(file: FileHandle): AsyncGenerator<Buffer> {
  const { buffer: magic } = await file.read(Buffer.alloc(2), 0, 2, 0);
  const stored = file.createReadStream({ start: 0, highWaterMark: CHUNK_BYTES, autoClose: false });
  // The pipeline's errors surface through the stream that it returns.
  yield* magic.readUInt16BE() === GZIP_MAGIC
    ? pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => {})
    : stored;
}

async function withFile<T>(problems: RowProblems, use: (file: FileHandle) => Promise<T>): Promise<T> {
  let file: FileHandle | undefined;
  try {
    file = await open(problems.file);
    return await use(file);
  } catch (error) {
    if (error instanceof InputError) throw error;
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code?.startsWith('Z_')) problems.stop(undefined, `the gzip data is damaged: ${messageOf(error)}`);
    if (code === 'ENOENT' && !file)
      problems.stop(undefined, "there is no such file. A path is relative to the plan's folder");
    if (!file || syscall === 'read') problems.stop(undefined, `cannot be read: ${messageOf(error)}`);
    throw error;
  } finally {
    await file?.close();
  }
}

/** Hands over a UTF-8 file, gzipped or not, in pieces with `\n` for every line end, until `take` returns false. */
export function readText(problems: RowProblems, take: (text: string) => boolean): Promise<void> {
  const decoder = new Utf8Decoder();
  let line = 1;
  let endedInReturn = false;

  const decode = (bytes: Buffer, more: boolean): string => {
    const text = decoder.decode(bytes, { more });
    if (text !== undefined) return text;
    const cause = bytes.includes(0) ? ': it has NUL bytes, as UTF-16 and binary files do' : '';
    const message = `this is not UTF-8 text${cause}. Save it as UTF-8 (in Excel, "CSV UTF-8").`;
    return problems.stop(line + linesBeforeFault(bytes), message);
  };

  return withFile(problems, async (file) => {
    for await (const bytes of bytesOf(file)) {
      const raw = decode(bytes, true);
      const text = (endedInReturn && raw.startsWith('\n') ? raw.slice(1) : raw).replace(/\r\n?/g, '\n');
      endedInReturn = raw.endsWith('\r');
      if (!take(text)) return;
      line += countLineEnds(text);
    }
    decode(Buffer.alloc(0), false);
  });
}

/** Of the bytes as stored, so that it matches `sha256sum`. */
export function hashFile(problems: RowProblems): Promise<string> {
  return withFile(problems, async (file) => {
    const hash = createHash('sha256');
    for await (const bytes of file.createReadStream({ highWaterMark: CHUNK_BYTES, autoClose: false })) {
      hash.update(bytes);
    }
    return hash.digest('hex');
  });
}
