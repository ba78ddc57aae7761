import type { Operator } from '../core/check';
import type { PointName } from '../core/comparison';
import { formatPrecise } from '../core/format';
import type { Unit } from '../core/metrics/definition';
import { referenceOf } from '../core/reference';
import type { RequestRef } from '../core/summary';

export const MUST_BE: Record<Operator, string> = {
  '<': 'under',
  '<=': 'at most',
  '>': 'over',
  '>=': 'at least',
  '==': 'exactly',
};

export function sentences(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}

export function describeWorst(
  { phase, params }: PointName,
  worst: readonly RequestRef[],
  unit: Unit,
): string | undefined {
  const listed = worst.slice(0, 3).map(({ trial, session, turn, status, value }) => {
    // Under a check on goodput or on a share, a request's value is its whole time, which is not what failed.
    const shown = value !== null && unit !== 'share' && unit !== 'requests/s';
    const facts = [shown && formatPrecise(value, unit), status !== 'ok' && status];
    const detail = facts.filter(Boolean).join(', ');
    return `${referenceOf({ phase, params, trial, session, turn })}${detail && ` (${detail})`}`;
  });
  return listed.length > 0 ? `Worst requests: ${listed.join(', ')}.` : undefined;
}

export function runnerWasLimit(where: string): string {
  return `The runner itself was the limit in ${where}, so this figure says little about the server. Give the runner more workers or a quieter machine, or lower the load.`;
}
