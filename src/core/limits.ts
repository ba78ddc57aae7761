const MIB = 2 ** 20;

/** Set well above real use. Past one comes a refusal, never a slow death. Listed in docs/limits.md. */
export const LIMITS = {
  planBytes: 4 * MIB,
  planDepth: 64,
  /** Values in a plan once its aliases and variables are expanded. */
  planValues: 200_000,
  planAliases: 1000,
  /** Characters in one string, once its variables are filled in, and in one prompt after `multiply`. */
  textLength: 64 * MIB,
  points: 10_000,
  tokens: 10_000_000,
  turns: 10_000,
  frameBytes: 32 * MIB,
  /** A reply that is not streamed, or the text of one that is. */
  replyBytes: 128 * MIB,
  replyFrames: 2_000_000,
  /** A scrape, or the answer to any other call that is not load. */
  callBytes: 32 * MIB,
} as const;
