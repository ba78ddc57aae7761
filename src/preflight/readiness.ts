import { everyServer, everyTraffic, type Part, type Phase, partKey, type Server } from '../core/plan';
import type { StatusCounts } from '../core/record';
import type { ServerReport, Warning } from '../core/summary';
import { originsOf } from '../servers/access';
import { explain, RESTART_ADVICE } from '../servers/advice';
import type { ServerFacts, ServerInfo } from '../servers/server-info';
import { awaitHealth, awaitIdle } from '../servers/watch';
import type { RunContext } from '../trial/context';
import type { LocalTeam } from '../trial/local-team';
import { RunError } from '../util/errors';
import { distinct } from '../util/lists';
import { redactJson } from '../util/secrets';
import { type Findings, Inspection } from './inspection';
import { Preflight } from './preflight';

/** The ways in which a request fails when its server has died. */
const SIGNS_OF_DEATH = ['http_error', 'stream_error', 'truncated', 'connection_error'] as const;

export interface ReadyPart extends Findings {
  part: Part;
  info: ServerInfo;
  /** The model that its requests name, if they name one. */
  models: string[];
}

/** Brings servers up, asks them about themselves and preflights them: each once, and again after a restart. */
export class Readiness {
  private readonly preflight: Preflight;
  private readonly inspections = new WeakMap<ServerInfo, Inspection>();
  /** By a server's name: why its last flush may have left it warm. */
  private readonly flushDoubts = new Map<string, string>();
  /** The names of the servers that have served a trial's request. */
  private readonly seenServing = new Set<string>();

  constructor(
    private readonly context: RunContext,
    machine: LocalTeam,
  ) {
    this.preflight = new Preflight(context, machine);
  }

  /** Checks the servers now, so that a wrong one is not found hours into the run. One that we start waits for its first use. */
  async checkAhead(phases: readonly Phase[]): Promise<void> {
    const later = startedLater(everyServer(phases));
    const parts = everyTraffic(phases).flatMap((traffic) => traffic.parts);
    for (const part of new Map(parts.map((each) => [partKey(each), each])).values()) {
      if (part.server.preflight && !later.has(part.server.id)) await this.ready(part, false);
    }
  }

  /** Readies the parts of one trial, whose servers must all be up at once. */
  async readyAll(parts: readonly Part[], everyRank: boolean): Promise<ReadyPart[]> {
    const ready: ReadyPart[] = [];
    for (const part of parts) ready.push(await this.ready(part, everyRank));
    for (const { info } of ready) this.context.fleet.checkStillUp(info);
    return ready;
  }

  private async ready(part: Part, everyRank: boolean): Promise<ReadyPart> {
    const { fleet, redact, noticeOnce } = this.context;
    const { server, workload } = part;
    const info = await fleet.up(server);
    const inspection = this.inspections.get(info) ?? new Inspection(this.context, this.preflight, info);
    this.inspections.set(info, inspection);
    const findings = await inspection.of(part, async (): Promise<ServerFacts> => {
      const facts = await info.facts({ model: workload.model === undefined, ranks: everyRank || server.sticky });
      this.context.signal.throwIfAborted();
      this.note(info.report());
      return facts;
    });
    const warnings = findings.warnings.map(({ code, message }) => ({ code, message: redact(message) }));
    for (const { message } of warnings) noticeOnce(message);
    const model = workload.model ?? findings.facts.model;
    return { ...findings, warnings, part, info, models: model === undefined ? [] : [model] };
  }

  /**
   * Throws if a server has died during a trial. It is dead if it stays unhealthy and serves no small request either.
   * Both are tried, because an engine can die behind a front end that still answers.
   */
  async checkSurvived(ready: readonly ReadyPart[], ended: StatusCounts): Promise<void> {
    const { fleet, manifest } = this.context;
    if (ended.ok) for (const { part } of ready) this.seenServing.add(part.server.name);
    if (!SIGNS_OF_DEATH.some((status) => ended[status])) return;
    for (const each of new Map(ready.map((each) => [each.info, each])).values()) {
      const { server, hosted } = each.info;
      const problem = await awaitHealth(fleet, each.info);
      // Without preflight, a server that was never there has not died: its failures are the result.
      const wasUp =
        server.preflight ||
        server.launch ||
        this.seenServing.has(server.name) ||
        manifest.current.resumed_at.length > 0;
      if (!problem || !(problem.httpStatus || wasUp) || (await this.serves(each))) continue;
      fleet.checkAlive();
      const what = `The server "${server.name}" ${problem.httpStatus ? 'has stopped serving, and fails' : 'no longer answers'}`;
      throw new RunError(explain(what, problem, hosted?.logEnd?.() ?? RESTART_ADVICE));
    }
  }

  /** Waits between a search's probes. If the server shows no queue, we wait for one small request to pass through it. */
  async awaitIdle(part: Part, leftWork: boolean): Promise<void> {
    const { fleet, show } = this.context;
    const ready = await this.ready(part, false);
    show({ type: 'activity', text: `waiting for ${part.server.name} to go idle` });
    const state = await awaitIdle(fleet.caller, ready.info, ready.models);
    if (state === 'busy')
      show({
        type: 'notice',
        text: `The server "${part.server.name}" is still busy, and the next probe starts anyway.`,
      });
    if (state === 'unknown' && leftWork) await this.serves(ready);
  }

  flushed(server: Server, doubt: string | undefined): void {
    if (doubt && !this.flushDoubts.has(server.name))
      this.context.show({ type: 'notice', text: notCold(server.name, doubt).message });
    if (doubt) this.flushDoubts.set(server.name, doubt);
    else this.flushDoubts.delete(server.name);
  }

  warningsFor(ready: readonly ReadyPart[]): Warning[] {
    const warm = [...this.flushDoubts].filter(([name]) => ready.some(({ part }) => part.server.name === name));
    return distinct([
      ...warm.map(([name, doubt]) => notCold(name, doubt)),
      ...ready.flatMap(({ warnings }) => warnings),
    ]);
  }

  private async serves({ part, info, facts }: ReadyPart): Promise<boolean> {
    try {
      await this.preflight.run(part, info, async () => facts);
      return true;
    } catch (error) {
      if (this.context.signal.aborted || !(error instanceof RunError)) throw error;
      return false;
    }
  }

  private note(found: ServerReport): void {
    const { manifest, redact } = this.context;
    manifest.addServer({ ...redactJson(found, redact), name: found.name });
  }
}

/** The ids of those that are launched, or reached at a launched one's URL, and simulators whose settings are swept. */
function startedLater(servers: readonly Server[]): Set<string> {
  const launched = new Set(servers.filter(({ launch }) => launch).flatMap(originsOf));
  const simulation = new Map(servers.map(({ name, simulate }) => [name, JSON.stringify(simulate)]));
  const swept = new Set(
    servers.filter(({ name, simulate }) => simulation.get(name) !== JSON.stringify(simulate)).map(({ name }) => name),
  );
  return new Set(
    servers
      .filter((server) => swept.has(server.name) || originsOf(server).some((origin) => launched.has(origin)))
      .map(({ id }) => id),
  );
}

function notCold(server: string, doubt: string): Warning {
  return { code: 'not_cold', message: `The cache of "${server}" may not have been empty: ${doubt}.` };
}
