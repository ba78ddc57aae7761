import type { Tokenizer } from '../core/content';
import { InputError } from '../util/errors';
import { type TokenSpan, textSpan, tokensIn } from './token-buffer';

/** The tokens that a text adds between two words. */
type CountTokens = (text: string) => number;

/** Tokenizing more would hold up the start of a run. */
const MOST_TOKENS = 250_000;
const PHRASES_PER_CHECK = 128;

// Tokenizers start afresh at a lone space before a letter, so counts on both sides of it add up.
const WORD = /\S.*?(?:(?<=\S)(?= \p{L})|$)/gsu;
// Chinese, Thai or minified code has no such place for pages on end. It gets one, after punctuation where there is any.
const PHRASE = /.{1,64}$|.{32,64}(?<=[^\p{L}\p{M}])(?=\p{L})|.{1,64}(?!\p{M})|.{1,64}/gsu;
// A slice can also end inside a phrase, so that little is left to top up with words.
const FRAGMENT = /.{8}\p{M}*(?<=\S)(?=.{4})/gsu;

/** The corpus in short parts. Each opens with a space and ends with something else. */
function* phrasesOf(corpus: readonly string[]): Generator<string> {
  for (const text of corpus) {
    for (const [word] of text.matchAll(WORD)) {
      for (const [part] of word.matchAll(PHRASE)) {
        // Half a surrogate pair would make the request's JSON invalid for many servers.
        const phrase = part.trim().replace(/\p{Cs}/gu, '\ufffd');
        if (phrase) yield ` ${phrase}`;
      }
    }
  }
}

/** Every span's end is counted from the phrase's start, since tokens merge across the places between. */
function stepsOf(phrase: string, count: CountTokens): TokenSpan[] {
  const total = count(phrase);
  if (total < 1) return [];
  const spans: TokenSpan[] = [];
  let from = 0;
  let counted = 0;
  const cutAt = (end: number, tokens: number): void => {
    spans.push(textSpan(phrase.slice(from, end), tokens - counted, from === 0));
    from = end;
    counted = tokens;
  };
  for (const match of total > 4 ? phrase.matchAll(FRAGMENT) : []) {
    const end = match.index + match[0].length;
    const tokens = count(phrase.slice(0, end));
    if (tokens > counted && tokens < total) cutAt(end, tokens);
  }
  cutAt(phrase.length, total);
  return spans;
}

function* batchesOf(corpus: readonly string[]): Generator<string[]> {
  let batch: string[] = [];
  for (const phrase of phrasesOf(corpus)) {
    if (batch.push(phrase) < PHRASES_PER_CHECK) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** `word` is one token. Without a tokenizer, four bytes count as a token. */
export function corpusSpans(corpus: readonly string[], word: string, tokenizer?: Tokenizer): TokenSpan[] {
  const count: CountTokens = tokenizer
    ? (text) => tokenizer.encode(`${word}${text} ${word}`).length - 2
    : (text) => Math.round(Buffer.byteLength(text) / 4);
  const known = new Map<string, TokenSpan[]>();
  const knownSpansOf = (phrase: string): TokenSpan[] => {
    const found = known.get(phrase) ?? stepsOf(phrase, count);
    known.set(phrase, found);
    return found;
  };
  const checked = (phrases: string[]): TokenSpan[] => {
    const spans = phrases.flatMap(knownSpansOf);
    if (!tokenizer || count(phrases.join('')) === tokensIn(spans)) return spans;
    throw new InputError({
      message: "the corpus cannot be cut to exact lengths: this tokenizer's tokens span several of its words",
      excerpt: JSON.stringify(phrases.join('')),
    });
  };
  const spans: TokenSpan[] = [];
  let tokens = 0;
  let last: string[] = [];
  for (const batch of batchesOf(corpus)) {
    // With the phrase before it, so that the joint between two batches is checked too.
    const added = checked([...last, ...batch]).slice(last.flatMap(knownSpansOf).length);
    spans.push(...added);
    tokens += tokensIn(added);
    if (tokens >= MOST_TOKENS) break;
    last = batch.slice(-1);
  }
  return spans;
}

export function corpusIds(corpus: readonly string[], tokenizer: Tokenizer): number[] {
  const ids: number[] = [];
  for (const batch of batchesOf(corpus)) {
    if (ids.push(...tokenizer.encode(batch.join('').trimStart())) >= MOST_TOKENS) break;
  }
  return ids;
}
