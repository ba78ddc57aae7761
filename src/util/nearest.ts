import { closest, distance } from 'fastest-levenshtein';

/** A sentence that follows "unknown name": the nearest valid one, or all of them when none is near. */
export function suggest(name: string, valid: readonly string[]): string {
  if (valid.length === 0) return 'None is defined.';
  const lower = name.toLowerCase().slice(0, 100);
  const nearest = closest(lower, valid.slice(0, 1000));
  if (distance(lower, nearest) <= Math.max(2, lower.length / 2)) return `Did you mean "${nearest}"?`;
  return `The nearest is "${nearest}"; valid names: ${valid.slice(0, 40).join(', ')}.`;
}
