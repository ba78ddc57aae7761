import type { Tokenizer } from '../core/content';
import { InputError } from '../core/errors';
import { WORDS } from './words';

export interface Word {
  text: string;
  /** Its id after a space. */
  id: number;
}

/** Eight draws from this many words give 53 bits, which keeps millions of prompts apart. */
const FEWEST_WORDS = 100;
/** A vocabulary whose tokens span words has some among the pairs of the commonest. */
const PAIRED_WORDS = 48;

function unfit(cause: string): InputError {
  return new InputError({
    message: `this tokenizer cannot give prompts of an exact length: ${cause}. Leave it out to get approximate lengths`,
  });
}

/** The built-in words that are one token both at the start of a text and after any other word. */
export function exactWords(tokenizer: Tokenizer): Word[] {
  const words = WORDS.flatMap((text) => {
    if (tokenizer.encode(text).length !== 1) return [];
    const ids = tokenizer.encode(`${text} ${text}`);
    // Decoding shows up a word that became the token for the unknown.
    return ids.length === 2 && tokenizer.decode(ids).trim() === `${text} ${text}` ? { text, id: ids[1] as number } : [];
  });
  if (words.length < FEWEST_WORDS) {
    throw unfit(`only ${words.length} common English words are one token each, and ${FEWEST_WORDS} are needed`);
  }
  const commonest = words.slice(0, PAIRED_WORDS);
  const samples = [words, ...commonest.map((first) => commonest.flatMap((second) => [first, second]))];
  for (const sample of samples) {
    if (tokenizer.encode(sample.map((word) => word.text).join(' ')).length !== sample.length) {
      throw unfit('its tokens span several words');
    }
  }
  return words;
}
