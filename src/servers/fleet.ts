import type { Action, Server, Tls } from '../core/plan';
import type { Cached } from '../engines/engine';
import { HttpTransport } from '../http/transport';
import { RunError } from '../util/errors';
import { Caller, endpointOf } from './access';
import { explain, RESTART_ADVICE } from './advice';
import { flush } from './flush';
import { type Hosted, Hosts } from './hosts';
import { callAction } from './http-action';
import { hostLaunched } from './launch';
import { ServerInfo } from './server-info';
import { hostSimulator } from './simulated';
import { awaitAnswer } from './watch';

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

  /** Starts the server if it is ours to start. What it has told of itself is kept until it is started again. */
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

  /** Like `checkAlive`, for use just after a failure. It waits, since a dying process closes its sockets before it ends. */
  async checkLaunched(): Promise<void> {
    for (const info of this.infos.values())
      if (info.server.launch && info.hosted && this.hosts.has(info.hosted)) await awaitAnswer(this, info);
    this.checkAlive();
  }

  /** Throws if a server to which connections have failed does not answer again within a few seconds. */
  async checkReachable(server: Server): Promise<void> {
    const problem = await awaitAnswer(this, await this.up(server));
    if (problem) throw new RunError(explain(`The server "${server.name}" no longer answers`, problem, RESTART_ADVICE));
  }

  /** If the cache may still not be empty afterwards, it returns the reason. */
  async flush({ server, timeoutMs }: Action & { kind: 'flush' }, cached: Cached): Promise<string | undefined> {
    return flush(this.caller, await this.up(server), cached, timeoutMs);
  }

  async http(action: Action & { kind: 'http' }): Promise<void> {
    for (const endpoint of (await this.up(action.server)).endpoints) await callAction(this.caller, endpoint, action);
  }

  async close(): Promise<void> {
    await Promise.all([this.transport.close(), this.hosts.close()]);
  }
}
