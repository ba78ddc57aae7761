import { type Finding, NOTABLE, type Pair } from './change';
import { loneAtEqualLength } from './curves';
import { ms } from './observed';

/** Timers and sockets alone move a TTFT by this much. */
const GRAIN_MS = 1;
/** The other changes' own effects are estimates, so they are given this much room. */
const SLACK = 1.5;

/** `explainedMs` is what the other changes add to the time until the first token. */
export function slowerOutside({ old, current }: Pair, explainedMs: number): Finding {
  const [before, after] = [old.engine.outside_time, current.engine.outside_time];
  const prefills = [old.engine.prefill_time, current.engine.prefill_time] as const;
  const longerPrefillMs = Math.max(0, (prefills[1] ?? 0) - (prefills[0] ?? Infinity));
  const leastMs = Math.max(GRAIN_MS, (NOTABLE - 1) * old.firstMs);
  if (before !== null && after !== null) {
    const times = `${ms(after)} against ${ms(before)}`;
    // Some engines start their clock only when the step in progress ends, and that step may be another's prefill.
    const firstMs = after - before - Math.min(longerPrefillMs, explainedMs);
    if (firstMs < leastMs)
      return after - before < leastMs ? { same: `the time outside the engine (${times})` } : undefined;
    return { kind: 'outside_engine', sentence: `Of the TTFT, ${times} is spent outside the engine.`, firstMs };
  }
  const lone = old.profile && current.profile && loneAtEqualLength(old.profile, current.profile);
  if (!lone) return undefined;
  const times = `${ms(lone.currentMs)} against ${ms(lone.oldMs)}`;
  const longerMs = lone.currentMs - lone.oldMs;
  const firstMs = Math.min(longerMs, current.firstMs - old.firstMs) - SLACK * Math.max(explainedMs, longerPrefillMs);
  if (firstMs < Math.max(leastMs, 2 * (NOTABLE - 1) * lone.oldMs))
    return lone.currentMs < NOTABLE * lone.oldMs
      ? { same: `the TTFT of a prompt with none ahead of it (${times})` }
      : undefined;
  const sentence = `A prompt with none ahead of it has a TTFT of ${times}`;
  return prefills.includes(null)
    ? { kind: 'unknown', sentence: `${sentence}. Slower prefill, a gateway or the network would do that.`, firstMs }
    : {
        kind: 'outside_engine',
        sentence: `${sentence}, and the engine's own prefill does not account for that.`,
        firstMs,
      };
}
