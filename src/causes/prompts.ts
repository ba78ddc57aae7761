import { type Finding, NOTABLE, type Pair } from './change';
import { loneAtEqualLength, msPerPromptToken, typicalLone } from './curves';
import { hitRateOf, ms, type Observed, share, whole } from './observed';

// Whether prompts take longer to read: because each token costs more, or because fewer come from the cache.

const FEWER_HITS = 0.03;
/** Lone prompts that are enough to overrule the engine's mean. */
const PLENTY = 10;
/** A slope through medians is rougher than the engine's own mean. */
const STEEPER = 1.12;

/** Null where it is unknown and could matter. */
function hitsOf(observed: Observed): number | null {
  const planned = observed.point.metrics.planned_cache_hit_rate.value ?? 1;
  return hitRateOf(observed) ?? (planned < FEWER_HITS ? 0 : null);
}

export function knowsHits({ old, current }: Pair): boolean {
  return hitsOf(old) !== null && hitsOf(current) !== null;
}

const uncachedOf = (observed: Observed): number =>
  (observed.point.metrics.input_tokens.mean ?? 0) * (1 - (hitsOf(observed) ?? 0));

/** A prompt shares its step with the running replies, so a slower step alone lengthens its prefill. */
function ownPrefillMs({ engine, stepMs }: Observed, both: boolean): number | null {
  return engine.prefill_time === null ? null : Math.max(0, engine.prefill_time - (both ? (stepMs ?? 0) : 0));
}

function ownPrefills({ old, current }: Pair): [number, number] | undefined {
  const both = old.stepMs !== null && current.stepMs !== null;
  const [before, after] = [ownPrefillMs(old, both), ownPrefillMs(current, both)];
  return before === null || after === null ? undefined : [before, after];
}

/** How much more there is to read in the step that a prompt is in. Less is not counted: part of a prefill's time is fixed. */
function moreToRead({ old, current }: Pair): number {
  const longer = uncachedOf(current) / Math.max(1, uncachedOf(old));
  const together = (current.profile?.prefilled_together ?? 1) / (old.profile?.prefilled_together ?? 1);
  return Math.max(1, longer) * Math.max(1, together);
}

/** The engine tells only a mean, which one pause can raise. The median of lone prompts then shows none of it. */
function isOnlyInTheMean({ old, current }: Pair, extraMs: number): boolean {
  if (!old.profile || !current.profile) return false;
  const plenty = [old.profile, current.profile].every((profile) => (typicalLone(profile)?.n ?? 0) >= PLENTY);
  const lone = plenty && loneAtEqualLength(old.profile, current.profile);
  // Prompts that are read together each take the time of all.
  return !!lone && (lone.currentMs - lone.oldMs) * current.profile.prefilled_together < extraMs / 4;
}

function byEngine(pair: Pair, [before, after]: [number, number]): Finding {
  const { old, current } = pair;
  const [theirs, ours] = [old.engine.prefill_time as number, current.engine.prefill_time as number];
  const more = moreToRead(pair);
  const extraMs = Math.min(after - before * more, ours - theirs * more);
  const [mine, other] = [current, old].map(uncachedOf).map(whole);
  const tokens = `${mine} ${knowsHits(pair) ? 'uncached ' : ''}prompt tokens${mine === other ? ' in both' : ` against ${other}`}`;
  if (extraMs >= (NOTABLE - 1) * theirs * more) {
    const sentence = `Prefill takes ${ms(ours)} against ${ms(theirs)}, for ${tokens}.`;
    if (!isOnlyInTheMean(pair, extraMs)) return { kind: 'prefill', sentence, firstMs: extraMs };
    const doubt = 'But a typical prompt with none ahead of it is no slower, so only a few were held up.';
    return { kind: 'unknown', sentence: `${sentence} ${doubt}`, firstMs: extraMs };
  }
  return ours < NOTABLE * theirs ? { same: `prefill (${ms(ours)} against ${ms(theirs)})` } : undefined;
}

function byRecords({ old, current }: Pair): Finding {
  if (!old.profile || !current.profile) return undefined;
  const [before, after] = [msPerPromptToken(old.profile), msPerPromptToken(current.profile)];
  const lone = loneAtEqualLength(old.profile, current.profile);
  if (before === undefined || after === undefined || !lone) return undefined;
  const [theirs, ours] = [ms(1000 * before), ms(1000 * after)];
  const extraMs = Math.min((after - before) * (typicalLone(old.profile)?.tokens ?? 0), lone.currentMs - lone.oldMs);
  if (after < STEEPER * before || extraMs < (NOTABLE - 1) * lone.oldMs)
    return after < STEEPER * before
      ? { same: `the TTFT for each 1,000 uncached tokens (${ours} against ${theirs})` }
      : undefined;
  const sentence = `With no other prompt ahead, each 1,000 uncached tokens add ${ours} to the TTFT, against ${theirs}.`;
  return { kind: 'prefill', sentence, firstMs: extraMs };
}

export function slowerPrefill(pair: Pair): Finding {
  const prefills = ownPrefills(pair);
  const found = prefills ? byEngine(pair, prefills) : byRecords(pair);
  if (!found || 'same' in found || knowsHits(pair)) return found;
  const sentence = `${found.sentence} But the cache's hit rate is unknown, so more misses would look the same.`;
  return { ...found, kind: 'unknown', sentence };
}

/** What the added uncached tokens cost. `slowerMs` is what slower prefill already accounts for. */
function costOfMisses(pair: Pair, slowerMs: number): number {
  const { old, current } = pair;
  const prefills = ownPrefills(pair);
  if (prefills) return prefills[1] - prefills[0] - slowerMs;
  const [before, after] = [old, current].map(({ profile }) => profile && typicalLone(profile));
  const atMostMs = old.firstMs * (uncachedOf(current) / Math.max(1, uncachedOf(old)) - 1);
  return Math.min(
    atMostMs,
    before && after ? after.ttft_ms - before.ttft_ms - slowerMs : current.firstMs - old.firstMs,
  );
}

export function moreMisses(pair: Pair, slowerMs: number): Finding {
  const { old, current } = pair;
  const [before, after] = [hitsOf(old), hitsOf(current)];
  if (before === null || after === null) return undefined;
  // A slower server gets through fewer late turns. That lowers the hit rate, and gives a request no more to read.
  if (before - after < FEWER_HITS || uncachedOf(current) < NOTABLE * uncachedOf(old))
    return before < FEWER_HITS || before - after >= FEWER_HITS
      ? undefined
      : { same: `the cache's hit rate (${share(after)} against ${share(before)})` };
  return {
    kind: 'cache_misses',
    sentence: `${share(after)} of the prompt tokens came from the cache, against ${share(before)}, so a request has ${whole(uncachedOf(current))} to read, against ${whole(uncachedOf(old))}.`,
    firstMs: Math.max(0, costOfMisses(pair, slowerMs)),
  };
}
