import { ENGINES } from './table';

// A scraped URL can be any engine's, so every engine's rules apply to every scrape.

export const SERIES_RULES = ENGINES.flatMap(({ series }) => series ?? []);

export const BUSY_GAUGES = SERIES_RULES.flatMap(({ busy }) => busy);

export function isMirrorLabel(name: string, label: string): boolean {
  return SERIES_RULES.some(({ mirrors }) => mirrors?.(name, label));
}

const SPLIT_LABELS = new Map(SERIES_RULES.flatMap(({ splits = {} }) => Object.entries(splits)));

/** The label by which a histogram or counter is also stored. `family` is its name without `_sum`, `_count` or `_total`. */
export function splitLabelOf(family: string): string | undefined {
  return SPLIT_LABELS.get(family);
}

export const KV_USAGE_GAUGES = SERIES_RULES.flatMap(({ gauges }) => gauges?.kvUsage ?? []);

export function isEngineSeries(name: string): boolean {
  return SERIES_RULES.some(({ prefix }) => name.startsWith(prefix));
}
