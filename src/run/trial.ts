import { RunError } from '../core/errors';
import { sha256 } from '../core/json';
import type { StoredTrial, TrialEnd, TrialStart } from '../core/manifest';
import type { Load, Point } from '../core/plan';
import { everyPart } from '../core/plan';
import { isError, type Status } from '../core/record';
import type { Warning } from '../core/summary';
import { roundMs } from '../core/units';
import { pointOf, type TrialStep } from '../plan/steps';
import { durationOf, isOpenLoop, meanRate, requestLimit } from '../schedule/levels';
import { Scraper } from '../servers/scrape';
import { monotonicMs, originIn } from '../threads/messages';
import type { RunContext } from './context';
import { extentOf, loadOf, mostInFlight } from './extent';
import { Ledger } from './ledger';
import { paramsOf } from './order';
import type { Readiness, ReadyPart } from './readiness';
import { Recorder } from './recorder';
import { runUnder, type Team, type TrialOutcome } from './team';

export interface RanTrial extends StoredTrial {
  end: TrialEnd;
  ended: Partial<Record<Status, number>>;
}

/** Runs trials one at a time, and commits each to the run directory. */
export class Trials {
  readonly ledger = new Ledger();

  constructor(
    private readonly context: RunContext,
    private readonly readiness: Readiness,
    /** Priming is the leader's alone. */
    private readonly teams: { all: Team; alone: Team },
  ) {}

  /** `text` sets this trial's text apart from every other's. */
  async run(step: TrialStep, text: string): Promise<RanTrial> {
    const { prepared, manifest, writer, fleet, signal, show } = this.context;
    const { phase, trial, probe } = step;
    const point = pointOf(step);
    const ready = await this.readiness.readyAll(everyPart(point), phase.kind === 'prime');
    const load = loadOf(point, phase.kind, probe, prepared.materials);
    const parts = everyPart(point).map((part, index) => ({
      facts: (ready[index] as ReadyPart).facts,
      used: this.ledger.of(part),
    }));
    const team = phase.kind === 'prime' ? this.teams.alone : this.teams.all;
    const recorder = new Recorder(this.context, load);
    const engagement = await team.engage(
      { phase: phase.id, point: step.point, trial, probe, salt: manifest.salt, text, parts },
      recorder,
    );

    const targets = phase.kind === 'run' ? ready.flatMap(({ known }) => known.scrapeTargets()) : [];
    const distinct = new Map(targets.map((target) => [new URL(target.endpoint.url).origin + target.path, target]));
    const scraper = new Scraper(fleet.caller, [...distinct.values()], (atMs, scrapes) =>
      recorder.scraped(atMs, scrapes),
    );
    await scraper.start();
    const described = this.describe(step, load, ready);
    const durationMs = durationOf(load);
    const { requests } = extentOf(point, load, prepared.materials);
    show({
      type: 'trial',
      trial: {
        ...described,
        durationMs: durationMs < Infinity ? durationMs : null,
        requests,
        concurrency: described.offered.concurrency,
      },
    });

    let outcome: TrialOutcome;
    let start: TrialStart;
    try {
      const origin = originIn(team.leadMs);
      start = writer.startTrial({ ...described, started_at: new Date(origin.wallMs).toISOString() });
      recorder.begin(start, performance.now() + origin.monotonicMs - monotonicMs());
      outcome = await runUnder(signal, engagement, origin);
    } finally {
      recorder.finish();
      await scraper.stop();
    }
    // A trial during which one of our own servers died is stopped, however near its end, so that a resume repeats it.
    if (recorder.lastError !== undefined) await fleet.checkLaunched().catch(this.context.fail);
    this.ledger.note(point, phase.kind, outcome.sessions);
    const end = writer.endTrial({
      outcome: signal.aborted ? 'stopped' : outcome.tooManyErrors ? 'max_errors' : 'complete',
      sending_ms: roundMs(outcome.sendingMs),
      length_ms: roundMs(outcome.lengthMs),
      sessions: outcome.sessions,
      skipped_arrivals: outcome.skippedArrivals,
      client: outcome.health,
      warnings: [...recorder.warnings(), ...endWarnings(point, load, outcome, recorder.lastError)],
    });
    if (phase.kind !== 'run' && !signal.aborted) this.judgeUnmeasured(step, end, recorder);
    return { start, end, ended: recorder.ended };
  }

  private describe(
    step: TrialStep,
    load: Load,
    ready: readonly ReadyPart[],
  ): Omit<TrialStart, 'event' | 'offsets' | 'started_at'> {
    const { plan, materials } = this.context.prepared;
    const point = pointOf(step);
    const own = ready.slice(0, point.parts.length);
    const models = new Set(
      point.parts.map(({ workload }, index) => workload.lora ?? workload.model ?? own[index]?.facts.model),
    );
    models.delete(undefined);
    const inFlight = mostInFlight({ ...load, requests: Infinity, requestsPerUser: undefined, sessions: Infinity });
    const slots = own.length === 1 ? own[0]?.known.slots : undefined;
    const queues: Warning[] =
      slots && inFlight > slots && inFlight < Infinity
        ? [
            {
              code: 'queued_in_server',
              message: `The server runs ${slots} of the ${inFlight} requests at once, so the rest wait in its queue, and that time is in their ttft.`,
            },
          ]
        : [];
    return {
      phase: step.phase.name,
      params: paramsOf(step),
      trial: step.trial,
      measured: step.phase.kind === 'run',
      point: step.point,
      probe: step.probe,
      traffic: sha256(String([point.outline.workload_hash, plan.seed, step.trial, step.probe])).slice(0, 16),
      model: models.size > 0 ? this.context.redact([...models].join(', ')) : null,
      simulated: point.parts.some(({ server }) => server.simulate),
      open_loop: isOpenLoop(load),
      offered: { rate: meanRate(load), concurrency: inFlight < Infinity ? inFlight : null },
      exact_lengths: point.parts.every((part) => materials.stock(part).pool().exact),
      reports_cache: own.every(({ known }) => known.settings.enable_cache_report === true),
      warnings: [...this.readiness.warningsFor(point.parts.map((part) => part.server)), ...queues],
    };
  }

  /** Later phases rely on a prime, so it must succeed. A warm-up need not, unless it says so. */
  private judgeUnmeasured({ phase }: TrialStep, end: TrialEnd, { ended, lastError }: Recorder): void {
    const failures = Object.entries(ended).reduce(
      (sum, [status, count]) => sum + (isError(status as Status) ? count : 0),
      0,
    );
    const text = `In the phase "${phase.name}", ${failures} of the requests failed. The last: ${lastError}`;
    if (end.outcome === 'max_errors' || (failures > 0 && phase.kind === 'prime'))
      throw new RunError(`${text}\nSee the server's log, then go on with \`runner resume\`.`);
    for (const notice of [...(failures > 0 ? [text] : []), ...end.warnings.map((warning) => warning.message)])
      this.context.show({ type: 'notice', text: notice });
  }
}

function endWarnings(point: Point, load: Load, outcome: TrialOutcome, lastError?: string): Warning[] {
  if (outcome.tooManyErrors)
    return [
      {
        code: 'max_errors',
        message: `The trial was stopped at max_errors.${lastError ? ` The last error: ${lastError}` : ''}`,
      },
    ];
  const cutByFile =
    load.sessions < Math.min(point.load.sessions, requestLimit(load)) && outcome.sessions >= load.sessions;
  if (!cutByFile || load.arrival === 'trace' || !(outcome.sendingMs < durationOf(load) && durationOf(load) < Infinity))
    return [];
  return [
    {
      code: 'file_ended',
      message: `The file ran out after ${load.sessions} sessions, before the trial's duration. Set reuse: true to go round again.`,
    },
  ];
}
