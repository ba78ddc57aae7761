import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { Tokenizer } from '../../src/core/content';
import { loadTokenizer } from '../../src/tokenizer/load';
import { InputError } from '../../src/util/errors';
import { keyOf } from '../../src/util/random';
import { generate } from '../../src/workload/generate';
import { buildPool } from '../../src/workload/pool';
import { WORDS } from '../../src/workload/words';
import { tinyTokenizer } from '../support/tiny-model';
import { CORPUS, realTokenizer, sent } from './support';

describe.for(['qwen3', 'llama2'])('with the tokenizer of %s', (name) => {
  let tokenizer: Tokenizer;
  beforeAll(async () => {
    tokenizer = await realTokenizer(name);
  });

  test('every built-in word is one token, so lengths are right even without the tokenizer', () => {
    expect(WORDS.filter((word) => tokenizer.encode(`${word} ${word}`).length !== 2)).toEqual([]);
  });

  test.for([
    ['words', undefined],
    ['a corpus', CORPUS],
  ])('text from %s has the planned length, alone and joined', ([, corpus]) => {
    const pool = buildPool({ form: 'text', tokenizer, corpus });
    expect(pool.exact).toBe(true);
    for (const tokens of [1, 2, 8, 9, 100, 4080]) {
      expect(tokenizer.encode(sent(generate(pool, keyOf(tokens), tokens, true)))).toHaveLength(tokens);
    }
    const lengths = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1, maxLength: 5 });
    const property = fc.property(fc.nat(), lengths, (seed, parts) => {
      const text = sent(...parts.map((tokens, index) => generate(pool, keyOf(seed, index), tokens, index === 0)));
      expect(tokenizer.encode(text)).toHaveLength(parts.reduce((sum, tokens) => sum + tokens));
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test('a corpus without spaces fills most of a short prompt', () => {
    const pool = buildPool({ form: 'text', tokenizer, corpus: [CORPUS[2]] });
    for (let seed = 0; seed < 20; seed++) {
      expect(sent(generate(pool, keyOf(seed), 100, true)).match(/[a-z]+/g).length).toBeLessThan(35);
    }
  });

  test('ids spell the words, or the corpus', () => {
    const spelled = (corpus) =>
      tokenizer.decode(sent(generate(buildPool({ form: 'ids', tokenizer, corpus }), keyOf(1), 300, true)));
    expect(spelled().trim()).toMatch(/^[a-z]+( [a-z]+){299}$/);
    expect(spelled(['Ferries leave hourly, weather permitting.'])).toContain(
      'Ferries leave hourly, weather permitting.',
    );
  });

  test("ids beyond the server's vocabulary are refused", () => {
    expect(() => buildPool({ form: 'ids', tokenizer, vocabulary: 1000 })).toThrow(/vocabulary has only 1000/);
  });
});

describe('a tokenizer that cannot give exact lengths', () => {
  function load(json) {
    const directory = mkdtempSync(join(tmpdir(), 'runner-exact-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    writeFileSync(join(directory, 'tokenizer.json'), JSON.stringify(json));
    return loadTokenizer('.', directory);
  }

  /** The tiny vocabulary with one more token, which holds a space. */
  function spanning(left, right) {
    const json = tinyTokenizer();
    json.pre_tokenizer = { ...json.pre_tokenizer, use_regex: false };
    json.model.vocab[left + right] = Object.keys(json.model.vocab).length;
    json.model.merges.push(`${left} ${right}`);
    return load(json);
  }

  test('has too few whole words', async () => {
    const tokenizer = await load(tinyTokenizer(['the', 'of']));
    expect(() => buildPool({ form: 'text', tokenizer })).toThrow(InputError);
    expect(() => buildPool({ form: 'text', tokenizer })).toThrow(/only 2 common English words/);
  });

  test('has tokens that span words', async () => {
    const tokenizer = await spanning('Ġpeople', 'Ġof');
    expect(() => buildPool({ form: 'text', tokenizer })).toThrow(/span several words/);
  });

  test('has tokens that span words of the corpus', async () => {
    const tokenizer = await spanning('Ġapple', 'Ġtree');
    expect(() => buildPool({ form: 'text', tokenizer, corpus: ['an old apple tree'] })).toThrow(/corpus cannot be cut/);
  });
});
