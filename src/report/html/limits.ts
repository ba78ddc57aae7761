// The plan's limits, as lines on a chart.

import type { Check, Subject } from '../../core/check';
import { formatValue } from '../../core/format';
import type { PointOutline, Slo } from '../../core/outline';
import type { Rule } from './chart';
import { clip } from './markup';

const LIMITS_DRAWN = 4;

/** The checks of whole points against fixed limits. */
export function fixedChecks(outlines: PointOutline[]): Check[] {
  return outlines
    .flatMap((outline) => outline.search?.holds ?? outline.checks)
    .filter(({ limit, where = {} }) => limit.kind === 'fixed' && Object.keys(where).length === 0);
}

/** The checks on this very measure, and the `slo` limits on its metric. */
export function limitRules(outlines: PointOutline[], { metric, stat }: Subject, axis: Rule['axis']): Rule[] {
  const limits = new Map<number, string>();
  for (const slo of outlines.flatMap((outline) => Object.values(outline.slo))) {
    const limit = slo[metric as keyof Slo];
    if (limit !== undefined) limits.set(limit, `SLO ${formatValue(limit, 'ms')}`);
  }
  for (const check of fixedChecks(outlines)) {
    if (check.metric === metric && check.stat === stat && check.limit.kind === 'fixed')
      limits.set(check.limit.value, clip(check.text, 60));
  }
  return [...limits].slice(0, LIMITS_DRAWN).map(([value, label]) => ({ axis, value, label, color: 'bad' }));
}
