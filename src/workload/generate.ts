import type { Content } from '../core/content';
import { type Random, type RandomKey, randomBelow, randomFrom } from '../util/random';
import type { Pool } from './pool';
import type { TokenBuffer } from './token-buffer';

/** Drawn one by one, so that different keys part ways before a cache could hold a block of them. */
const HEAD_TOKENS = 8;
const SLICE_TOKENS = 2048;
/** More than any built-in word or id takes. */
const WORD_BYTES = 16;

function drawWords(first: TokenBuffer, rest: TokenBuffer, random: Random, count: number): Uint8Array {
  const target = Buffer.allocUnsafe(count * WORD_BYTES);
  let length = 0;
  for (let drawn = 0; drawn < count; drawn++) {
    const { bytes, offsets, starts } = drawn === 0 ? first : rest;
    const word = randomBelow(random, starts.length);
    const end = offsets[word + 1] as number;
    for (let at = offsets[word] as number; at < end; at++) target[length++] = bytes[at] as number;
  }
  return new Uint8Array(target.buffer, target.byteOffset, length);
}

/**
 * `tokens` tokens that depend on the key alone; fewer tokens give a prefix of more.
 * `opens` says that they start a prompt or a message, and do not follow other generated content.
 */
export function generate(
  { form, words, openers, body }: Pool,
  key: RandomKey,
  tokens: number,
  opens: boolean,
): Content {
  if (tokens <= 0) return { form, pieces: [], tokens: 0 };
  const random = randomFrom(key);
  const pieces = [drawWords(opens ? openers : words, words, random, Math.min(tokens, HEAD_TOKENS))];
  let missing = tokens - HEAD_TOKENS;
  while (missing > 0) {
    const from = body.starts[randomBelow(random, body.starts.length)] as number;
    const room = Math.min(SLICE_TOKENS, body.cuts.length - 1 - from);
    const to = body.cuts[from + Math.min(room, missing)] as number;
    if (to > from) pieces.push(body.bytes.subarray(body.offsets[from], body.offsets[to]));
    // Words fill what the last slice leaves. One parts any two slices, since a corpus is counted between words.
    const fill = missing <= room ? missing - (to - from) : 1;
    if (fill > 0) pieces.push(drawWords(words, words, random, fill));
    missing -= to - from + fill;
  }
  return { form, pieces, tokens };
}
