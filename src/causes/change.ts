import type { CauseKind } from '../core/cause';
import type { Observed } from './observed';

/** Less than this is within what two runs of one build differ by. */
export const NOTABLE = 1.05;

export interface Pair {
  old: Observed;
  current: Observed;
}

/** Something that differs between two runs at equal load, and so is not merely the effect of a longer queue. */
export interface Change {
  kind: CauseKind;
  sentence: string;
  /** What it adds by itself to the time until the first token, and to the time of each later token. */
  firstMs?: number;
  tokenMs?: number;
}

/** What was compared and found no worse, as a phrase: "a decoding step at equal load (12.1ms against 12.0ms)". */
export interface Unchanged {
  same: string;
}

export type Finding = Change | Unchanged | undefined;

export function isChange(finding: Finding): finding is Change {
  return finding !== undefined && 'kind' in finding;
}
