import { getProxyForUrl } from 'proxy-from-env';
import { type CallResult, call, succeeded } from '../core/call';
import { type Endpoint, pathUnder, type Transport } from '../core/endpoint';
import { parseJson } from '../core/json';
import type { Address, Server, Tls } from '../core/plan';

const LOOK_TIMEOUT_MS = 10_000;

export function proxyFor({ proxy }: Server, url: string): string | null {
  return (proxy === true ? getProxyForUrl(url) : proxy) || null;
}

export function originsOf({ urls }: Server): string[] {
  return urls.map(({ url }) => new URL(url).origin);
}

/** `tls` holds the files' contents. */
export function endpointOf(server: Server, { url, authorization }: Address, tls: Tls): Endpoint {
  const headers = authorization ? { authorization, ...server.headers } : server.headers;
  return { url, headers, keepAlive: server.keepAlive, proxy: proxyFor(server, url), tls };
}

export interface Asking {
  body?: unknown;
  timeoutMs?: number;
}

/** Calls that are not load. They all end when the run is stopped. */
export class Caller {
  constructor(
    private readonly transport: Transport,
    readonly signal?: AbortSignal,
  ) {}

  /** `path` is sent as it is. */
  exact(
    endpoint: Endpoint,
    method: string,
    path: string,
    { body, timeoutMs = LOOK_TIMEOUT_MS }: Asking = {},
  ): Promise<CallResult> {
    return call(this.transport, { endpoint, method, path, body, timeoutMs, signal: this.signal });
  }

  ask(endpoint: Endpoint, method: string, route: string, asking?: Asking): Promise<CallResult> {
    return this.exact(endpoint, method, pathUnder(endpoint.url, route), asking);
  }

  /** The first of these routes that answers with JSON. */
  async look(endpoint: Endpoint, ...routes: string[]): Promise<unknown> {
    for (const route of routes) {
      const result = await this.ask(endpoint, 'GET', route);
      const found = succeeded(result) ? parseJson(result.text) : undefined;
      if (found !== undefined) return found;
    }
    return undefined;
  }
}
