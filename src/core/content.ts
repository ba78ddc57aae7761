/**
 * Prompt text or token ids, already in the form that JSON needs, so that a long prompt is copied and never encoded.
 * Text pieces are the escaped inside of a JSON string. Id pieces are runs of `,123`.
 */
export interface Content {
  form: 'text' | 'ids';
  pieces: Uint8Array[];
  tokens: number;
}

/** A file that goes with a message, such as an image. */
export interface Attachment {
  mediaType: string;
  base64: Content;
}

/** Counts as the server would, without special tokens or a chat template. */
export interface Tokenizer {
  encode(text: string): number[];
  decode(ids: number[]): string;
}

export function textContent(text: string, tokens: number): Content {
  return { form: 'text', pieces: [Buffer.from(JSON.stringify(text).slice(1, -1))], tokens };
}

export function idsContent(ids: readonly number[]): Content {
  return { form: 'ids', pieces: ids.length > 0 ? [Buffer.from(`,${ids.join(',')}`)] : [], tokens: ids.length };
}

export function joinContent(parts: readonly Content[]): Content {
  if (parts.length === 1) return parts[0] as Content;
  return {
    form: parts[0]?.form ?? 'text',
    pieces: parts.flatMap((part) => part.pieces),
    tokens: parts.reduce((sum, part) => sum + part.tokens, 0),
  };
}

/** The usual rule of thumb, for text that no tokenizer or server has counted. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 4);
}
