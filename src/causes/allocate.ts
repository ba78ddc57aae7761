import type { CauseKind } from '../core/cause';
import { sumOf } from '../util/arithmetic';
import { Blame } from './blame';
import type { Change, Pair } from './change';
import { readingShare, waitedFor } from './waiting';
import { otherLoad } from './work';

// Puts the time that a request lost down to the changes that were found. A change has a cost of its own, and it also
// keeps requests in the server for longer, which makes queues longer and batches larger.

/** Short of a full server, those knock-on effects are at most this many times a change's own cost. */
const MOST_KNOCK_ON = 4;
/** A server that reads prompts for this share of its time is full in that respect. */
const BUSY = 0.4;

export interface Changes {
  /** Those that make a request, or one of its steps, take longer. */
  costs: Change[];
  /** The one that makes requests wait: less room, or retries. */
  waits?: Change;
}

/** `own` is what every request pays alike, and `uneven` what falls on some: waiting, and steps that were held up. */
export interface Loss {
  own: Blame;
  uneven: Blame;
}

const readsPrompts = (kind: CauseKind): boolean => kind === 'prefill' || kind === 'cache_misses';
const blameOf = (changes: readonly Change[], key: 'firstMs' | 'tokenMs'): Blame =>
  changes.reduce((blame, change) => blame.add(change.kind, change[key] ?? 0), new Blame());

export interface Allocation {
  first: Loss;
  /** For each token after the first. */
  token: Loss;
  /** The time of the added tokens. */
  length: Blame;
  /** The added time before the first token that is no change's own cost. */
  waitingMs: number;
}

export function allocate(pair: Pair, { costs, waits }: Changes): Allocation {
  const { old, current } = pair;
  const [first, token] = [blameOf(costs, 'firstMs'), blameOf(costs, 'tokenMs')];
  const prompts = first.among(readsPrompts);
  const longer = costs.some(({ kind }) => kind === 'longer_replies');
  const length = new Blame().add(
    longer ? 'longer_replies' : 'unknown',
    (current.outputTokens - old.outputTokens) * (old.tokenMs ?? 0),
  );

  const slowerMs = (current.tokenMs ?? 0) - (old.tokenMs ?? 0) - token.total;
  const timed = old.stepMs !== null && current.stepMs !== null;
  const batchMs = timed ? Math.max(0, Math.min(slowerMs, (current.stepMs ?? 0) - (old.stepMs ?? 0) - token.total)) : 0;
  const stallMs = slowerMs - batchMs;
  const stalls = new Blame();
  if (waits?.kind === 'kv_cache') stalls.add('kv_cache', stallMs);
  else if (prompts.total > 0) stalls.spread(stallMs, prompts);
  else if (waits) stalls.add(waits.kind, stallMs);

  // Time outside the engine holds no place in it, so it has no knock-on effect.
  const service = new Blame()
    .addAll(first)
    .addAll(new Blame().addAll(token).addAll(stalls.among(readsPrompts)), current.outputTokens)
    .addAll(length.among(() => longer))
    .among((kind) => kind !== 'outside_engine' && !otherLoad(pair));
  const reason = waitedFor(current);
  const full = reason.kind === 'prefill' ? readingShare(current) >= BUSY : reason.sentence !== undefined;
  const knockOn = (ms: number, perRequest: number, weights = service): Blame => {
    const credible = full ? ms : Math.min(ms, (MOST_KNOCK_ON * weights.total) / perRequest);
    return new Blame().spread(credible, weights).add('unknown', ms - Math.max(0, credible));
  };
  // More replies in the batch meet more prompts, so stalls grow with it. Stalls from nowhere do not.
  const usualStallMs = Math.min(stallMs, Math.max(0, (old.tokenMs ?? 0) - (old.stepMs ?? 0)) * MOST_KNOCK_ON);
  const tokens = Math.max(1, current.outputTokens);
  const unevenToken = new Blame().addAll(stalls).addAll(knockOn(batchMs, tokens));
  if (stalls.total === 0) unevenToken.addAll(knockOn(usualStallMs, tokens)).add('unknown', stallMs - usualStallMs);

  const waitingMs = current.firstMs - old.firstMs - sumOf(costs, ({ firstMs = 0 }) => firstMs);
  const behindPrompts = reason.kind === 'prefill' && prompts.total > 0 && !otherLoad(pair);
  const waiting = waits
    ? new Blame().add(waits.kind, waitingMs)
    : knockOn(waitingMs, 1, behindPrompts ? prompts : service);
  // Misses may fall on a few prompts alone.
  const own = first.among((kind) => kind !== 'cache_misses');
  waiting.add('cache_misses', first.of('cache_misses'));
  return { first: { own, uneven: waiting }, token: { own: token, uneven: unevenToken }, length, waitingMs };
}
