import type { Content, Tokenizer } from '../core/content';
import { InputError } from '../util/errors';
import { keyOf, randomBelow, randomFrom } from '../util/random';
import { corpusIds, corpusSpans } from './corpus';
import { exactWords } from './exact-words';
import { bufferOf, idSpan, type TokenBuffer, type TokenSpan, textSpan, tokensIn } from './token-buffer';
import { WORDS } from './words';

/** What generated content is cut from. It is cheap to hand to a thread: its arrays are shared. */
export interface Pool {
  form: Content['form'];
  /** Whether lengths are exact, or assume one token for each word. */
  exact: boolean;
  /** Single tokens that can follow other content. */
  words: TokenBuffer;
  /** Single tokens that can open a prompt. */
  openers: TokenBuffer;
  body: TokenBuffer;
}

export interface PoolOptions {
  form: Content['form'];
  tokenizer?: Tokenizer;
  corpus?: string[];
  /** The size of the server's vocabulary, where it tells. */
  vocabulary?: number;
}

/** Small, since drawing it is part of every start-up. */
const BODY_TOKENS = 4096;
const PLAIN_IDS = 1024;

function drawn(words: readonly TokenSpan[]): TokenSpan[] {
  const random = randomFrom(keyOf('pool'));
  return new Array(BODY_TOKENS).fill(0).map(() => words[randomBelow(random, words.length)] as TokenSpan);
}

/** A short corpus is repeated, so that a long prompt still takes few slices. */
function repeated(spans: TokenSpan[]): TokenSpan[] {
  if (spans.length === 0) throw new InputError({ message: 'the corpus holds no text' });
  return new Array<TokenSpan[]>(Math.ceil(BODY_TOKENS / tokensIn(spans))).fill(spans).flat();
}

/** Common vocabularies keep special tokens among their first 1,000 ids, or past 30,000. A small one is scaled down. */
function plainIds(vocabulary = Number.POSITIVE_INFINITY): number[] {
  const first = Math.min(1000, Math.floor(vocabulary * 0.3));
  const span = Math.min(30_000, Math.ceil(vocabulary * 0.9)) - first;
  const length = Math.min(PLAIN_IDS, span);
  return Array.from({ length }, (_, index) => first + Math.floor((index * span) / length));
}

function idsPool({ tokenizer, corpus, vocabulary }: PoolOptions): Pool {
  const checkedSpan = (id: number): TokenSpan => {
    if (vocabulary === undefined || id < vocabulary) return idSpan(id);
    throw new InputError({
      message: `the tokenizer gives the id ${id}, but the server's vocabulary has only ${vocabulary}: name the tokenizer of the server's model`,
    });
  };
  if (corpus && !tokenizer) throw new InputError({ message: 'a corpus can be sent as ids only with a tokenizer' });
  const ids = tokenizer ? exactWords(tokenizer).map((word) => word.id) : plainIds(vocabulary);
  const spans = ids.map(checkedSpan);
  const words = bufferOf(spans);
  const body = corpus && tokenizer ? repeated(corpusIds(corpus, tokenizer).map(checkedSpan)) : drawn(spans);
  return { form: 'ids', exact: true, words, openers: words, body: bufferOf(body) };
}

function textPool({ tokenizer, corpus }: PoolOptions): Pool {
  const list = tokenizer ? exactWords(tokenizer).map((word) => word.text) : WORDS;
  const spans = list.map((word) => textSpan(` ${word}`));
  return {
    form: 'text',
    exact: tokenizer !== undefined,
    words: bufferOf(spans),
    // No space in front: SentencePiece adds its own, and many chat templates trim it.
    openers: bufferOf(list.map((word) => textSpan(word))),
    body: bufferOf(corpus ? repeated(corpusSpans(corpus, list[0] as string, tokenizer)) : drawn(spans)),
  };
}

export function buildPool(options: PoolOptions): Pool {
  return options.form === 'ids' ? idsPool(options) : textPool(options);
}
