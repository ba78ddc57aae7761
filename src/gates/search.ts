import type { SearchOutcome } from '../core/comparison';
import type { Search } from '../core/outline';
import { PROBES_PER_LOAD, type Probe, type Standing, standingsOf } from './load-standing';

export { type Probe, probeHolds } from './load-standing';

interface Bracket {
  /** The highest load that holds below `top`. */
  bottom: Standing | undefined;
  /** The lowest load that fails, or that the runner cannot send. */
  top: Standing | undefined;
  /** A load between them that needs another probe. */
  open: Standing | undefined;
}

function bracketOf(standings: Standing[]): Bracket {
  const top = standings.find(({ state }) => state === 'fails' || state === 'runner');
  const below = standings.filter(({ load }) => load < (top?.load ?? Infinity));
  const bottom = below.findLast(({ state }) => state === 'holds');
  return { bottom, top, open: below.find(({ load }) => load > (bottom?.load ?? -Infinity)) };
}

/** Undefined when the two are close enough. */
function loadBetween({ key, precision }: Search, low: number, high: number): number | undefined {
  if (high <= low * (1 + precision)) return undefined;
  const middle = Math.sqrt(low * high);
  const digits = Math.min(Math.ceil(-Math.log10(precision / 2)) + 1, 15);
  const load = key === 'concurrency' ? Math.round(middle) : Number(middle.toPrecision(digits));
  return load > low && load < high ? load : undefined;
}

/** Doubles the load until one fails, halves the bracket until it is narrow, then confirms both of its ends. */
function wantedLoad(search: Search, { bottom, top, open }: Bracket): number | undefined {
  if (open) return open.load;
  if (!bottom && !top) return search.min;
  if (bottom && !top && bottom.load < search.max) return Math.min(bottom.load * 2, search.max);
  const between = bottom && top && loadBetween(search, bottom.load, top.load);
  return between ?? [top, bottom].find((end) => end && !end.confirmed)?.load;
}

/** No search takes more probes than this. Most take about half as many. */
export function maxProbes({ min, max, precision }: Search): number {
  const doublings = Math.ceil(Math.log2(max / min));
  const halvings = Math.max(0, Math.ceil(Math.log2(Math.log(Math.min(2, max / min)) / Math.log1p(precision))));
  return PROBES_PER_LOAD * (1 + doublings + halvings);
}

/** The load to probe next, or null when the search is over. */
export function nextProbe(search: Search, probes: Probe[]): number | null {
  if (probes.length >= maxProbes(search)) return null;
  return wantedLoad(search, bracketOf(standingsOf(probes))) ?? null;
}

/** What the probes so far show. */
export function concludeSearch(search: Search, probes: Probe[]): SearchOutcome {
  const standings = standingsOf(probes);
  const { bottom, top } = bracketOf(standings);
  const held = bottom?.load ?? 0;
  const bracket: SearchOutcome['bracket'] = [held, standings.find(({ state }) => state === 'fails')?.load ?? null];
  const narrow = top && (bottom ? loadBetween(search, held, top.load) === undefined : top.load === search.min);

  let limit: SearchOutcome['limit'] = 'unfinished';
  if (top?.state === 'runner') limit = 'runner';
  else if (nextProbe(search, probes) === null) {
    if (narrow) limit = 'server';
    else if (held === search.max) limit = 'max';
  }
  if (limit === 'server') return { capacity: held, bracket, at_least: false, limit };
  return { capacity: bottom?.load ?? null, bracket, at_least: bottom !== undefined, limit };
}
