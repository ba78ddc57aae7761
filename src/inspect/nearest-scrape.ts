import { formatCount, formatShare, formatValue, plural } from '../core/format';
import type { ScrapeRecord } from '../core/record';
import { SERIES_RULES } from '../engines/series';

const URLS_SHOWN = 4;
const SERIES_SHOWN = 4;

const GAUGES = {
  running: (value: number) => `${formatCount(value)} running`,
  waiting: (value: number) => `${formatCount(value)} waiting`,
  kvUsage: (value: number) => `KV cache ${formatShare(value)} full`,
};

/** The engine's own gauges, or else the first few series of whatever was scraped. */
function gaugesIn(values: Record<string, number>): string {
  const known = Object.entries(GAUGES).flatMap(([gauge, words]) => {
    const names = SERIES_RULES.flatMap(({ gauges }) => gauges?.[gauge as keyof typeof GAUGES] ?? []);
    const name = names.find((each) => values[each] !== undefined);
    return name === undefined ? [] : words(values[name] as number);
  });
  if (known.length > 0) return known.join(', ');
  const all = Object.entries(values).map(([name, value]) => `${name} ${formatCount(value)}`);
  const rest = all.length > SERIES_SHOWN ? [`and ${plural(all.length - SERIES_SHOWN, 'other')} in metrics.jsonl`] : [];
  return [...all.slice(0, SERIES_SHOWN), ...rest].join(', ') || 'no series';
}

const originOf = (url: string): string | undefined => /^\w+:\/\/[^/?]+/.exec(url)?.[0];

/** A sentence on the scrape nearest to a moment: of the request's own server if that was scraped, or else of each URL. */
export function nearestScrapes(scrapes: Iterable<ScrapeRecord>, atMs: number, moment: string, url: string): string[] {
  const distance = ({ at_ms }: ScrapeRecord): number => Math.abs(at_ms - atMs);
  const nearest = new Map<string, ScrapeRecord>();
  for (const scrape of scrapes) {
    const best = nearest.get(scrape.url);
    if (!best || distance(scrape) < distance(best)) nearest.set(scrape.url, scrape);
  }
  const all = [...nearest.values()];
  const own = all.filter((scrape) => originOf(scrape.url) === originOf(url));
  const shown = own.length > 0 ? own : all;
  const sentences = shown.slice(0, URLS_SHOWN).map((scrape) => {
    const when = `${formatValue(distance(scrape), 'ms')} ${scrape.at_ms < atMs ? 'before' : 'after'} ${moment}`;
    return `${scrape.url}, ${when}: ${scrape.values ? gaugesIn(scrape.values) : `it failed (${scrape.error})`}.`;
  });
  const left = shown.length - sentences.length;
  return left > 0 ? [...sentences, `metrics.jsonl has ${plural(left, 'more URL')}.`] : sentences;
}
