// Puts the outcomes of a comparison into words, for the terminal and the page alike.

import type { Comparison, Judgement, Outcome, PointComparison, SearchComparison } from '../core/comparison';
import { formatCount, plural } from '../core/format';
import { groupBy } from '../util/lists';
import { printable } from '../util/printable';

export const OUTCOME_LABELS: Record<Outcome, string> = {
  worse: 'worse',
  better: 'better',
  no_clear_change: 'no clear change',
  identical: 'identical',
  not_judged: 'not judged',
};

export function outcomesIn({ points, searches }: Comparison): Outcome[] {
  return [...searches, ...[...points, ...searches].flatMap(({ metrics }) => metrics)].map(({ outcome }) => outcome);
}

/** `Of 14 figures: 2 worse, 0 better, 11 with no clear change, 1 identical.` */
export function outcomeTally(outcomes: Outcome[]): string {
  if (outcomes.length === 0) return 'The runs have no measured point in common.';
  const counts = Object.entries(OUTCOME_LABELS).flatMap(([outcome, label]) => {
    const count = outcomes.filter((each) => each === outcome).length;
    const words = outcome === 'no_clear_change' ? `with ${label}` : label;
    return count > 0 || outcome === 'worse' || outcome === 'better' ? `${formatCount(count)} ${words}` : [];
  });
  return `Of ${plural(outcomes.length, 'figure')}: ${counts.join(', ')}.`;
}

/** Each reason once, with the figures that it kept from being judged, and then the notes that say something more. */
export function doubtsAbout(compared: PointComparison | SearchComparison): string[] {
  const figures: (Judgement & { metric: string })[] =
    'notes' in compared ? compared.metrics : [{ ...compared, metric: 'capacity' }, ...compared.metrics];
  const unjudged = figures.filter(({ outcome }) => outcome === 'not_judged');
  const pairs = unjudged.flatMap(({ metric, reasons = [] }) => reasons.map((reason) => ({ metric, reason })));
  const reasons = groupBy(pairs, ({ reason }) => reason).map((group) => ({
    reason: group[0].reason,
    which: group.length < unjudged.length ? ` (${group.map(({ metric }) => metric).join(', ')})` : '',
  }));
  const explained = groupBy(reasons, ({ which }) => which).map(
    (group) => `Not judged${group[0].which}: ${group.map(({ reason }) => reason).join(' ')}`,
  );
  const notes =
    'notes' in compared ? compared.notes.filter((note) => !pairs.some(({ reason }) => reason === note)) : [];
  return [...explained, ...notes].map(printable);
}
