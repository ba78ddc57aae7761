import type { Server } from '../core/plan';
import type { Hosted } from './simulated';

interface Slot {
  hosted: Hosted;
  /** What it was started with. */
  recipe: string;
  launched: boolean;
  urls: string[];
}

/** Entries of a plan that share their URLs share one process. */
function slotOf({ name, urls, simulate }: Server): string {
  return urls.length === 0 ? name : JSON.stringify([urls.map(({ url }) => url), simulate?.engine]);
}

/** The servers that the runner has started: simulators, and those under `launch`. */
export class Hosts {
  private readonly slots = new Map<string, Slot & { name: string }>();

  /** Starts it if need be, and again if a swept variable has changed what it is started with. */
  async ensure(server: Server, start: () => Promise<Hosted>): Promise<Hosted> {
    const key = slotOf(server);
    const recipe = JSON.stringify([server.simulate, server.launch, server.backends.length]);
    const current = this.slots.get(key);
    if (current?.recipe === recipe) return current.hosted;
    const urls = server.urls.map(({ url }) => new URL(url).origin);
    for (const [other, slot] of this.slots) {
      const inTheWay =
        server.launch &&
        slot.launched &&
        (server.launch.exclusive || slot.name === server.name || slot.urls.some((url) => urls.includes(url)));
      if (other === key || inTheWay) await this.stop(other);
    }
    const hosted = await start();
    this.slots.set(key, { hosted, recipe, launched: server.launch !== undefined, urls, name: server.name });
    return hosted;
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
