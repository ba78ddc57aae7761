import { everyPhase, isLoadPhase, type Part, type Phase, type Server } from '../core/plan';
import type { JsonObject } from '../core/record';
import { redactJson } from '../core/secrets';
import type { ServerReport, Warning } from '../core/summary';
import type { Facts, Known } from '../servers/known';
import type { RunContext } from './context';
import type { Machine } from './machine';
import { partsOf } from './order';
import { checkFit, sendTiny } from './preflight';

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
    const parts = everyPhase(phases)
      .filter(isLoadPhase)
      .flatMap((phase) => phase.points.flatMap(partsOf));
    const variants = (server: Server): number =>
      new Set(
        parts.filter((part) => part.server.name === server.name).map((part) => JSON.stringify(part.server.simulate)),
      ).size;
    const steady = new Map(
      [...new Set(parts.map((part) => part.server))].map((server) => [
        server,
        server.preflight && !server.launch && (!server.simulate || variants(server) === 1),
      ]),
    );
    const seen = new Map<Server, Set<unknown>>();
    for (const part of parts.filter(({ server }) => steady.get(server))) {
      const workloads = seen.get(part.server) ?? new Set();
      if (!workloads.has(part.workload)) await this.ready(part, false);
      seen.set(part.server, workloads.add(part.workload));
    }
  }

  async ready(part: Part, everyRank: boolean): Promise<ReadyPart> {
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
      await this.tiny(part, facts);
      this.preflighted.set(known, done.add(kind));
    }
    return { known, facts };
  }

  /** Between probes. Where the server shows no queue, a request that has been through it does. */
  async awaitIdle(part: Part, { known, facts }: ReadyPart, leftWork: boolean): Promise<void> {
    this.context.show({ type: 'activity', text: `waiting for ${part.server.name} to go idle` });
    if (!(await this.context.fleet.awaitIdle(known)) && leftWork)
      await this.tiny(part, facts).catch(() => this.context.signal.throwIfAborted());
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

  private tiny(part: Part, facts: Facts): Promise<void> {
    const { prepared, manifest, signal } = this.context;
    return sendTiny(prepared, this.machine, part, facts, { salt: manifest.salt, signal });
  }

  private note(found: ServerReport): void {
    const { manifest, writer, redact } = this.context;
    const report = {
      ...(redactJson(found as unknown as JsonObject, redact) as unknown as ServerReport),
      name: found.name,
    };
    if (manifest.servers.some((other) => JSON.stringify(other) === JSON.stringify(report))) return;
    // A server that was launched with other settings is listed again; one that we have only learnt more of is not.
    manifest.servers = [
      ...manifest.servers.filter(
        (other) => other.name !== report.name || other.version !== null || Object.keys(other.settings).length > 0,
      ),
      report,
    ];
    writer.writeManifest(manifest);
  }
}

function notCold(server: string, doubt: string): Warning {
  return { code: 'not_cold', message: `The cache of "${server}" may not have been empty: ${doubt}.` };
}
