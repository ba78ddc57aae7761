import type { SearchOutcome } from '../core/comparison';
import type { ProbeOrder, Search } from '../core/search';
import { bracketOutcome, nextLoad } from './bracket';
import { confirmedOutcome, nextConfirmation } from './confirm';
import { expectedReplies, type Probe } from './probe';
import { spansAt } from './probe-spans';

// A search has two stages: `bracket.ts` finds the capacity with short probes, and `confirm.ts` may then refine it.
// Both depend on nothing but the probes so far, so a resume or a report arrives at the same place.

const shortOf = (probes: readonly Probe[]): Probe[] => probes.filter(({ confirming }) => !confirming);

/** Null when the search is over. */
export function nextProbe(search: Search, probes: readonly Probe[]): ProbeOrder | null {
  const short = shortOf(probes);
  const load = nextLoad(search, short);
  if (load !== null) return { load, spans: spansAt(search, load, expectedReplies(probes)) };
  return nextConfirmation(search, bracketOutcome(search, short), probes);
}

/** What the probes so far show. */
export function concludeSearch(search: Search, probes: readonly Probe[]): SearchOutcome {
  const outcome = confirmedOutcome(search, bracketOutcome(search, shortOf(probes)), probes);
  const cutShort = (outcome.limit === 'server' || outcome.limit === 'max') && nextProbe(search, probes) !== null;
  return cutShort ? { ...outcome, at_least: true, limit: 'unfinished' } : outcome;
}
