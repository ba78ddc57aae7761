import type { Address, Server } from '../core/plan';
import { originsOf } from './access';

/** A server that the runner started, and must stop. */
export interface Hosted {
  /** Where a simulator listens. A launched server is where the plan says. */
  addresses?: { urls: Address[]; backends: Address[] };
  /** Why it is no longer running. */
  death(): string | undefined;
  /** The last lines that a launched server printed, under a heading. */
  logEnd?(): string;
  stop(): Promise<void>;
}

interface Slot {
  hosted: Hosted;
  /** What it was started from. */
  server: Server;
}

function recipeOf({ simulate, launch, backends }: Server): string {
  return JSON.stringify([simulate, launch, backends.length]);
}

/** Whether a running server must be stopped before this one is used. */
function displaces(server: Server, running: Server): boolean {
  if (!server.launch || !running.launch) return false;
  const sharesPort = originsOf(running).some((origin) => originsOf(server).includes(origin));
  return server.launch.exclusive || server.name === running.name || sharesPort;
}

/** Entries of a plan that share their URLs share one process. */
function slotOf({ name, urls, simulate }: Server): string {
  return urls.length === 0 ? name : JSON.stringify([urls.map(({ url }) => url), simulate?.engine]);
}

/** The servers that the runner has started: simulators, and those under `launch`. */
export class Hosts {
  private readonly slots = new Map<string, Slot>();

  /** Starts it if need be, and again if a swept variable has changed what it is started with. */
  async ensure(server: Server, start: () => Promise<Hosted>): Promise<Hosted> {
    const key = slotOf(server);
    for (const [other, { server: running }] of this.slots) {
      if (other === key ? recipeOf(running) !== recipeOf(server) : displaces(server, running)) await this.stop(other);
    }
    const slot = this.slots.get(key) ?? { hosted: await start(), server };
    this.slots.set(key, slot);
    return slot.hosted;
  }

  has(hosted: Hosted): boolean {
    return [...this.slots.values()].some((slot) => slot.hosted === hosted);
  }

  death(): string | undefined {
    return [...this.slots.values()].map((slot) => slot.hosted.death()).find(Boolean);
  }

  async close(): Promise<void> {
    await Promise.all([...this.slots.keys()].map((key) => this.stop(key)));
  }

  private async stop(key: string): Promise<void> {
    const slot = this.slots.get(key);
    this.slots.delete(key);
    await slot?.hosted.stop();
  }
}
