import type { Manifest, RunView, StoredTrial } from '../core/manifest';
import { everyServer } from '../core/plan';
import type { RunEvent } from '../core/progress';
import { Readiness } from '../preflight/readiness';
import type { Prepared } from '../prepare/prepare';
import { previewOf } from '../prepare/preview';
import { viewOf } from '../results/open';
import { logsIn, Summariser } from '../results/summary';
import { Fleet } from '../servers/fleet';
import { readTrials } from '../store/read';
import type { RunWriter } from '../store/run-writer';
import type { Threads } from '../threads/threads';
import type { RunContext } from '../trial/context';
import { LocalTeam } from '../trial/local-team';
import type { Team } from '../trial/team';
import { redactor } from '../util/secrets';
import { conclude, noteEnd, tryWriting } from './conclude';
import { type Past, Phases } from './phases';
import { Stopper } from './stopper';
import { Trials } from './trials';

export interface Leading {
  prepared: Prepared;
  manifest: Manifest;
  writer: RunWriter;
  threads: Threads;
  /** The finished trials of a run that is being resumed. */
  trials: StoredTrial[];
  lostSessions?: Past['lostSessions'];
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
  /** Joins this machine with the other shards. */
  gather?(machine: LocalTeam, context: RunContext): Promise<Team>;
}

async function runPhases(context: RunContext, leading: Leading, summariser: Summariser): Promise<void> {
  const { prepared, manifest, writer, fleet, show } = context;
  const { plan, planFiles } = prepared;
  writer.writeManifest(manifest);
  show({
    type: 'started',
    name: plan.name,
    directory: writer.directory,
    simulated: everyServer(plan.phases).some((server) => server.simulate),
    maxLagMs: plan.outline.max_lag_ms,
    phases: plan.phases.map((phase) => previewOf(phase, planFiles)),
  });
  const machine = new LocalTeam(prepared, leading.threads);
  const readiness = new Readiness(context, machine);
  const teams = { alone: machine, all: (await leading.gather?.(machine, context)) ?? machine };
  const past = { trials: leading.trials, lostSessions: leading.lostSessions, summariser };
  await new Phases(context, readiness, new Trials(context, readiness, teams), past).run();
  fleet.checkAlive();
}

/** Runs a plan's phases to their end, or to an interrupt or a fault, and leaves an honest run directory in every case. */
export async function lead(leading: Leading): Promise<RunView> {
  const { prepared, manifest, writer, threads, trials } = leading;
  const { plan, planFiles, baseline } = prepared;
  const redact = redactor(plan.secrets);
  const stopper = new Stopper(plan.deadlineMs, leading.signal);
  const { signal, fail, guarded } = stopper;
  const show = (event: RunEvent): void =>
    leading.onEvent?.('text' in event ? { ...event, text: redact(event.text) } : event);
  const noticed = new Set<string>();
  const noticeOnce = (text: string): void => {
    if (!noticed.has(text)) show({ type: 'notice', text });
    noticed.add(text);
  };
  const fleet = new Fleet({
    signal,
    tlsOf: (server) => planFiles.tlsOf(server),
    log: (server, line) => guarded(() => writer.appendServerLog(server, redact(line))),
    activity: (text) => show({ type: 'activity', text }),
  });
  const context: RunContext = { prepared, manifest, writer, fleet, redact, signal, fail, guarded, show, noticeOnce };
  const summariser = new Summariser(logsIn(writer.directory), manifest, baseline);
  // At once, since a second signal or a kill may not wait for the run to wind down.
  const noteStop = (): void => {
    noteEnd(manifest, signal, redact);
    writer.freeReserve();
    tryWriting(() => writer.writeManifest(manifest));
  };
  signal.addEventListener('abort', noteStop);

  try {
    await runPhases(context, leading, summariser);
  } catch (error) {
    // If a server that we launched has died, its log says more than the call that failed.
    await fleet.checkLaunched().catch(fail);
    fail(error);
  }
  stopper.disarm();
  await Promise.all([fleet.close(), threads.close()]);

  signal.removeEventListener('abort', noteStop);
  noteEnd(manifest, signal, redact);
  // A trial that a fault cut short has a start on disk, and records, but never came back to us.
  const stored = [...trials, ...readTrials(writer.directory).slice(trials.length)];
  return conclude(writer, manifest, () => viewOf(writer.directory, manifest, summariser.summary(stored), stored));
}
