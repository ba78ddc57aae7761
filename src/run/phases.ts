import { setTimeout as sleep } from 'node:timers/promises';
import type { StoredTrial } from '../core/manifest';
import { type Action, everyPart, type Phase } from '../core/plan';
import { type Finished, pointOf, stepsOf, type TrialStep } from '../plan/steps';
import type { Readiness } from '../preflight/readiness';
import type { Summariser } from '../results/summary';
import { cachedAt } from '../trial/cached';
import type { RunContext } from '../trial/context';
import { formatDuration } from '../util/units';
import { phasesLeft } from './replay';
import type { RanTrial, Trials } from './trials';

export interface Past {
  /** Every trial in the run directory. New ones are added to it. */
  trials: StoredTrial[];
  summariser: Summariser;
  /** How many sessions the measured trial that a resume abandoned had started. */
  lostSessions?: number;
}

/** Takes a plan's steps in order, from the first that the run directory does not hold. */
export class Phases {
  private last?: { step: TrialStep; trial: RanTrial };

  constructor(
    private readonly context: RunContext,
    private readonly readiness: Readiness,
    private readonly trials: Trials,
    private readonly past: Past,
  ) {}

  async run(): Promise<void> {
    const { prepared, show } = this.context;
    const left = phasesLeft(prepared, this.past.trials, (step, trial) => {
      this.trials.ledger.note(pointOf(step), 'run', trial.end.sessions);
      return this.past.summariser.trial(trial);
    });
    // Rows from a file cannot be made fresh, so those that the lost trial sent count as repeats.
    const lost = left.find(({ trials }) => trials)?.trials?.due;
    if (lost && this.past.lostSessions) this.trials.ledger.note(pointOf(lost), 'run', this.past.lostSessions);
    await this.readiness.checkAhead(left.map(({ phase }) => phase));
    for (const { index, phase, trials } of left) {
      show({ type: 'phase', index });
      if (!trials) await this.unmeasured(phase);
      else while (trials.due) trials.advance(await this.measured(trials.due));
    }
  }

  private async measured(step: TrialStep): Promise<Finished> {
    const { summariser, trials } = this.past;
    const trial = await this.trial(step);
    const measured = summariser.trial(trial);
    this.context.show({ type: 'trial-ended', result: measured.summary, checks: summariser.checksAfter(trial, trials) });
    return { measured, outcome: trial.end.outcome };
  }

  /** `owner`: the trial that it comes before, if it does. */
  private async unmeasured(phase: Phase, owner?: TrialStep): Promise<void> {
    for (const step of stepsOf(phase, this.context.prepared, null)) {
      if (step.kind !== 'trial') await this.act(step);
      else if (step.phase.kind !== 'prime' || pointOf(step).parts.some(({ workload }) => workload.prefix)) {
        await this.trial({ ...step, trial: step.trial + (owner?.trial ?? 0) * step.phase.repeat.max }, owner);
        this.context.show({ type: 'trial-ended', result: null, checks: [] });
      }
    }
  }

  private async trial(step: TrialStep, owner?: TrialStep): Promise<RanTrial> {
    const point = pointOf(step);
    await this.recover(step);
    // A restart or a preflight after `before` would undo it.
    if (point.before.length > 0) await this.readiness.readyAll(everyPart(point), false);
    for (const phase of point.before) await this.unmeasured(phase, step);
    const trial = await this.trials.run(step, (owner ? this.textOf(owner) : '') + this.textOf(step));
    this.past.trials.push(trial);
    this.last = { step, trial };
    this.context.signal.throwIfAborted();
    return trial;
  }

  /** A resume has fresh text, since the server may have cached what the lost trial sent, unless replies are to be compared. */
  private textOf(step: TrialStep): string {
    const resumes = this.context.manifest.resumed_at.length;
    return `${step.phase.id}:${pointOf(step).sameText ? 'same' : `${step.point}:${resumes}`} `;
  }

  /** Makes sure that the last trial has left its server alive, and for a probe idle. */
  private async recover(step: TrialStep): Promise<void> {
    const { fleet, signal } = this.context;
    signal.throwIfAborted();
    fleet.checkAlive();
    if (!this.last) return;
    const { ended } = this.last.trial;
    const loaded = new Set(pointOf(this.last.step).parts.map(({ server }) => server.name));
    const failed = Object.keys(ended).some((status) => status !== 'ok');
    for (const part of pointOf(step).parts.filter(({ server }) => loaded.has(server.name))) {
      if (ended.connection_error) await fleet.checkReachable(part.server);
      if (step.probe !== null && this.last.step.probe !== null) await this.readiness.awaitIdle(part, failed);
    }
  }

  private async act(action: Action): Promise<void> {
    const { fleet, prepared, signal, show } = this.context;
    signal.throwIfAborted();
    if (action.kind === 'wait') {
      show({ type: 'activity', text: `waiting ${formatDuration(action.ms)}` });
      await sleep(action.ms, undefined, { signal });
    } else if (action.kind === 'http') {
      show({ type: 'activity', text: `calling ${action.server.name}` });
      await fleet.http(action);
    } else {
      show({ type: 'activity', text: `flushing ${action.server.name}` });
      this.readiness.flushed(action.server, await fleet.flush(action, cachedAt(prepared, action.server)));
    }
  }
}
