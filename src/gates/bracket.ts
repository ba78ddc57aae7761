import type { SearchOutcome } from '../core/comparison';
import { isWhole, type Search } from '../core/search';
import { type LoadVerdict, lackOfSamples, loadVerdicts, PROBES_PER_LOAD } from './load-verdict';
import type { Probe } from './probe';

// The first stage of a search: it doubles the load until one fails, halves the bracket until it is narrow, and then
// probes both of its ends again.

interface Bracket {
  /** The highest load that holds, under any that clearly fails or whose probes were void. */
  bottom: LoadVerdict | undefined;
  /** The next load above it. Undefined while the climb goes on. */
  top: LoadVerdict | undefined;
  /** A load between them that needs another probe. */
  open: LoadVerdict | undefined;
}

/** A doubtful load does not stop the climb, and is forgotten if a higher one holds. */
function bracketOf({ max }: Search, verdicts: LoadVerdict[]): Bracket {
  const ceiling = verdicts.find(({ state }) => state !== 'holds' && state !== 'doubtful' && state !== 'open');
  const reached = verdicts.filter(({ load }) => load <= (ceiling?.load ?? max));
  const bottom = reached.findLast(({ state }) => state === 'holds');
  const above = reached.filter(({ load }) => load > (bottom?.load ?? 0));
  const climbed = ceiling !== undefined || reached.at(-1)?.load === max;
  return {
    bottom,
    top: climbed ? above.find(({ state }) => state !== 'open') : undefined,
    open: above.find(({ state }) => state === 'open'),
  };
}

/** With no more digits than the search's precision needs. */
export function roundLoad(search: Search, load: number): number {
  const digits = Math.min(Math.ceil(-Math.log10(search.precision / 2)) + 1, 15);
  return isWhole(search) ? Math.round(load) : Number(load.toPrecision(digits));
}

/** Undefined when the two are close enough. */
function loadBetween(search: Search, low: number, high: number): number | undefined {
  if (high <= low * (1 + search.precision)) return undefined;
  const load = roundLoad(search, Math.sqrt(low * high));
  return load > low && load < high ? load : undefined;
}

/** The first stage takes no more probes than this. Most take about half as many. */
export function maxProbes({ min, max, precision, probes }: Omit<Search, 'holds'>): number {
  const doublings = Math.ceil(Math.log2(max / min));
  const halvings = Math.max(0, Math.ceil(Math.log2(Math.log(Math.min(2, max / min)) / Math.log1p(precision))));
  // The first probe may only serve to learn how long the others must settle.
  return PROBES_PER_LOAD * (1 + doublings + halvings) + (probes?.timing ? 1 : 0);
}

/** Whether the probes that are left could give this load the samples that its percentiles lack. */
function canGainSamples({ counted }: LoadVerdict, probesLeft: number): boolean {
  const lack = lackOfSamples(counted);
  return lack !== undefined && (lack.has / counted.length) * (counted.length + probesLeft) >= lack.needed;
}

/** The load to probe next, or null when this stage is over. */
export function nextLoad(search: Search, probes: readonly Probe[]): number | null {
  const left = maxProbes(search) - probes.length;
  if (left <= 0) return null;
  const verdicts = loadVerdicts(probes);
  const { bottom, top, open } = bracketOf(search, verdicts);
  const highest = verdicts.at(-1)?.load;
  if (highest === undefined) return search.min;
  if (open) return open.load;
  if (!top && highest < search.max) return Math.min(highest * 2, search.max);
  const between = bottom && top && loadBetween(search, bottom.load, top.load);
  const unconfirmed = [top, bottom].find((end) => end && !end.confirmed);
  const thin = search.probes && bottom && canGainSamples(bottom, left) ? bottom : undefined;
  return between ?? (unconfirmed ?? thin)?.load ?? null;
}

/** What the probes so far show. */
export function bracketOutcome(search: Search, probes: readonly Probe[]): SearchOutcome {
  const verdicts = loadVerdicts(probes);
  const { bottom, top } = bracketOf(search, verdicts);
  // A load that held only in probes that had not settled may have steered the climb, and is no result.
  const shown = verdicts.findLast(
    ({ load, state, counted }) => state === 'holds' && counted.length > 0 && load <= (bottom?.load ?? 0),
  );
  const held = shown?.load ?? 0;
  const failed = top?.state === 'doubtful' ? top : verdicts.find(({ state }) => state === 'fails');
  const bracket: SearchOutcome['bracket'] = [held, failed?.load ?? null];
  const narrow = top && (shown ? loadBetween(search, held, top.load) === undefined : top.load === search.min);

  let limit: SearchOutcome['limit'] = 'unfinished';
  if (top && top.state !== 'fails' && top.state !== 'doubtful') limit = top.state as SearchOutcome['limit'];
  else if (nextLoad(search, probes) === null) {
    if (narrow) limit = 'server';
    else if (held === search.max) limit = 'max';
  }
  if (limit === 'server') return { capacity: held, bracket, at_least: false, limit };
  return { capacity: shown?.load ?? null, bracket, at_least: shown !== undefined, limit };
}
