import type { Tokenizer } from '../core/content';
import { InputError } from '../util/errors';
import { WORDS } from './words';

export interface Word {
  text: string;
  /** Its id after a space. */
  id: number;
}

/** Eight draws from this many words give 53 bits, which keeps millions of prompts apart. */
const FEWEST_WORDS = 100;
/** Every pair is checked, so the cost grows with the square of this. */
const MOST_WORDS = 128;

function unfit(cause: string): InputError {
  return new InputError({
    message: `this tokenizer cannot give prompts of an exact length: ${cause}. Leave it out to get approximate lengths`,
  });
}

function countsAddUp(words: readonly Word[], tokenizer: Tokenizer): boolean {
  return words.every((word, index) => {
    // With `word` on both sides of each later word, the rounds cover every pair in both orders.
    const round = [word.text, ...words.slice(index).flatMap((other) => [other.text, word.text])];
    return tokenizer.encode(round.join(' ')).length === round.length;
  });
}

/** Built-in words that are one token both at the start of a text and after any of the others. */
export function exactWords(tokenizer: Tokenizer): Word[] {
  const words = WORDS.flatMap((text) => {
    if (tokenizer.encode(text).length !== 1) return [];
    const ids = tokenizer.encode(`${text} ${text}`);
    // Decoding shows up a word that became the token for the unknown.
    return ids.length === 2 && tokenizer.decode(ids).trim() === `${text} ${text}` ? { text, id: ids[1] as number } : [];
  }).slice(0, MOST_WORDS);
  if (words.length < FEWEST_WORDS) {
    throw unfit(`only ${words.length} common English words are one token each, and ${FEWEST_WORDS} are needed`);
  }
  if (!countsAddUp(words, tokenizer)) throw unfit('its tokens span several words');
  return words;
}
