import type { LonePrompts, Profile, StepTime } from '../core/profile';
import { sumOf } from '../util/arithmetic';

// Reads two profiles at the same load, and at the same length of prompt.

type Curve = readonly (readonly [x: number, y: number])[];

/** A curve is read this far beyond its ends, since the loads of two runs seldom match exactly. */
const REACH = 1.1;
const FEWEST_LONE = 3;

function readAt(curve: Curve, x: number): number | undefined {
  const [first, last] = [curve[0], curve.at(-1)];
  if (!first || !last || x < first[0] / REACH || x > last[0] * REACH) return undefined;
  const next = curve.findIndex(([at]) => at >= x);
  if (next <= 0) return next === 0 ? first[1] : last[1];
  const [[x0, y0], [x1, y1]] = curve.slice(next - 1, next + 1) as [Curve[number], Curve[number]];
  return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
}

function curveOf(steps: readonly StepTime[], key: 'ms' | 'calm_ms'): Curve {
  return steps.flatMap(({ streams, [key]: ms }) => (ms === undefined ? [] : [[streams, ms] as const]));
}

export interface StepsAtEqualLoad {
  streams: number;
  oldMs: number;
  currentMs: number;
}

/**
 * Over the loads that both runs met, weighted by the time that they spent at each. Calm steps come first, because a
 * request that has not begun to stream can still be in the batch.
 */
export function stepsAtEqualLoad(old: Profile, current: Profile): StepsAtEqualLoad | undefined {
  for (const key of ['calm_ms', 'ms'] as const) {
    const [before, after] = [curveOf(old.steps, key), curveOf(current.steps, key)];
    const shared = [...old.steps, ...current.steps].flatMap(({ streams, share }) => {
      const [oldMs, currentMs] = [readAt(before, streams), readAt(after, streams)];
      return oldMs && currentMs ? [{ share, streams, oldMs, currentMs }] : [];
    });
    const weight = sumOf(shared, ({ share }) => share);
    const mean = (of: keyof StepsAtEqualLoad): number => sumOf(shared, (each) => each.share * each[of]) / weight;
    if (weight > 0) return { streams: mean('streams'), oldMs: mean('oldMs'), currentMs: mean('currentMs') };
  }
  return undefined;
}

/** The middle one of a profile's lone prompts, if there are enough of them to go by. */
export function typicalLone({ lone_prompts }: Profile): LonePrompts | undefined {
  const middle = lone_prompts[Math.floor(lone_prompts.length / 2)];
  return middle && middle.n >= FEWEST_LONE ? middle : undefined;
}

/** What each further uncached token adds to a lone prompt's TTFT. Undefined where their lengths hardly differ. */
export function msPerPromptToken({ lone_prompts: [short, , long] }: Profile): number | undefined {
  return short && long ? Math.max(0, long.ttft_ms - short.ttft_ms) / (long.tokens - short.tokens) : undefined;
}

/** The TTFT of a lone prompt in each run, at the old one's length where the new one's slope is known. */
export function loneAtEqualLength(old: Profile, current: Profile): { oldMs: number; currentMs: number } | undefined {
  const [before, after] = [typicalLone(old), typicalLone(current)];
  if (!before || !after) return undefined;
  const shiftMs = (msPerPromptToken(current) ?? 0) * (after.tokens - before.tokens);
  return { oldMs: before.ttft_ms, currentMs: after.ttft_ms - shiftMs };
}
