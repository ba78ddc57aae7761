import { setTimeout as sleep } from 'node:timers/promises';
import { succeeded } from '../core/answer';
import type { Action, Server, Tls } from '../core/plan';
import type { Cached } from '../engines/engine';
import { HttpTransport } from '../http/transport';
import { MODELS_ROUTE } from '../protocols/model-list';
import { RunError } from '../util/errors';
import { Caller, endpointOf } from './access';
import { type CallProblem, explain, problemWith, RESTART_ADVICE } from './advice';
import { flush } from './flush';
import { type Hosted, Hosts } from './hosts';
import { hostLaunched } from './launch';
import { isBusy, scrapeRoute } from './scrape';
import { ServerInfo } from './server-info';
import { hostSimulator } from './simulated';

const IDLE_TIMEOUT_MS = 120_000;
const COMEBACK_MS = 5000;
const POLL_MS = 200;
/** Rare, since each look adds a line to the log whose end we may have to show. */
const HEALTH_POLL_MS = 1000;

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
  /** By a server's id. */
  private readonly infos = new Map<string, ServerInfo>();

  constructor(private readonly setting: FleetSetting) {
    this.caller = new Caller(this.transport, setting.signal);
  }

  /** Starts the server if it is ours to start. What is known of it lasts until it is started again. */
  async up(server: Server): Promise<ServerInfo> {
    const { name, launch } = server;
    const { caller } = this;
    const tls = this.setting.tlsOf(server);
    const start = (): Promise<Hosted> => {
      if (!launch) return hostSimulator(server);
      this.setting.activity(`launching ${name}`);
      const endpoints = server.urls.map((address) => endpointOf(server, address, tls));
      return hostLaunched({
        name,
        launch,
        engine: server.engine,
        endpoints,
        caller,
        log: (line) => this.setting.log(name, line),
      });
    };
    const hosted = server.simulate || launch ? await this.hosts.ensure(server, start) : undefined;
    let info = this.infos.get(server.id);
    if (!info || info.hosted !== hosted) info = new ServerInfo(server, hosted, tls, caller);
    this.infos.set(server.id, info);
    return info;
  }

  /** Throws if a server that we started has ended. */
  checkAlive(): void {
    const death = this.hosts.death();
    if (death) throw new RunError(death);
  }

  /** Throws if it has been stopped to make way for another. */
  checkStillUp({ server, hosted }: ServerInfo): void {
    if (!hosted || this.hosts.has(hosted)) return;
    throw new RunError(
      `The server "${server.name}" was stopped to launch another that the same trial needs.\nGive each its own port, and leave "exclusive" out.`,
    );
  }

  /** `checkAlive` just after a failure: a dying process closes its sockets a while before it is seen to end. */
  async checkLaunched(): Promise<void> {
    for (const info of this.infos.values())
      if (info.server.launch && info.hosted && this.hosts.has(info.hosted)) await this.awaitAnswer(info);
    this.checkAlive();
  }

  /** After connections failed. A server that is restarting gets a few seconds. */
  async checkReachable(server: Server): Promise<void> {
    const problem = await this.awaitAnswer(await this.up(server));
    if (problem) throw new RunError(explain(`The server "${server.name}" no longer answers`, problem, RESTART_ADVICE));
  }

  /**
   * After requests failed. Returns the problem if, for a few seconds, no URL's `/health` is better than a 5xx or a
   * broken connection. One that is only slow to answer is alive.
   */
  async awaitHealth({ endpoints, routes }: ServerInfo): Promise<CallProblem | undefined> {
    const deadline = performance.now() + COMEBACK_MS;
    for (;;) {
      this.checkAlive();
      const problems = await Promise.all(
        endpoints.map(async (endpoint) => problemWith(endpoint, await this.caller.ask(endpoint, 'GET', routes.health))),
      );
      if (problems.some(({ httpStatus, message }) => (httpStatus ? httpStatus < 500 : message.startsWith('no answer'))))
        return undefined;
      if (performance.now() > deadline) return problems[0];
      await sleep(HEALTH_POLL_MS, undefined, { signal: this.setting.signal });
    }
  }

  /** Returns why the cache may not be empty, if it may not. */
  async flush({ server, timeoutMs }: Action & { kind: 'flush' }, cached: Cached): Promise<string | undefined> {
    return flush(this.caller, await this.up(server), cached, timeoutMs);
  }

  async http({ server, method, path, body, expect, timeoutMs }: Action & { kind: 'http' }): Promise<void> {
    for (const endpoint of (await this.up(server)).endpoints) {
      const result = await this.caller.ask(endpoint, method, path, { body, timeoutMs });
      const status = 'status' in result ? result.status : 0;
      const isExpected = expect ? status === expect : status >= 200 && status < 300;
      if (isExpected && (status >= 300 || succeeded(result))) continue;
      const fault = isExpected ? 'was refused' : `did not get ${expect ? `status ${expect}` : 'a 2xx status'}`;
      const advice = `Check the path, "method" and "body" of the phase${isExpected ? '' : ', or set "expect"'}.`;
      const problem = problemWith(endpoint, result);
      throw new RunError(explain(`The call ${method} ${path} ${fault}`, problem, status ? advice : undefined));
    }
  }

  /** Waits, for a while, until the engines' own metrics show no work. */
  async awaitIdle({ engines, routes }: ServerInfo, models: string[]): Promise<'idle' | 'busy' | 'unknown'> {
    const deadline = performance.now() + IDLE_TIMEOUT_MS;
    for (;;) {
      const scrapes = await Promise.all(
        engines.map((endpoint) => scrapeRoute(this.caller, endpoint, routes.metrics, models)),
      );
      const busy = scrapes.flat().map(isBusy);
      if (!busy.includes(true)) return busy.includes(undefined) ? 'unknown' : 'idle';
      if (performance.now() > deadline) return 'busy';
      await sleep(POLL_MS, undefined, { signal: this.setting.signal });
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.transport.close(), this.hosts.close()]);
  }

  /** Returns the problem, if none of its URLs answers in time. */
  private async awaitAnswer({ endpoints }: ServerInfo): Promise<CallProblem | undefined> {
    const deadline = performance.now() + COMEBACK_MS;
    for (;;) {
      this.checkAlive();
      const problems = await Promise.all(
        endpoints.map(async (endpoint) => problemWith(endpoint, await this.caller.ask(endpoint, 'GET', MODELS_ROUTE))),
      );
      if (problems.some(({ httpStatus }) => httpStatus)) return undefined;
      if (performance.now() > deadline) return problems[0];
      await sleep(POLL_MS, undefined, { signal: this.setting.signal });
    }
  }
}
