import type { StoredTrial, TrialEnd } from '../core/manifest';
import type { Phase } from '../core/plan';
import type { MeasuredPoint } from '../core/summary';
import { type Finished, type Steps, stepsOf, type TrialStep } from '../plan/steps';
import type { Prepared } from '../prepare/prepare';
import { RunError } from '../util/errors';

/** A place among the trials of a `run` phase. */
class Cursor {
  /** Undefined once the phase is over. */
  due?: TrialStep;

  constructor(private readonly steps: Steps) {
    this.advance(undefined);
  }

  advance(finished: Finished | undefined): void {
    this.due = this.steps.next(finished).value as TrialStep | undefined;
  }
}

interface PhaseLeft {
  index: number;
  phase: Phase;
  /** For a `run` phase. */
  cursor?: Cursor;
}

/** Feeds a run's finished trials back through its plan, and returns what is still to do. For a new run that is everything. */
export function phasesLeft(
  { plan, outline, baseline }: Prepared,
  stored: readonly StoredTrial[],
  recall: (step: TrialStep, trial: StoredTrial & { end: TrialEnd }) => MeasuredPoint,
): PhaseLeft[] {
  const all = plan.phases.map(
    (phase, index): PhaseLeft => ({
      index,
      phase,
      cursor: phase.kind === 'run' ? new Cursor(stepsOf(phase, { outline }, baseline)) : undefined,
    }),
  );
  for (const trial of stored.filter(({ start }) => start.measured)) {
    const { start, end } = trial;
    const cursor = all.find((each) => each.cursor?.due)?.cursor;
    const step = cursor?.due;
    if (!end || step?.phase.name !== start.phase || step.point !== start.point || step.trial !== start.trial) {
      throw new RunError(
        `trials.jsonl does not follow the plan: trial ${start.trial} of "${start.phase}" is out of place.\nStart a new run.`,
      );
    }
    cursor?.advance({ measured: recall(step, trial as StoredTrial & { end: TrialEnd }), outcome: end.outcome });
  }
  // The server may have restarted since, so whatever prepared it is done again if a trial is left to need it.
  if (all.some(({ cursor }) => cursor?.due)) return all.filter(({ cursor }) => !cursor || cursor.due);
  return all.slice(all.findLastIndex(({ cursor }) => cursor) + 1);
}
