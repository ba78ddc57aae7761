import type { SearchSummary, Summary } from '../core/summary';
import { findPoint } from '../gates/points';
import { printable } from '../util/printable';
import { capacityHeadline } from './capacity';
import { pointLabel } from './labels';
import { rankingSentence } from './ranking';

const MOST_SEARCHES = 4;

/** The answers that every report leads with: the best setting, and what a replica serves. */
export function headlines({ searches, rankings = [], currency }: Summary): string[] {
  // Of a phase whose searches are ranked, only the leader's is spelt out here.
  const leads = (search: SearchSummary): boolean => {
    const leader = rankings.find(({ phase }) => phase === search.phase)?.settings[0];
    return !leader || findPoint([search], { phase: search.phase, params: leader.params }) !== undefined;
  };
  const labelled = (label: string, text: string): string =>
    searches.length > 1 || rankings.length > 1 ? `${label} · ${text}` : text;
  return [
    ...rankings.map((ranking) => labelled(printable(ranking.phase), rankingSentence(ranking, currency))),
    ...searches
      .filter(leads)
      .slice(0, MOST_SEARCHES)
      .map((search) => labelled(pointLabel(search), capacityHeadline(search, currency))),
  ];
}
