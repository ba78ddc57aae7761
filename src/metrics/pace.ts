import { sum } from '../util/arithmetic';
import type { TokenAccount } from './token-account';

// Works out how fast tokens were made from when their frames arrived. A buffer on the way delivers them in bursts.

/** A reply came in bursts if more than this share of its frames arrived together with the one before. */
const BURSTY_SHARE = 1 / 3;
/** Bursts that follow each other this much faster than the whole reply took are pieces of a single release. */
const LEAST_SHARE_OF_WHOLE = 0.1;

export interface Pace {
  /** Null where it cannot be told. */
  tpotMs: number | null;
  delivery?: 'one_burst' | 'bursts';
}

/**
 * The gap under which two frames arrived together. A gateway that replays a finished reply takes up to a millisecond
 * for each frame, and no engine takes less than a tenth of one. In between, it is a twentieth of a token's mean time.
 */
export function togetherWithin(replyMs: number, frames: number): number {
  return Math.min(1, Math.max(0.1, (0.05 * replyMs) / Math.max(1, frames)));
}

/** `midFrameMs` is as in `Observed`. `replyMs` is from the send to the end. */
export function paceOf(
  account: TokenAccount,
  midFrameMs: readonly number[],
  togetherMs: number,
  replyMs: number,
): Pace {
  const { frameMs, frameTokens, tokens, firstTokens } = account;
  const frames = frameMs.length;
  if (frames === 0 || tokens <= 1) return { tpotMs: null };
  let [opening, together] = [1, 0];
  for (let frame = 1; frame < frames; frame++) {
    if ((frameMs[frame] as number) - (frameMs[frame - 1] as number) > togetherMs) continue;
    if (opening === frame) opening++;
    // Two frames that share one token are no sign of a buffer.
    if (frameTokens?.[frame - 1] !== 0 && frameTokens?.[frame] !== 0) together++;
  }
  // A full buffer ends inside a frame, whose tokens had then been made too.
  if (opening > 1 && opening < frames && midFrameMs.includes(frameMs[opening - 1] as number)) opening++;
  // The tokens of the first burst were made before it arrived, so only the later ones were made in the time since.
  const before = frameTokens
    ? Math.max(1, sum(frameTokens.slice(0, opening)))
    : firstTokens + ((opening - 1) * (tokens - firstTokens)) / Math.max(1, frames - 1);
  if (opening === frames || before >= tokens) return { tpotMs: null, delivery: 'one_burst' };
  const tpotMs = ((frameMs.at(-1) as number) - (frameMs[0] as number)) / (tokens - before);
  if (together <= BURSTY_SHARE * (frames - 1)) return { tpotMs };
  const released = tpotMs < (LEAST_SHARE_OF_WHOLE * replyMs) / tokens;
  return released ? { tpotMs: null, delivery: 'one_burst' } : { tpotMs, delivery: 'bursts' };
}
