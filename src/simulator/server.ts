import type { Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { SimulatorSettings } from '../core/simulation';
import { resolveConfig } from './config';
import { engineRoutes } from './engine';
import { listen, type Routes } from './http';
import { Rank } from './rank';
import { type Backend, routerRoutes } from './router';

export interface Topology {
  /** The first port. Further nodes, and then the backends, take the ones after it. 0 takes any free ports. */
  port: number;
  host: string;
  /** How many URLs to serve: independent engines, or routers if there are backends. */
  nodes?: number;
  /** How many engines stand behind the routers. */
  backends?: number;
}

export interface Simulator {
  urls: string[];
  backends: string[];
  close(): Promise<void>;
}

export async function startSimulator(
  settings: SimulatorSettings,
  { port, host, nodes = 1, backends = 0 }: Topology,
): Promise<Simulator> {
  const config = resolveConfig({ ...settings, engine: settings.engine ?? (backends > 0 ? 'sglang' : undefined) });
  const servers: Server[] = [];
  const serve = async (routes: Routes, offset: number): Promise<string> => {
    const server = await listen(config, routes, host, port && port + offset);
    servers.push(server);
    return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  };
  const serveEngine = async (offset: number): Promise<Backend> => {
    const ranks = Array.from({ length: config.dp_size }, (_, index) => new Rank(config, offset, index));
    return { ranks, url: await serve(engineRoutes(config, ranks), offset) };
  };
  const close = async (): Promise<void> => {
    await Promise.all(servers.map((server) => new Promise((closed) => server.close(closed).closeAllConnections())));
  };

  try {
    const engines: Backend[] = [];
    for (let i = 0; i < backends; i++) engines.push(await serveEngine(nodes + i));
    const urls: string[] = [];
    for (let i = 0; i < nodes; i++) {
      urls.push(backends > 0 ? await serve(routerRoutes(config, engines), i) : (await serveEngine(i)).url);
    }
    return { urls, backends: engines.map(({ url }) => url), close };
  } catch (error) {
    await close();
    throw error;
  }
}
