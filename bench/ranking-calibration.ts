// How often `best` names a winner, and the right one, on settings whose truth is known. See docs/capacity.md.
import type { PhaseOutline } from '../src/core/outline';
import type { LoadPhase } from '../src/core/plan';
import { rankings } from '../src/gates/ranking';
import { stepsOf, type TrialStep } from '../src/plan/steps';
import { type Random, randomNormal } from '../src/util/random';
import { measured, outline, phase, point, trial } from '../test/gates/summaries';

const TRIAL_NOISE = 0.05;
/** The settings' trials with one number meet the same traffic, which moves them alike. */
const TRAFFIC_NOISE = 0.15;

/** One run of a phase, through the runner's own steps. `goodputs` has each setting's true value. */
export function rankingExperiment(
  random: Random,
  goodputs: readonly number[],
  repeat: PhaseOutline['repeat'],
): { winner: number | undefined; trials: number } {
  const settings = goodputs.map((_, setting) => ({ setting }));
  const plan = outline([{ ...phase(settings, [], { repeat }), best: { metric: 'goodput', stat: null } }], {
    baseline: null,
  });
  const planned = { kind: 'run', name: 'main', points: settings, repeat, interleave: true } as unknown as LoadPhase;
  const traffic = Array.from({ length: repeat.max }, () => Math.exp(TRAFFIC_NOISE * randomNormal(random)));
  const points = settings.map((params) => point(params, [], { offered: { rate: null, concurrency: 8 } }));
  const steps = stepsOf(planned, { outline: plan }, null);
  let trials = 0;
  for (let next = steps.next(); !next.done; trials++) {
    const step = next.value as TrialStep;
    const goodput = goodputs[step.point] * traffic[step.trial] * Math.exp(TRIAL_NOISE * randomNormal(random));
    const latest = trial(step.trial, { goodput });
    points[step.point].trials.push(latest);
    next = steps.next({ measured: measured(point(settings[step.point], [latest]), []), outcome: 'complete' });
  }
  const [{ best }] = rankings(plan, { points, searches: [], assertions: [] });
  return { winner: best?.setting as number | undefined, trials };
}
