import type { Facts } from '../protocols/protocol';

/** What the plan promises of a reply. Each is left out where it promises nothing. */
export interface Expected {
  outputTokens?: number;
  inputTokens?: number;
  /** Where the server keeps a history of text, whose exact count we cannot know. */
  leastInputTokens?: number;
  needsIds: boolean;
  results?: number;
  rank?: number;
}

/** How a reply that ended properly falls short, if it does. A count that the server does not give is not held against it. */
export function mismatchOf(expected: Expected, got: Facts): string | undefined {
  const differs = (what: string, wanted?: number, actual?: number): string | undefined =>
    wanted !== undefined && actual !== undefined && wanted !== actual
      ? `expected ${wanted} ${what}, got ${actual}`
      : undefined;

  if ((got.inputTokens ?? Infinity) < (expected.leastInputTokens ?? 0)) {
    return `expected at least ${expected.leastInputTokens} prompt tokens with the session's history, got ${got.inputTokens}`;
  }
  if (expected.rank !== undefined && (got.rank ?? expected.rank) !== expected.rank) {
    return `expected data-parallel rank ${expected.rank}, got ${got.rank}`;
  }
  if (expected.needsIds && !got.ids) return 'expected output token ids to build the next turn from, got none';
  return (
    differs('output tokens', expected.outputTokens, got.outputTokens) ??
    differs('output ids', got.outputTokens, got.ids?.length) ??
    differs('prompt tokens', expected.inputTokens, got.inputTokens) ??
    differs('results', expected.results, got.results)
  );
}
