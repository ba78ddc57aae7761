import { isDeepStrictEqual } from 'node:util';
import { everyServer, everyTraffic, type Part, type Phase, type Server } from '../core/plan';
import { redactJson } from '../core/secrets';
import type { ServerReport, Warning } from '../core/summary';
import { originsOf } from '../servers/access';
import type { Facts, Known } from '../servers/known';
import { checkFit } from './check-fit';
import type { RunContext } from './context';
import type { Machine } from './machine';
import { sendTiny } from './preflight';

export interface ReadyPart {
  known: Known;
  facts: Facts;
}

/** Brings servers up, asks them about themselves and preflights them: each once, and again after a restart. */
export class Readiness {
  private readonly preflighted = new WeakMap<Known, Set<string>>();
  /** By a server's name: why its last flush may have left it warm. */
  private readonly flushDoubts = new Map<string, string>();

  constructor(
    private readonly context: RunContext,
    private readonly machine: Machine,
  ) {}

  /** So that a wrong server is found now, and not hours into the run. One that we start waits for its first use. */
  async checkAhead(phases: readonly Phase[]): Promise<void> {
    const later = startedLater(everyServer(phases));
    const checked = new Map<Server, Set<Part['workload']>>();
    for (const part of everyTraffic(phases).flatMap(({ parts }) => parts)) {
      const { server, workload } = part;
      const workloads = checked.get(server) ?? new Set();
      if (server.preflight && !later.has(server) && !workloads.has(workload)) await this.ready(part, false);
      checked.set(server, workloads.add(workload));
    }
  }

  /** The parts of one trial, whose servers must all be up at once. */
  async readyAll(parts: readonly Part[], everyRank: boolean): Promise<ReadyPart[]> {
    const ready: ReadyPart[] = [];
    for (const part of parts) ready.push(await this.ready(part, everyRank));
    for (const { known } of ready) this.context.fleet.checkStillUp(known);
    return ready;
  }

  private async ready(part: Part, everyRank: boolean): Promise<ReadyPart> {
    const { fleet, prepared, show } = this.context;
    const { server, workload } = part;
    const known = await fleet.up(server);
    const facts = await known.facts({ model: workload.model === undefined, ranks: everyRank || server.sticky });
    this.context.signal.throwIfAborted();
    this.note(known.report());
    if (!server.preflight) return { known, facts };
    checkFit(part, known, prepared.materials);
    const done = this.preflighted.get(known) ?? new Set();
    const kind = JSON.stringify([workload.model, workload.lora, workload.send]);
    if (!done.has(kind)) {
      show({ type: 'activity', text: `checking ${server.name}` });
      await this.tiny(part, { known, facts });
      this.preflighted.set(known, done.add(kind));
    }
    return { known, facts };
  }

  /** Between probes. Where the server shows no queue, a request that has been through it does. */
  async awaitIdle(part: Part, leftWork: boolean): Promise<void> {
    const { fleet, signal, show } = this.context;
    const ready = await this.ready(part, false);
    show({ type: 'activity', text: `waiting for ${part.server.name} to go idle` });
    const state = await fleet.awaitIdle(ready.known);
    if (state === 'busy')
      show({
        type: 'notice',
        text: `The server "${part.server.name}" is still busy, and the next probe starts anyway.`,
      });
    if (state === 'unknown' && leftWork) await this.tiny(part, ready).catch(() => signal.throwIfAborted());
  }

  flushed(server: Server, doubt: string | undefined): void {
    if (doubt && !this.flushDoubts.has(server.name))
      this.context.show({ type: 'notice', text: notCold(server.name, doubt).message });
    if (doubt) this.flushDoubts.set(server.name, doubt);
    else this.flushDoubts.delete(server.name);
  }

  warningsFor(servers: readonly Server[]): Warning[] {
    return [...this.flushDoubts]
      .filter(([name]) => servers.some((server) => server.name === name))
      .map(([name, doubt]) => notCold(name, doubt));
  }

  private tiny(part: Part, { known, facts }: ReadyPart): Promise<void> {
    const { prepared, manifest, signal } = this.context;
    return sendTiny(prepared, this.machine, part, facts, { salt: manifest.salt, signal, models: known.models });
  }

  private note(found: ServerReport): void {
    const { manifest, writer, redact } = this.context;
    const report = { ...redactJson(found, redact), name: found.name };
    if (manifest.servers.some((other) => tellsAllOf(other, report))) return;
    // A server that was launched with other settings is listed again; one that we have only learnt more of is not.
    manifest.servers = [...manifest.servers.filter((other) => !tellsAllOf(report, other)), report];
    writer.writeManifest(manifest);
  }
}

/** Those that are launched, or reached at a launched one's URL, and simulators whose settings are swept. */
function startedLater(servers: readonly Server[]): Set<Server> {
  const launched = new Set(servers.filter(({ launch }) => launch).flatMap(originsOf));
  const simulation = new Map(servers.map(({ name, simulate }) => [name, JSON.stringify(simulate)]));
  const swept = new Set(
    servers.filter(({ name, simulate }) => simulation.get(name) !== JSON.stringify(simulate)).map(({ name }) => name),
  );
  return new Set(
    servers.filter((server) => swept.has(server.name) || originsOf(server).some((origin) => launched.has(origin))),
  );
}

function tellsAllOf(report: ServerReport, other: ServerReport): boolean {
  return Object.entries(other).every(
    ([key, value]) =>
      value === null || isDeepStrictEqual(value, {}) || isDeepStrictEqual(value, report[key as keyof ServerReport]),
  );
}

function notCold(server: string, doubt: string): Warning {
  return { code: 'not_cold', message: `The cache of "${server}" may not have been empty: ${doubt}.` };
}
