import { ENGINE_NAMES, ENGINES, engineOf } from './table';

// The parts of messages that list the engines.

function listed(items: readonly string[], beforeLast: string): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')}${beforeLast}${items.at(-1)}`;
}

/** Only the first pair has the verb, as in "A uses 1, B 2 and C 3". */
function paired(pairs: readonly [string, string | number][], verb: string): string[] {
  return pairs.map(([name, value], index) => (index === 0 ? `${name} ${verb} ${value}` : `${name} ${value}`));
}

const ports = ENGINES.map(({ title, port }): [string, number] => [title, port]);
const metricsFlags = ENGINES.flatMap(({ title, program = title, series }): [string, string][] =>
  series?.flag ? [[program, series.flag]] : [],
);

/** The engines that can be flushed. For example, "a, b or c". */
export const ENGINE_CHOICES = listed(
  ENGINE_NAMES.filter((engine) => engineOf({ engine })?.flush),
  ' or ',
);
/** For example, "A uses 1, B 2 and C 3". */
export const DEFAULT_PORTS = listed(paired(ports, 'uses'), ' and ');
/** For example, "A needs --x, and B --y". */
export const METRICS_FLAGS = listed(paired(metricsFlags, 'needs'), ', and ');
