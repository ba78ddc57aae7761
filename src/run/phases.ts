import { setTimeout as sleep } from 'node:timers/promises';
import { RunError } from '../core/errors';
import type { StoredTrial } from '../core/manifest';
import { type Action, everyTraffic, type Phase } from '../core/plan';
import { formatDuration } from '../core/units';
import { type Finished, pointOf, stepsOf, type TrialStep } from '../plan/steps';
import type { Summariser } from '../results/summary';
import type { RunContext } from './context';
import { partsOf } from './order';
import type { Readiness } from './readiness';
import type { RanTrial, Trials } from './trial';

/** A timer cannot be set for longer. */
const LONGEST_WAIT_MS = 2 ** 31 - 1;

export interface Past {
  /** Every trial in the run directory. New ones are added to it. */
  trials: StoredTrial[];
  summariser: Summariser;
}

/** Takes a plan's steps in order. On a resume, finished trials are replayed from the directory instead of being run. */
export class Phases {
  private readonly replay: StoredTrial[];
  private last?: { step: TrialStep; trial: RanTrial };

  constructor(
    private readonly context: RunContext,
    private readonly readiness: Readiness,
    private readonly trials: Trials,
    private readonly past: Past,
  ) {
    this.replay = past.trials.filter((trial) => trial.start.measured);
  }

  async run(): Promise<void> {
    const { plan, baseline } = this.context.prepared;
    /** Unmeasured phases wait here while trials are replayed, and are repeated only if a trial is left to run. */
    const owed: number[] = [];
    const resuming = this.replay.length > 0;
    let live = false;
    const catchUp = async (index: number): Promise<void> => {
      if (!live)
        await this.readiness.checkAhead(plan.phases.filter((phase, at) => at >= index || phase.kind !== 'run'));
      live = true;
      for (const at of owed.splice(0)) {
        this.context.show({ type: 'phase', index: at });
        await this.unmeasured(plan.phases[at] as Phase, '', 0);
      }
    };
    for (const [index, phase] of plan.phases.entries()) {
      if (phase.kind !== 'run') {
        owed.push(index);
        // Those after the last trial may tidy up, and are run if the first run did not reach them.
        const trailing = plan.phases.slice(index).every((later) => later.kind !== 'run');
        if (resuming && !live && trailing) owed.splice(0, owed.length - 1);
        if (live || !resuming || trailing) await catchUp(index);
        continue;
      }
      const walk = stepsOf(phase, plan, baseline);
      let announced = false;
      for (let next = walk.next(); !next.done; ) {
        const step = next.value as TrialStep;
        if (this.replay.length === 0) await catchUp(index);
        if (live && !announced) this.context.show({ type: 'phase', index });
        announced = live;
        next = walk.next(live ? await this.measure(step) : this.replayed(step));
      }
    }
  }

  private replayed(step: TrialStep): Finished {
    const trial = this.replay.shift() as StoredTrial;
    const { start, end } = trial;
    if (!end || start.phase !== step.phase.name || start.point !== step.point || start.trial !== step.trial) {
      throw new RunError(
        `trials.jsonl does not follow the plan: it has trial ${start.trial} of "${start.phase}" where trial ${step.trial} of "${step.phase.name}" is due`,
      );
    }
    this.trials.ledger.note(pointOf(step), 'run', end.sessions);
    return { measured: this.past.summariser.trial(trial), outcome: end.outcome };
  }

  private async measure(step: TrialStep): Promise<Finished> {
    const { summariser, trials } = this.past;
    const trial = await this.trial(step, '');
    const measured = summariser.trial(trial);
    this.context.show({ type: 'trial-ended', result: measured.summary, checks: summariser.checksAfter(trial, trials) });
    return { measured, outcome: trial.end.outcome };
  }

  /** `owner` and `offset`: the trial that it comes before, if it does. */
  private async unmeasured(phase: Phase, owner: string, offset: number): Promise<void> {
    for (const step of stepsOf(phase, this.context.prepared.plan, null)) {
      if (step.kind !== 'trial') await this.act(step);
      else if (step.phase.kind !== 'prime' || pointOf(step).parts.some(({ workload }) => workload.prefix)) {
        await this.trial({ ...step, trial: step.trial + offset * step.phase.repeat.max }, owner);
        this.context.show({ type: 'trial-ended', result: null, checks: [] });
      }
    }
  }

  private async trial(step: TrialStep, owner: string): Promise<RanTrial> {
    const { manifest, signal } = this.context;
    const point = pointOf(step);
    await this.recover(step);
    // A resume has fresh text, since the server may have cached what the lost trial sent.
    const text = `${owner}${manifest.resumed_at.length}:${step.phase.id}:${point.sameText ? 'same' : step.point} `;
    if (point.before.length > 0) for (const part of partsOf(point)) await this.readiness.ready(part, false);
    for (const phase of point.before) await this.unmeasured(phase, text, step.trial);
    const trial = await this.trials.run(step, text);
    this.past.trials.push(trial);
    this.last = { step, trial };
    signal.throwIfAborted();
    return trial;
  }

  /** Makes sure that the last trial has left its server alive, and for a probe idle. */
  private async recover(step: TrialStep): Promise<void> {
    const { last } = this;
    this.context.signal.throwIfAborted();
    this.context.fleet.checkAlive();
    const ended = last?.trial.ended ?? {};
    const earlier = last ? pointOf(last.step).parts.map((part) => part.server) : [];
    for (const part of pointOf(step).parts) {
      if (ended.connection_error && earlier.includes(part.server))
        await this.context.fleet.checkReachable(await this.context.fleet.up(part.server));
      if (step.probe === null || step.trial === 0) continue;
      const leftWork = Object.keys(ended).some((status) => status !== 'ok');
      await this.readiness.awaitIdle(part, await this.readiness.ready(part, false), leftWork);
    }
  }

  private async act(action: Action): Promise<void> {
    const { fleet, prepared, signal, show } = this.context;
    signal.throwIfAborted();
    if (action.kind === 'wait') {
      show({ type: 'activity', text: `waiting ${formatDuration(action.ms)}` });
      await sleep(Math.min(action.ms, LONGEST_WAIT_MS), undefined, { signal });
    } else if (action.kind === 'http') {
      show({ type: 'activity', text: `calling ${action.server.name}` });
      await fleet.http(action);
    } else {
      show({ type: 'activity', text: `flushing ${action.server.name}` });
      const parts = everyTraffic(prepared.plan.phases).flatMap((traffic) => traffic.parts);
      const models = parts.flatMap(
        ({ server, workload }) => (server.name === action.server.name && workload.model) || [],
      );
      this.readiness.flushed(action.server, await fleet.flush(action, models));
    }
  }
}
