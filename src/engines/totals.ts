import type { EngineTotals, Quotient, SeriesReader } from './engine';

// The parts that the engines' totals have in common.

/** Two histograms whose counts differ by more than this share are not of the same requests. */
const SAME_REQUESTS = 0.02;

/** Reads series by the rest of their names. */
export function withPrefix(series: SeriesReader, prefix: string): SeriesReader {
  return { rise: (name) => series.rise(prefix + name), mean: (name) => series.mean(prefix + name) };
}

export function quotient(amount: number | undefined, per: number | undefined): Quotient | undefined {
  return amount === undefined || per === undefined ? undefined : { amount, per };
}

/** For a histogram of seconds. Its buckets are too coarse for anything but a mean. */
export function meanMs({ rise }: SeriesReader, histogram: string): Quotient | undefined {
  const seconds = rise(`${histogram}_sum`);
  return quotient(seconds === undefined ? undefined : 1000 * seconds, rise(`${histogram}_count`));
}

export function areOfSameRequests(one: Quotient, other: Quotient): boolean {
  return one.per > 0 && Math.abs(other.per - one.per) <= SAME_REQUESTS * other.per;
}

/** The mean time between two moments of a request, from the mean time until each. */
export function meanBetween(earlier: Quotient | undefined, later: Quotient | undefined): Quotient | undefined {
  if (!earlier || !later || !areOfSameRequests(earlier, later)) return undefined;
  const amount = later.amount - (earlier.amount / earlier.per) * later.per;
  return amount < 0 ? undefined : { amount, per: later.per };
}

/**
 * `prompt` is tokens over requests. Engines count tokens and time at different moments, so the tokens are scaled to the
 * requests whose prefill was timed.
 */
export function prefillSpeed(
  prompt: Quotient | undefined,
  cacheHits: Quotient | undefined,
  prefill: Quotient | undefined,
): Quotient | undefined {
  if (!prompt?.per || !cacheHits?.per || !prefill) return undefined;
  const uncached = (prompt.amount / prompt.per) * (1 - cacheHits.amount / cacheHits.per);
  return uncached < 0 ? undefined : { amount: uncached * prefill.per, per: prefill.amount / 1000 };
}

/** From the counters of speculative decoding, for which other engines have taken vLLM's names. */
export function draftTotals({ rise }: SeriesReader): Pick<EngineTotals, 'acceptance' | 'acceptanceLength'> {
  const [accepted, drafts] = [rise('spec_decode_num_accepted_tokens_total'), rise('spec_decode_num_drafts_total')];
  if (accepted === undefined) return {};
  return {
    acceptance: quotient(accepted, rise('spec_decode_num_draft_tokens_total')),
    acceptanceLength: drafts === undefined ? undefined : { amount: accepted + drafts, per: drafts },
  };
}
