/** The content between two places at which a strip can be cut. */
export interface StripPiece {
  json: string;
  /** The length of `json` in UTF-8. */
  bytes: number;
  tokens: number;
  /** Whether a slice may begin with this step. */
  starts: boolean;
}

/** A run of content in JSON form, indexed by token so that a slice takes no search. */
export interface Strip {
  bytes: Uint8Array;
  /** For each token position, the end included: the nearest position at or before it where a slice may end. */
  cuts: Uint32Array;
  /** The byte offset of each position that is a cut. */
  offsets: Uint32Array;
  /** The positions at which a slice may begin. */
  starts: Uint32Array;
}

function stepOf(json: string, tokens: number, starts: boolean): StripPiece {
  return { json, bytes: Buffer.byteLength(json), tokens, starts };
}

export function textStep(text: string, tokens = 1, starts = true): StripPiece {
  return stepOf(JSON.stringify(text).slice(1, -1), tokens, starts);
}

export function idStep(id: number): StripPiece {
  return stepOf(`,${id}`, 1, true);
}

function sharedIndex(length: number): Uint32Array {
  return new Uint32Array(new SharedArrayBuffer(length * Uint32Array.BYTES_PER_ELEMENT));
}

export function tokensIn(steps: readonly StripPiece[]): number {
  return steps.reduce((sum, step) => sum + step.tokens, 0);
}

export function stripOf(steps: readonly StripPiece[]): Strip {
  const tokens = tokensIn(steps);
  const cuts = sharedIndex(tokens + 1);
  const offsets = sharedIndex(tokens + 1);
  const starts = sharedIndex(steps.length);
  let position = 0;
  let offset = 0;
  let startCount = 0;
  steps.forEach((step) => {
    if (step.starts) starts[startCount++] = position;
    if (step.tokens > 1) cuts.fill(position, position + 1, position + step.tokens);
    position += step.tokens;
    offset += step.bytes;
    cuts[position] = position;
    offsets[position] = offset;
  });
  const memory = new SharedArrayBuffer(offset);
  Buffer.from(memory).write(steps.map((step) => step.json).join(''));
  return { bytes: new Uint8Array(memory), cuts, offsets, starts: starts.subarray(0, startCount) };
}
