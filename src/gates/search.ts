import type { SearchOutcome } from '../core/comparison';
import type { Search } from '../core/outline';
import type { MeasuredPoint } from '../core/summary';
import { type LoadVerdict, loadVerdicts, PROBES_PER_LOAD, type Probe } from './load-verdict';

export { type Probe, probeHolds } from './load-verdict';

export function probeOf(load: number, { summary, readings }: MeasuredPoint): Probe {
  return { load, valid: summary.valid, readings };
}

interface Bracket {
  /** The highest load that holds, under any that clearly fails or that the runner cannot send or measure. */
  bottom: LoadVerdict | undefined;
  /** The next load above it. Undefined while the climb goes on. */
  top: LoadVerdict | undefined;
  /** A load between them that needs another probe. */
  open: LoadVerdict | undefined;
}

/** A doubtful load does not stop the climb, and is forgotten if a higher one holds. */
function bracketOf({ max }: Search, verdicts: LoadVerdict[]): Bracket {
  const ceiling = verdicts.find(({ state }) => state === 'fails' || state === 'runner' || state === 'unmeasured');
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

/** Undefined when the two are close enough. */
function loadBetween({ key, precision }: Search, low: number, high: number): number | undefined {
  if (high <= low * (1 + precision)) return undefined;
  const middle = Math.sqrt(low * high);
  const digits = Math.min(Math.ceil(-Math.log10(precision / 2)) + 1, 15);
  const load = key === 'concurrency' ? Math.round(middle) : Number(middle.toPrecision(digits));
  return load > low && load < high ? load : undefined;
}

/** Doubles the load until one fails, halves the bracket until it is narrow, then confirms both of its ends. */
function wantedLoad(search: Search, verdicts: LoadVerdict[]): number | undefined {
  const { bottom, top, open } = bracketOf(search, verdicts);
  const highest = verdicts.at(-1)?.load;
  if (highest === undefined) return search.min;
  if (open) return open.load;
  if (!top && highest < search.max) return Math.min(highest * 2, search.max);
  const between = bottom && top && loadBetween(search, bottom.load, top.load);
  return between ?? [top, bottom].find((end) => end && !end.confirmed)?.load;
}

/** No search takes more probes than this. Most take about half as many. */
export function maxProbes({ min, max, precision }: Pick<Search, 'min' | 'max' | 'precision'>): number {
  const doublings = Math.ceil(Math.log2(max / min));
  const halvings = Math.max(0, Math.ceil(Math.log2(Math.log(Math.min(2, max / min)) / Math.log1p(precision))));
  return PROBES_PER_LOAD * (1 + doublings + halvings);
}

/** The load to probe next, or null when the search is over. */
export function nextProbe(search: Search, probes: Probe[]): number | null {
  if (probes.length >= maxProbes(search)) return null;
  return wantedLoad(search, loadVerdicts(probes)) ?? null;
}

/** What the probes so far show. */
export function concludeSearch(search: Search, probes: Probe[]): SearchOutcome {
  const verdicts = loadVerdicts(probes);
  const { bottom, top } = bracketOf(search, verdicts);
  const held = bottom?.load ?? 0;
  const failed = top?.state === 'doubtful' ? top : verdicts.find(({ state }) => state === 'fails');
  const bracket: SearchOutcome['bracket'] = [held, failed?.load ?? null];
  const narrow = top && (bottom ? loadBetween(search, held, top.load) === undefined : top.load === search.min);

  let limit: SearchOutcome['limit'] = 'unfinished';
  if (top?.state === 'runner' || top?.state === 'unmeasured') limit = top.state;
  else if (nextProbe(search, probes) === null) {
    if (narrow) limit = 'server';
    else if (held === search.max) limit = 'max';
  }
  if (limit === 'server') return { capacity: held, bracket, at_least: false, limit };
  return { capacity: bottom?.load ?? null, bracket, at_least: bottom !== undefined, limit };
}
