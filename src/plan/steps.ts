import type { TrialEnd } from '../core/manifest';
import type { Outline, PhaseOutline } from '../core/outline';
import { type Action, isLoadPhase, type LoadPhase, type Phase, type Point } from '../core/plan';
import type { ProbeOrder, Search } from '../core/search';
import type { MeasuredPoint, Summary } from '../core/summary';
import { looksOf } from '../gates/evidence';
import { type Probe, probeOf } from '../gates/probe';
import { contendersLeft, needsMoreTrials, type PointSoFar, withTrial } from '../gates/repeats';
import { nextProbe } from '../gates/search';

export interface TrialStep {
  kind: 'trial';
  phase: LoadPhase;
  point: number;
  trial: number;
  /** What a search has chosen. */
  probe: ProbeOrder | null;
}

export type Step = Action | TrialStep;

/** What the plan needs to know of a measured trial, to choose the next step. */
export interface Finished {
  measured: MeasuredPoint;
  outcome: TrialEnd['outcome'];
}

/** Yields each step, and is sent the result of each measured trial. */
export type Steps = Generator<Step, void, Finished | undefined>;

function* searchSteps(phase: LoadPhase, point: number, search: Search): Steps {
  const probes: Probe[] = [];
  for (let probe = nextProbe(search, probes); probe !== null; probe = nextProbe(search, probes)) {
    const finished = (yield { kind: 'trial', phase, point, trial: probes.length, probe }) as Finished;
    probes.push(probeOf(search, { ...probe, isFirst: probes.length === 0 }, finished.measured));
  }
}

/** `choose` is asked at each look past `repeat.min`, and gives the places of the points that go on. */
function* repeatSteps(phase: LoadPhase, choose: (points: PointSoFar[]) => number[]): Steps {
  const { points, repeat, interleave } = phase;
  const looks = looksOf(repeat);
  const sofar: PointSoFar[] = [];
  const done = points.map(() => 0);
  let going = [...points.keys()];
  for (let from = 0; from < repeat.max && going.length > 0; ) {
    // Without interleaving, each point does all its certain trials in one go.
    const until = interleave ? from + 1 : Math.max(repeat.min, from + 1);
    for (const point of interleave && from % 2 === 1 ? going.toReversed() : going) {
      for (let trial = done[point] as number; trial < until; trial++) {
        const finished = yield { kind: 'trial', phase, point, trial, probe: null };
        if (finished?.outcome === 'max_errors') return;
        if (finished) sofar[point] = withTrial(sofar[point], finished.measured);
      }
      done[point] = until;
    }
    from = until;
    if (from < repeat.max && looks.includes(from)) going = choose(sofar);
  }
}

/** Checks against a baseline need every point to go on. A ranking needs only those that could still win. */
function pointsToRepeat(outline: Outline, phase: PhaseOutline, points: PointSoFar[], stored: Summary | null): number[] {
  const summaries = points.map(({ summary }) => summary);
  const undecided = outline.baseline !== null && needsMoreTrials(outline, phase.name, summaries, stored);
  return undecided ? [...points.keys()] : contendersLeft(outline, phase, points);
}

/**
 * The steps of one phase. Each depends only on the plan and the trials before it,
 * so a resume feeds in the stored trials and arrives where the run left off.
 */
export function* stepsOf(phase: Phase, { outline }: { outline: Outline }, baseline: Summary | null): Steps {
  if (!isLoadPhase(phase)) return void (yield phase);
  // A resumed run has the outline that it began with, so its searches go on by the rules that they began under.
  const outlined = phase.kind === 'run' ? outline.phases.find(({ name }) => name === phase.name) : undefined;
  if (!outlined?.points.some(({ search }) => search))
    return yield* repeatSteps(phase, (points) => (outlined ? pointsToRepeat(outline, outlined, points, baseline) : []));
  for (const [index, { search }] of outlined.points.entries()) yield* searchSteps(phase, index, search as Search);
}

export function pointOf({ phase, point }: Pick<TrialStep, 'phase' | 'point'>): Point {
  return phase.points[point] as Point;
}
