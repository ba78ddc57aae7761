import { constants, crc32, deflateRawSync } from 'node:zlib';
import type { Content } from '../core/content';
import { LIMITS } from '../core/limits';
import { InputError } from '../util/errors';
import { keyOf, type RandomKey, randomBelow, randomFrom } from '../util/random';

/**
 * What all images of one size have in common: every row but the first, compressed once. Those rows are stored as
 * differences from the row above, so a new first row changes the whole picture.
 */
export interface ImageBase {
  width: number;
  /** The signature and the header chunk. */
  header: Uint8Array;
  /** The shared rows' chunk in base64, on shared memory, less the bytes past a multiple of three. */
  middle: Uint8Array;
  leftover: Uint8Array;
  rows: Checksum;
}

/** The two halves of an Adler-32 sum, and the bytes that it covers. */
interface Checksum {
  low: number;
  high: number;
  length: number;
}

const LONGEST_SIDE = LIMITS.imageSide;
const CHANNELS = 3;
const FILTER_UP = 2;
const ADLER_MODULUS = 65_521;
/** One sample in this many differs from the one above, which makes the file about as large as a good JPEG. */
const GRAIN = 10;
const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');
const EIGHT_BIT_RGB = Buffer.from([8, 2, 0, 0, 0]);
/** The zlib header, then two empty blocks that bring the first part to a multiple of three bytes. */
const STREAM_START = Buffer.from('7801000000ffff000000ffff', 'hex');
const END = chunk('IEND');

function uint32(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(type: string, ...data: Uint8Array[]): Buffer {
  const body = Buffer.concat([Buffer.from(type), ...data]);
  return Buffer.concat([uint32(body.length - type.length), body, uint32(crc32(body))]);
}

function storedBlockHeader(length: number): Buffer {
  return Buffer.from([0, length, length >> 8, ~length, ~length >> 8]);
}

function checksumOf(bytes: Uint8Array): Checksum {
  let low = 1;
  let high = 0;
  for (let at = 0; at < bytes.length; at++) {
    low += bytes[at] as number;
    if (low >= ADLER_MODULUS) low -= ADLER_MODULUS;
    high += low;
    if (high >= ADLER_MODULUS) high -= ADLER_MODULUS;
  }
  return { low, high, length: bytes.length };
}

function adlerOfBoth(first: Checksum, second: Checksum): number {
  const carried = first.low - 1 + ADLER_MODULUS;
  const high = (first.high + second.high + second.length * carried) % ADLER_MODULUS;
  return high * 2 ** 16 + ((second.low + carried) % ADLER_MODULUS);
}

function base64(...parts: Uint8Array[]): Buffer {
  return Buffer.from(Buffer.concat(parts).toString('base64'), 'latin1');
}

function grainyRows(width: number, count: number): Uint8Array {
  const rowBytes = 1 + width * CHANNELS;
  const rows = new Int8Array(rowBytes * count);
  const random = randomFrom(keyOf('image'));
  for (let at = 0; at < rows.length; at += 1 + randomBelow(random, 2 * GRAIN - 1)) rows[at] = random() < 0.5 ? -1 : 1;
  for (let at = 0; at < rows.length; at += rowBytes) rows[at] = FILTER_UP;
  return new Uint8Array(rows.buffer);
}

export function prepareImages({ width, height }: { width: number; height: number }): ImageBase {
  if (![width, height].every((side) => Number.isInteger(side) && side >= 1 && side <= LONGEST_SIDE)) {
    throw new InputError({
      message: `an image's sides must be 1 to ${LONGEST_SIDE} pixels, not ${width} by ${height}`,
    });
  }
  const rows = grainyRows(width, height - 1);
  const shared = chunk('IDAT', deflateRawSync(rows, { strategy: constants.Z_HUFFMAN_ONLY }));
  const aligned = shared.length - (shared.length % 3);
  const encoded = base64(shared.subarray(0, aligned));
  const middle = new Uint8Array(new SharedArrayBuffer(encoded.length));
  middle.set(encoded);
  return {
    width,
    header: new Uint8Array([...SIGNATURE, ...chunk('IHDR', uint32(width), uint32(height), EIGHT_BIT_RGB)]),
    middle,
    leftover: new Uint8Array(shared.subarray(aligned)),
    rows: checksumOf(rows),
  };
}

/** The base64 of a PNG whose pixels depend on the key. It costs one row of pixels. */
export function imageFor({ width, header, middle, leftover, rows }: ImageBase, key: RandomKey): Content {
  const random = randomFrom(key);
  // Its first byte stays 0: no filter.
  const row = Buffer.alloc(1 + width * CHANNELS);
  for (let at = 1; at < row.length; at += CHANNELS) row.writeUIntBE(randomBelow(random, 2 ** 24), at, CHANNELS);
  const first = base64(header, chunk('IDAT', STREAM_START, storedBlockHeader(row.length), row));
  const last = base64(leftover, chunk('IDAT', uint32(adlerOfBoth(checksumOf(row), rows))), END);
  return { form: 'text', pieces: [first, middle, last], tokens: 0 };
}
