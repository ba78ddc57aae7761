import { ENGINES } from './table';

// A scraped URL can be any engine's, so every engine's rules apply to every scrape.

const RULES = ENGINES.flatMap(({ series }) => series ?? []);

export const BUSY_GAUGES = RULES.flatMap(({ busy }) => busy);

/** The name under which a series is stored, whichever way a server or a check spells it. */
export function seriesName(name: string): string {
  return RULES.reduce((spelt, { respell }) => respell?.(spelt) ?? spelt, name);
}

export function isMirrorLabel(name: string, label: string): boolean {
  return RULES.some(({ mirrors }) => mirrors?.(name, label));
}
