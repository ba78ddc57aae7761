import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/util/errors';
import { keyOf } from '../../src/util/random';
import { generate } from '../../src/workload/generate';
import { buildPool } from '../../src/workload/pool';
import { WORDS } from '../../src/workload/words';
import { CORPUS, sent } from '../tokenizer/support';

const pools = {
  text: buildPool({ form: 'text' }),
  ids: buildPool({ form: 'ids' }),
  corpus: buildPool({ form: 'text', corpus: CORPUS }),
};

function tokensOf(content) {
  return content.form === 'ids' ? sent(content) : sent(content).split(' ');
}

describe.for(['text', 'ids', 'corpus'])('a pool of %s', (name) => {
  const pool = pools[name];

  test('is exact only as ids, without a tokenizer', () => {
    expect(pool.exact).toBe(name === 'ids');
  });

  test('gives nothing for 0 tokens', () => {
    expect(generate(pool, keyOf(1), 0, true)).toEqual({ form: pool.form, pieces: [], tokens: 0 });
  });

  test('gives the same on another thread, without a copy', () => {
    const clone = structuredClone(pool);
    expect(clone.body.bytes.buffer).toBeInstanceOf(SharedArrayBuffer);
    expect(sent(generate(clone, keyOf(1), 5000, true))).toEqual(sent(generate(pool, keyOf(1), 5000, true)));
  });

  test('gives different keys different first 8 tokens', () => {
    const heads = new Set();
    for (let i = 0; i < 20_000; i++) heads.add(Buffer.concat(generate(pool, keyOf(i), 8, true).pieces).toString());
    expect(heads.size).toBe(20_000);
  });

  test('gives 90,000 tokens as a few slices of shared memory', () => {
    const { pieces } = generate(pool, keyOf(1), 90_000, true);
    const copied = pieces.filter((piece) => piece.buffer !== pool.body.bytes.buffer);
    expect(pieces.length).toBeLessThan(160);
    expect(Buffer.concat(copied).length).toBeLessThan(1000);
  });
});

test.for(['text', 'ids'])('%s has the planned length, and a shorter one is a prefix of a longer', (name) => {
  const length = fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 1, max: 6000 }));
  const property = fc.property(fc.nat(), length, length, (seed, tokens, more) => {
    const [short, long] = [tokens, tokens + more].map((n) => tokensOf(generate(pools[name], keyOf(seed), n, true)));
    expect([short.length, long.length]).toEqual([tokens, tokens + more]);
    expect(long.slice(0, tokens).join()).toBe(short.join());
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('the same options give the same pool', () => {
  const again = buildPool({ form: 'text' });
  expect(sent(generate(again, keyOf(2), 3000, true))).toBe(sent(generate(pools.text, keyOf(2), 3000, true)));
});

test('text is whole words, with a space in front only when it follows other text', () => {
  const opening = sent(generate(pools.text, keyOf(1), 20_000, true));
  const used = new Set(opening.split(' '));
  expect(WORDS).toEqual(expect.arrayContaining([...used]));
  expect(used.size).toBeGreaterThan(500);
  expect(sent(generate(pools.text, keyOf(1), 20_000, false))).toBe(` ${opening}`);
});

test.for([
  [undefined, 1000, 30_000],
  [151_936, 1000, 30_000],
  [1000, 300, 900],
])('ids for a vocabulary of %s stay clear of both ends', ([vocabulary, least, limit]) => {
  const ids = sent(generate(buildPool({ form: 'ids', vocabulary }), keyOf(1), 20_000, true));
  expect(Math.min(...ids)).toBeGreaterThanOrEqual(least);
  expect(Math.max(...ids)).toBeLessThan(limit);
  expect(new Set(ids).size).toBeGreaterThan(500);
});

describe('a corpus', () => {
  test('keeps its text as written', () => {
    const text = sent(generate(pools.corpus, keyOf(1), 4000, true));
    for (const index of [0, 1, 3]) expect(text).toContain(CORPUS[index]);
    expect(text.isWellFormed()).toBe(true);
  });

  test('gives a prefix but for the words that top it up', () => {
    for (let seed = 0; seed < 200; seed++) {
      const [short, long] = [100, 512].map((tokens) => sent(generate(pools.corpus, keyOf(seed), tokens, true)));
      expect(long.startsWith(short.replace(/( [a-z]+){0,12}$/, ''))).toBe(true);
    }
  });

  test('is used only up to a limit', () => {
    const { body } = buildPool({ form: 'text', corpus: ['one two '.repeat(1_000_000)] });
    expect(body.bytes.length).toBeLessThan(1_100_000);
  });

  test('is refused when it is blank, or sent as ids without a tokenizer', () => {
    expect(() => buildPool({ form: 'text', corpus: ['', ' \n'] })).toThrow(InputError);
    expect(() => buildPool({ form: 'ids', corpus: CORPUS })).toThrow(/only with a tokenizer/);
  });
});
