import { inflateSync } from 'node:zlib';
import { PNG } from 'pngjs';
import { expect, test } from 'vitest';
import { InputError } from '../../src/util/errors';
import { keyOf } from '../../src/util/random';
import { imageFor, prepareImages } from '../../src/workload/png';

function fileOf(base, seed) {
  const text = Buffer.concat(imageFor(base, keyOf(seed)).pieces).toString();
  const file = Buffer.from(text, 'base64');
  // Node's decoder forgives padding in the middle; a server's may not.
  expect(file.toString('base64')).toBe(text);
  return file;
}

function compressedData(file) {
  const parts = [];
  for (let at = 8; at < file.length; at += 12 + file.readUInt32BE(at)) {
    if (file.toString('latin1', at + 4, at + 8) === 'IDAT')
      parts.push(file.subarray(at + 8, at + 8 + file.readUInt32BE(at)));
  }
  return Buffer.concat(parts);
}

test.for([
  [1, 1],
  [2, 3],
  [3, 2],
  [7, 50],
  [333, 41],
  [640, 480],
  [8192, 2],
])('an image of %i by %i is a valid PNG', ([width, height]) => {
  const file = fileOf(structuredClone(prepareImages({ width, height })), width);
  expect(PNG.sync.read(file)).toMatchObject({ width, height });
  // The decoder checks each chunk's CRC, and zlib the Adler sum.
  expect(inflateSync(compressedData(file))).toHaveLength(height * (1 + 3 * width));
});

test('one key gives one image, and another differs in every pixel', () => {
  const base = prepareImages({ width: 64, height: 64 });
  const [first, again, other] = [1, 1, 2].map((seed) => PNG.sync.read(fileOf(base, seed)).data);
  expect(again.equals(first)).toBe(true);
  let same = 0;
  for (let at = 0; at < first.length; at += 4) if (first.readUInt32BE(at) === other.readUInt32BE(at)) same++;
  expect(same).toBe(0);
});

test('an image is as large as a photograph, yet only about one row of it is new', () => {
  const base = prepareImages({ width: 1024, height: 1024 });
  const bytes = fileOf(base, 1).length;
  expect(bytes).toBeGreaterThan(400_000);
  expect(bytes).toBeLessThan(500_000);
  const made = imageFor(base, keyOf(1)).pieces.filter((piece) => !(piece.buffer instanceof SharedArrayBuffer));
  expect(Buffer.concat(made).length).toBeLessThan(4400);
});

test.for([0, 1.5, 8193])('a side of %d is refused', (width) => {
  expect(() => prepareImages({ width, height: 10 })).toThrow(InputError);
});
