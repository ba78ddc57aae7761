import { figureOf } from '../core/metrics/lookup';
import type { Allocation } from './allocate';
import { Blame } from './blame';
import type { Pair } from './change';
import type { Observed } from './observed';
import { type TimeInQuestion, tailShare } from './subject';

export function meanOf({ firstMs, decodeMs, tokenMs }: Observed, aspect: TimeInQuestion['aspect']): number {
  return { first_token: firstMs, each_token: tokenMs ?? 0, request: firstMs + decodeMs }[aspect];
}

/** The time that was lost in the part of a request, and at the statistic, that a check is about. */
export function lossIn(
  { first, token, length }: Allocation,
  { aspect, subject }: TimeInQuestion,
  pair: Pair,
  ofTokens = false,
): Blame {
  const { old, current } = pair;
  const [own, uneven] = (['own', 'uneven'] as const).map((part) => {
    const blame = new Blame().addAll(first[part], aspect === 'each_token' ? 0 : 1);
    return blame.addAll(token[part], { first_token: 0, each_token: 1, request: current.outputTokens }[aspect]);
  }) as [Blame, Blame];
  if (aspect === 'request' && !ofTokens) own.addAll(length);
  const [before, after] = [figureOf(old.figures, subject), figureOf(current.figures, subject)];
  const tail = tailShare(subject.stat, current);
  if (tail >= 0.5 || !before || !after) return own.addAll(uneven);
  // What falls on a few requests weighs far more in a tail than in the mean, and what all of them pay does not.
  const blame = new Blame().addAll(own, Math.max(1, before / Math.max(meanOf(old, aspect), 0.001)));
  const excessMs = after - before - blame.total;
  const explainedMs = Math.min(Math.max(excessMs, uneven.total), uneven.total / tail);
  return blame.spread(explainedMs, uneven).add('unknown', excessMs - explainedMs);
}
