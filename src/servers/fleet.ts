import { setTimeout as sleep } from 'node:timers/promises';
import { describeResult, succeeded } from '../core/call';
import { pathUnder } from '../core/endpoint';
import { RunError } from '../core/errors';
import type { Action, Server, Tls } from '../core/plan';
import { HttpTransport } from '../http/transport';
import { Caller, endpointOf } from './access';
import { explain } from './advice';
import { flush } from './flush';
import { Hosts } from './hosts';
import { Known } from './known';
import { hostLaunched } from './launch';
import { isBusy, scrape } from './scrape';
import { hostSimulator } from './simulated';

const IDLE_TIMEOUT_MS = 120_000;
const COMEBACK_MS = 5000;

export interface FleetSetting {
  signal: AbortSignal;
  tlsOf(server: Server): Tls;
  log(server: string, line: string): void;
  activity(text: string): void;
}

/** All that the runner does to servers other than load them. Only a run's leader has one. */
export class Fleet {
  readonly caller: Caller;
  private readonly transport = new HttpTransport();
  private readonly hosts = new Hosts();
  private readonly known = new Map<Server, Known>();

  constructor(private readonly setting: FleetSetting) {
    this.caller = new Caller(this.transport, setting.signal);
  }

  /** Starts the server if it is ours to start. What is known of it lasts until it is started again. */
  async up(server: Server): Promise<Known> {
    const { name, launch } = server;
    const { caller } = this;
    const tls = this.setting.tlsOf(server);
    const start = (): ReturnType<typeof hostSimulator> => {
      if (!launch) return hostSimulator(server);
      this.setting.activity(`launching ${name}`);
      const endpoints = server.urls.map((address) => endpointOf(server, address, tls));
      return hostLaunched({ name, launch, endpoints, caller, log: (line) => this.setting.log(name, line) });
    };
    const hosted = server.simulate || launch ? await this.hosts.ensure(server, start) : undefined;
    let known = this.known.get(server);
    if (!known || known.hosted !== hosted) known = new Known(server, hosted, tls, caller);
    this.known.set(server, known);
    return known;
  }

  /** Throws if a server that we started has ended. */
  checkAlive(): void {
    const death = this.hosts.death();
    if (death) throw new RunError(death);
  }

  /** After connections failed. A server that is restarting gets a few seconds. */
  async checkReachable({ server, endpoints }: Known): Promise<void> {
    const deadline = performance.now() + COMEBACK_MS;
    for (;;) {
      this.checkAlive();
      const results = await Promise.all(endpoints.map((endpoint) => this.caller.ask(endpoint, 'GET', '/v1/models')));
      const [first] = results;
      if (!first || results.some((result) => 'status' in result)) return;
      if (performance.now() > deadline) {
        throw new RunError(
          `The server "${server.name}" at ${endpoints[0]?.url} no longer answers: ${describeResult(first)}.\nStart it again, then go on with \`runner resume\`.`,
        );
      }
      await sleep(250, undefined, { signal: this.setting.signal });
    }
  }

  /** Returns why the cache may not be empty, if it may not. */
  async flush({ server, timeoutMs }: Action & { kind: 'flush' }, models: string[]): Promise<string | undefined> {
    const known = await this.up(server);
    const ollamaModel = server.engine === 'ollama' && !server.model && models.length === 0;
    if (!server.engine || ollamaModel) await known.identify();
    const { engine, model } = known;
    if (!engine)
      throw new RunError(
        `The server "${server.name}" cannot be flushed, because it does not say which engine it is.\nSet "engine" to vllm, sglang, llama.cpp or ollama, or use an "http" phase.`,
      );
    const flushing = { caller: this.caller, server, models: [...new Set([...(model ? [model] : []), ...models])] };
    if (engine === 'ollama' && flushing.models.length === 0)
      throw new RunError(`The server "${server.name}" cannot be flushed without a model to unload.\nSet "model".`);
    const doubts = await Promise.all(
      known.engines.map((endpoint) => flush(engine, { ...flushing, endpoint }, timeoutMs)),
    );
    const storage = known.settings.hicache_storage_backend ? 'a flush leaves its storage tier as it is' : undefined;
    return doubts.find(Boolean) ?? storage;
  }

  async http({ server, method, path, body, expect, timeoutMs }: Action & { kind: 'http' }): Promise<void> {
    for (const endpoint of (await this.up(server)).endpoints) {
      const result = await this.caller.ask(endpoint, method, path, { body, timeoutMs });
      const what = `The call ${method} ${path} failed`;
      if ('failure' in result)
        throw new RunError(explain(what, { url: endpoint.url, message: result.failure.message }));
      if (expect ? result.status !== expect : !succeeded(result))
        throw new RunError(
          `${what} at ${endpoint.url}: expected ${expect ?? 'a 2xx status'}, got ${describeResult(result)}`,
        );
    }
  }

  /** Waits until the engines' own metrics show no work. False where they have none to show. */
  async awaitIdle({ engines }: Known): Promise<boolean> {
    const deadline = performance.now() + IDLE_TIMEOUT_MS;
    for (const endpoint of engines) {
      for (;;) {
        const busy = isBusy(
          await scrape(this.caller, { endpoint, path: pathUnder(endpoint.url, '/metrics'), intervalMs: 0 }),
        );
        if (busy === undefined || performance.now() > deadline) return false;
        if (!busy) break;
        await sleep(200, undefined, { signal: this.setting.signal });
      }
    }
    return true;
  }

  async close(): Promise<void> {
    await Promise.all([this.transport.close(), this.hosts.close()]);
  }
}
