import { type Check, isUpperLimit, percentileOf } from '../core/check';
import { formatList, formatPrecise } from '../core/format';
import type { Slo } from '../core/outline';
import { distinct } from '../util/lists';
import { printable } from '../util/printable';
import { formatDuration } from '../util/units';

/** What each latency is a time of: when it is the only limit, and when it is one of several on a request. */
const WORDS: Record<keyof Slo, [alone: string, beside: string]> = {
  ttft: ['first tokens within _', '_ to the first token'],
  tpot: ['replies within _ a token', '_ a token'],
  e2e: ['replies complete within _', '_ in all'],
};

function limitsInWords(share: number, slo: Slo): string {
  const limits = Object.entries(slo) as [keyof Slo, number][];
  const words = limits.map(([name, ms]) => WORDS[name][limits.length > 1 ? 1 : 0].replace('_', formatDuration(ms)));
  return `${formatPrecise(share, 'share')} of ${limits.length > 1 ? 'requests within ' : ''}${formatList(words)}`;
}

function checkInWords(check: Check, slos: readonly Slo[]): string {
  const { metric, stat, op, limit, text } = check;
  const percentile = percentileOf(stat);
  const [slo, otherSlo] = distinct(slos);
  if (limit.kind === 'fixed' && op !== '==') {
    if (metric === 'slo_rate' && !isUpperLimit(check) && slo && !otherSlo) return limitsInWords(limit.value, slo);
    if (Object.hasOwn(WORDS, metric) && percentile !== undefined && isUpperLimit(check))
      return limitsInWords(percentile / 100, { [metric]: limit.value });
  }
  return printable(text);
}

/** A search's `holds` for someone who has not read the plan: `95% of first tokens within 300ms`. */
export function objectiveOf(holds: readonly Check[], slos: readonly Slo[]): string {
  return formatList(holds.filter(({ implied }) => !implied).map((check) => checkInWords(check, slos)));
}
