import { LIMITS } from '../core/limits';
import type { ReplyTimings } from '../core/record';
import { asCount } from '../util/json';
import { roundMs } from '../util/units';

type ToldTimings = { [Key in keyof ReplyTimings]?: unknown };

/** A time in another unit, as milliseconds. */
export function scaled(value: unknown, msPerUnit: number): number | undefined {
  return typeof value === 'number' ? value * msPerUnit : undefined;
}

function asMs(value: unknown): number | undefined {
  return typeof value === 'number' && value >= 0 && value <= LIMITS.timerMs ? roundMs(value) : undefined;
}

function asTally(value: unknown): number | undefined {
  const count = asCount(value);
  return count !== undefined && count <= LIMITS.requestTokens ? count : undefined;
}

/** The counts mean something only as ratios of each other, so they are kept or dropped together. */
function soundDrafts(told: ToldTimings): ReplyTimings {
  const [drafted, accepted, drafts] = [told.drafted, told.accepted, told.drafts].map(asTally);
  if (drafted === undefined || accepted === undefined || accepted > drafted) return {};
  return { drafted, accepted, drafts: drafts === 0 && drafted > 0 ? undefined : drafts };
}

/** Keeps those of a reply's own timings that could be true. Returns undefined if there are none. */
export function soundTimings(told: ToldTimings): ReplyTimings | undefined {
  const kept = Object.entries({
    queue_ms: asMs(told.queue_ms),
    prefill_ms: asMs(told.prefill_ms),
    decode_ms: asMs(told.decode_ms),
    total_ms: asMs(told.total_ms),
    preemptions: asTally(told.preemptions),
    ...soundDrafts(told),
  }).filter(([, value]) => value !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
