/** The content between two places at which a buffer can be cut. */
export interface TokenSpan {
  json: string;
  /** The length of `json` in UTF-8. */
  bytes: number;
  tokens: number;
  /** Whether a slice may begin with this span. */
  starts: boolean;
}

/** Text or ids in JSON form, from which prompts are sliced. It is indexed by token, so that a slice takes no search. */
export interface TokenBuffer {
  bytes: Uint8Array;
  /** For each token position, the end included: the nearest position at or before it where a slice may end. */
  cuts: Uint32Array;
  /** The byte offset of each position that is a cut. */
  offsets: Uint32Array;
  /** The positions at which a slice may begin. */
  starts: Uint32Array;
}

function spanOf(json: string, tokens: number, starts: boolean): TokenSpan {
  return { json, bytes: Buffer.byteLength(json), tokens, starts };
}

export function textSpan(text: string, tokens = 1, starts = true): TokenSpan {
  return spanOf(JSON.stringify(text).slice(1, -1), tokens, starts);
}

export function idSpan(id: number): TokenSpan {
  return spanOf(`,${id}`, 1, true);
}

function sharedIndex(length: number): Uint32Array {
  return new Uint32Array(new SharedArrayBuffer(length * Uint32Array.BYTES_PER_ELEMENT));
}

export function tokensIn(spans: readonly TokenSpan[]): number {
  return spans.reduce((sum, span) => sum + span.tokens, 0);
}

export function bufferOf(spans: readonly TokenSpan[]): TokenBuffer {
  const tokens = tokensIn(spans);
  const cuts = sharedIndex(tokens + 1);
  const offsets = sharedIndex(tokens + 1);
  const starts = sharedIndex(spans.length);
  let position = 0;
  let offset = 0;
  let startCount = 0;
  spans.forEach((span) => {
    if (span.starts) starts[startCount++] = position;
    if (span.tokens > 1) cuts.fill(position, position + 1, position + span.tokens);
    position += span.tokens;
    offset += span.bytes;
    cuts[position] = position;
    offsets[position] = offset;
  });
  const memory = new SharedArrayBuffer(offset);
  Buffer.from(memory).write(spans.map((span) => span.json).join(''));
  return { bytes: new Uint8Array(memory), cuts, offsets, starts: starts.subarray(0, startCount) };
}
