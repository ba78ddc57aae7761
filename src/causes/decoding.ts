import { plural } from '../core/format';
import { type Finding, NOTABLE, type Pair } from './change';
import { stepsAtEqualLoad } from './curves';
import { ms, share } from './observed';

/** A prompt waits for half of the step in progress, and is read in the next. */
const STEPS_TO_FIRST_TOKEN = 1.5;
/** A mean that holds stalls too is rougher than a step's own time. */
const CLEARLY = 1.1;

/** Whether the engine's own clock shows little of a slowdown that the runner saw, as behind a proxy that throttles. */
function slowedOnTheWay({ old, current }: Pair): boolean {
  const [before, after] = [old.engine.decode_time, current.engine.decode_time];
  if (before === null || after === null || old.figures !== old.point) return false;
  // The two clocks must have agreed before, or they are of different requests.
  const agreed = Math.abs(before - old.decodeMs) < 0.1 * old.decodeMs;
  return agreed && after - before < 0.3 * (current.decodeMs - old.decodeMs) && after < current.decodeMs / NOTABLE;
}

function acceptance({ old, current }: Pair): string {
  const [before, after] = [old.engine.acceptance_rate, current.engine.acceptance_rate];
  if (before === null || (after ?? 0) * NOTABLE > before) return '';
  return after === null
    ? ` The baseline had speculative decoding, and accepted ${share(before)} of its draft tokens.`
    : ` The model accepts ${share(after)} of the draft tokens, against ${share(before)}.`;
}

/** For replies whose gaps could not be timed. It holds only if nothing else changed, since it cannot allow for load. */
export function slowerTokens(pair: Pair): Finding {
  const { old, current } = pair;
  const othersKnown = [old, current].every(({ engine }) => engine.prefill_time !== null && engine.decode_time !== null);
  if (!othersKnown || !old.tokenMs || !current.tokenMs || current.tokenMs < CLEARLY * old.tokenMs) return undefined;
  const sentence = `A token takes ${ms(current.tokenMs)} to decode, against ${ms(old.tokenMs)}.${acceptance(pair)}`;
  return { kind: 'decode', sentence, tokenMs: current.tokenMs - old.tokenMs };
}

export function slowerSteps(pair: Pair): Finding {
  const { old, current } = pair;
  const steps = old.profile && current.profile && stepsAtEqualLoad(old.profile, current.profile);
  if (!steps || old.stepMs === null || current.stepMs === null) return undefined;
  const { streams, oldMs, currentMs } = steps;
  const times = `${ms(currentMs)} against ${ms(oldMs)}`;
  if (currentMs < NOTABLE * oldMs) return { same: `a token's decoding at equal load (${times})` };
  // A step that costs more at equal load, and no more at the load that the run really had, slowed nothing.
  if (current.stepMs < NOTABLE * old.stepMs) return undefined;
  const tokenMs = Math.min(old.stepMs * (currentMs / oldMs - 1), current.stepMs - old.stepMs);
  if (slowedOnTheWay(pair)) {
    const sentence = `A token takes ${times} to arrive, while the engine's own decoding takes ${ms(current.engine.decode_time)} a request, against ${ms(old.engine.decode_time)}.`;
    return { kind: 'outside_engine', sentence, tokenMs: (current.tokenMs ?? 0) - (old.tokenMs ?? 0) };
  }
  const sentence = `At equal load, about ${plural(Math.round(streams), 'stream')}, a token takes ${times} to decode.${acceptance(pair)}`;
  return { kind: 'decode', sentence, tokenMs, firstMs: STEPS_TO_FIRST_TOKEN * tokenMs };
}
