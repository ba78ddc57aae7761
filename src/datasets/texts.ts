import { estimateTokens, type Tokenizer } from '../core/content';
import type { Json } from '../core/record';
import type { DraftContent } from './formats/format';
import { isObject } from './row';

const TEXT_KEYS = ['system', 'instructions', 'messages', 'prompt', 'input', 'query', 'documents', 'content', 'text'];

function textsUnder(value: Json | undefined): string[] {
  if (typeof value === 'string') return [value];
  if (Array.isArray(value)) return value.flatMap(textsUnder);
  return isObject(value) ? TEXT_KEYS.flatMap((key) => textsUnder(value[key])) : [];
}

/** The text that a model reads of a row: no roles, options or images. */
export function textsOf(content: DraftContent): string[] {
  if (content.kind === 'text') return [content.text];
  if (content.kind === 'messages') return textsUnder(content.messages);
  return content.kind === 'body' ? textsUnder(content.body) : [];
}

export function countTokens(text: string, tokenizer?: Tokenizer): number {
  return tokenizer ? tokenizer.encode(text).length : estimateTokens(text);
}

/** The first `keep` of a text's `tokens`, which may be the row's own count. It never ends inside a character. */
export function cutText(text: string, keep: number, tokens: number, tokenizer?: Tokenizer): string {
  const end = (length: number): number => Math.floor((length * keep) / tokens);
  const ids = tokenizer?.encode(text) ?? [];
  const bytes = Buffer.from(text);
  const start = tokenizer?.decode(ids.slice(0, end(ids.length))) ?? bytes.toString('utf8', 0, end(bytes.length));
  return start.replace(/\ufffd{1,4}$/, '');
}
