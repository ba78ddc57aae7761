/** Names one stream of random numbers: 64 bits, so that millions of sessions do not collide. */
export type RandomKey = readonly [number, number];

/** Uniform in [0, 1). */
export type Random = () => number;

function scramble(value: number): number {
  let x = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  x = Math.imul(x ^ (x >>> 15), 0x735a2d97);
  return x ^ (x >>> 15);
}

/** A key of its own for each list of parts, so that any thread or machine reaches the same stream. */
export function deriveKey(parent: RandomKey, ...parts: (string | number)[]): RandomKey {
  let [high, low] = parent;
  const absorb = (word: number): void => {
    high = (scramble(high ^ word) + low) | 0;
    low = scramble(low + 0x9e3779b9) ^ scramble(high);
  };
  for (const part of parts) {
    if (typeof part === 'number') {
      absorb(part);
      absorb(Math.floor(part / 2 ** 32));
    } else {
      for (let i = 0; i < part.length; i++) absorb(part.charCodeAt(i));
      absorb(~part.length);
    }
  }
  return [high, low];
}

export function keyOf(...parts: (string | number)[]): RandomKey {
  return deriveKey([0x243f6a88, 0x13198a2e], ...parts);
}

/** Counter-based: draw n is a hash of the key and n. */
export function randomFrom([high, low]: RandomKey): Random {
  let counter = 0;
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    return (scramble(scramble(low + counter) ^ high) >>> 0) / 2 ** 32;
  };
}

export function randomBelow(random: Random, limit: number): number {
  return Math.floor(random() * limit);
}

/** Standard normal, by Box and Muller. */
export function randomNormal(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** Shuffles in place. */
export function shuffle<List extends { length: number; [index: number]: unknown }>(list: List, random: Random): List {
  for (let i = list.length - 1; i > 0; i--) {
    const j = randomBelow(random, i + 1);
    [list[i], list[j]] = [list[j], list[i]];
  }
  return list;
}

/** Sixteen hex digits. */
export function keyText(key: RandomKey): string {
  return key.map((word) => (word >>> 0).toString(16).padStart(8, '0')).join('');
}
