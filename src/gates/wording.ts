import type { Operator, Unit } from '../core/check';
import type { BaselineComparison, RequestRef } from '../core/summary';

/** Five digits: enough to tell a value from a limit that it only just missed. */
export function amount(value: number, unit: Unit): string {
  const scaled = unit === 'share' ? value * 100 : value;
  const digits = Math.abs(scaled) >= 1e5 ? Math.round(scaled) : Number(scaled.toPrecision(5));
  if (unit === 'number') return `${digits}`;
  return unit === 'share' ? `${digits}%` : `${digits}${unit === 'ms' ? '' : ' '}${unit}`;
}

export function signed(change: number, scale: BaselineComparison['scale'], unit: Unit): string {
  const size = Number(Math.abs(change).toPrecision(3));
  const text = scale === 'ratio' ? amount(Number(size.toFixed(4)), 'share') : amount(size, unit).replace('%', 'pp');
  return `${change < 0 ? '-' : '+'}${text}`;
}

export const MUST_BE: Record<Operator, string> = {
  '<': 'under',
  '<=': 'at most',
  '>': 'over',
  '>=': 'at least',
  '==': 'exactly',
};

export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? '' : 's'}`;
}

export function sentences(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(' ');
}

export function describeWorst(worst: readonly RequestRef[], unit: Unit): string | undefined {
  const listed = worst.slice(0, 3).map(({ trial, session, turn, status, value }) => {
    const facts = [value !== null && unit !== 'share' && amount(value, unit), status !== 'ok' && status];
    const detail = facts.filter(Boolean).join(', ');
    return `trial ${trial} session ${session} turn ${turn}${detail && ` (${detail})`}`;
  });
  return listed.length > 0 ? `Worst requests: ${listed.join('; ')}.` : undefined;
}

export function runnerWasLimit(where: string): string {
  return `The runner itself was the limit in ${where}, so this figure says little about the server. Give the runner more workers or a quieter machine, or lower the load.`;
}
