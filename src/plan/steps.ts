import type { TrialEnd } from '../core/manifest';
import type { Outline, Search } from '../core/outline';
import { type Action, isLoadPhase, type LoadPhase, type Phase, type Point } from '../core/plan';
import type { MeasuredPoint, PointSummary, Summary } from '../core/summary';
import { needsMoreTrials } from '../gates/repeats';
import { nextProbe, type Probe, probeOf } from '../gates/search';

export interface TrialStep {
  kind: 'trial';
  phase: LoadPhase;
  point: number;
  trial: number;
  /** The load that a search has chosen. */
  probe: number | null;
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
    probes.push(probeOf(probe, finished.measured));
  }
}

function* repeatSteps(phase: LoadPhase, needsMore: (points: PointSummary[]) => boolean): Steps {
  const { points, repeat, interleave } = phase;
  const summaries: PointSummary[] = [];
  const order = points.map((_, index) => index);
  // Without interleaving, each point does all its certain trials in one go.
  for (let from = 0; from < repeat.min || (from < repeat.max && needsMore(summaries)); ) {
    const until = interleave ? from + 1 : Math.max(repeat.min, from + 1);
    for (const point of interleave && from % 2 === 1 ? order.toReversed() : order) {
      for (let trial = from; trial < until; trial++) {
        const finished = yield { kind: 'trial', phase, point, trial, probe: null };
        if (!finished) continue;
        if (finished.outcome === 'max_errors') return;
        const { summary } = finished.measured;
        summaries[point] = { ...summary, trials: [...(summaries[point]?.trials ?? []), ...summary.trials] };
      }
    }
    from = until;
  }
}

/**
 * The steps of one phase. Each depends only on the plan and the trials before it,
 * so a resume feeds in the stored trials and arrives where the run left off.
 */
export function* stepsOf(phase: Phase, { outline }: { outline: Outline }, baseline: Summary | null): Steps {
  if (!isLoadPhase(phase)) return void (yield phase);
  if (!phase.points.some((point) => point.outline.search)) {
    return yield* repeatSteps(
      phase,
      (points) =>
        phase.kind === 'run' && outline.baseline !== null && needsMoreTrials(outline, phase.name, points, baseline),
    );
  }
  for (const [index, point] of phase.points.entries()) yield* searchSteps(phase, index, point.outline.search as Search);
}

export function pointOf({ phase, point }: Pick<TrialStep, 'phase' | 'point'>): Point {
  return phase.points[point] as Point;
}
