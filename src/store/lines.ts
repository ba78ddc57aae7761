import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { InputError } from '../util/errors';
import { isObject, parseJson } from '../util/json';

const CHUNK_BYTES = 64 * 1024;

/** The whole lines in a range of a file, a few at a time. A last line with no end was torn, and is left out. */
export function* readChunks(path: string, from = 0, until = Infinity): Generator<Buffer> {
  if (!existsSync(path)) return;
  const file = openSync(path, 'r');
  try {
    let buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let position = from; position < until; ) {
      const size = readSync(file, buffer, 0, Math.min(buffer.length, until - position), position);
      const whole = buffer.subarray(0, size).lastIndexOf(0x0a) + 1;
      if (whole > 0) yield buffer.subarray(0, whole);
      else if (size < buffer.length) return;
      else buffer = Buffer.allocUnsafe(buffer.length * 2);
      position += whole;
    }
  } finally {
    closeSync(file);
  }
}

/** The bytes of a file's first lines. */
export function sizeOfLines(path: string, count: number): number {
  let [size, left] = [0, count];
  for (const chunk of readChunks(path)) {
    let end = 0;
    for (; left > 0 && end < chunk.length; left--) end = chunk.indexOf(0x0a, end) + 1;
    size += end;
  }
  return size;
}

function lineAt(path: string, position: number): number {
  let line = 1;
  for (const chunk of readChunks(path, 0, position)) line += chunk.toString('latin1').split('\n').length - 1;
  return line;
}

export function* readJsonLines<Line>(path: string, from = 0, until = Infinity): Generator<Line> {
  let position = from;
  for (const chunk of readChunks(path, from, until)) {
    const lines = chunk.toString(undefined, 0, chunk.length - 1).split('\n');
    for (const [index, text] of lines.entries()) {
      const line = parseJson(text);
      if (!isObject(line))
        throw new InputError({
          file: path,
          line: lineAt(path, position) + index,
          message: 'this line is damaged: it is not a JSON object',
        });
      yield line as Line;
    }
    position += chunk.length;
  }
}
