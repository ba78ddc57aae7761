import { ENGINES } from './table';

// A scraped URL can be any engine's, so every engine's rules apply to every scrape.

export const SERIES_RULES = ENGINES.flatMap(({ series }) => series ?? []);

export const BUSY_GAUGES = SERIES_RULES.flatMap(({ busy }) => busy);

export function isMirrorLabel(name: string, label: string): boolean {
  return SERIES_RULES.some(({ mirrors }) => mirrors?.(name, label));
}
