import { buildConnector, Client, type Dispatcher, ProxyAgent } from 'undici';
import type {
  Endpoint,
  Exchange,
  HttpFailure,
  HttpListener,
  HttpRequest,
  ResponseHeaders,
  Transport,
} from '../core/endpoint';
import { messageOf } from '../core/errors';

/** Servers close idle sockets at 5 s, so ours go first. */
const IDLE_MS = 4000;
const CLIENT_CODES = new Set(['EMFILE', 'ENFILE', 'EADDRNOTAVAIL', 'ENOBUFS', 'ENOMEM']);

/** One socket at a time. undici's own pool searches all its clients on every request, and has no order of reuse. */
interface Connection {
  dispatcher: Dispatcher;
  /** Goes up with each socket that it opens. */
  sockets: number;
}

class Connections {
  readonly origin: string;
  private readonly idle: Connection[] = [];
  private readonly makeDispatcher: () => Dispatcher;

  constructor({ url, proxy, tls: { insecure, ...files } }: Endpoint) {
    this.origin = new URL(url).origin;
    // A timeout of 0 is none: only the plan's own may end a request.
    const socket = { ...files, rejectUnauthorized: !insecure, timeout: 0 };
    const options = { keepAliveTimeout: IDLE_MS, keepAliveMaxTimeout: IDLE_MS, headersTimeout: 0, bodyTimeout: 0 };
    const connect = buildConnector(socket);
    this.makeDispatcher = proxy
      ? () =>
          new ProxyAgent({
            ...options,
            uri: proxy,
            proxyTunnel: false,
            connections: 1,
            requestTls: socket,
            proxyTls: { timeout: 0 },
          })
      : () => new Client(this.origin, { ...options, connect });
  }

  take(): Connection {
    const found = this.idle.pop();
    if (found) return found;
    const connection = { dispatcher: this.makeDispatcher(), sockets: 0 };
    connection.dispatcher.on('connect', () => connection.sockets++);
    return connection;
  }

  giveBack(connection: Connection): void {
    this.idle.push(connection);
  }

  async close(): Promise<void> {
    await Promise.all(this.idle.splice(0).map(({ dispatcher }) => dispatcher.destroy()));
  }
}

function failureOf(error: Error & { code?: string }, stale: boolean): HttpFailure {
  const code = error.code ?? '';
  const text = messageOf(error);
  const message = code && !code.startsWith('UND_') && !text.includes(code) ? `${text} (${code})` : text;
  if (CLIENT_CODES.has(code))
    return { kind: 'client', message: `the runner's machine ran out of sockets or memory: ${message}`, stale: false };
  if (error.name === 'HTTPParserError') return { kind: 'protocol', message, stale: false };
  const closed = code === 'UND_ERR_SOCKET' || code === 'UND_ERR_RES_CONTENT_LENGTH_MISMATCH';
  return {
    kind: closed ? 'closed' : 'connection',
    message: stale ? `${message}, on a reused connection` : message,
    stale,
  };
}

class Handler implements Dispatcher.DispatchHandler, Exchange {
  private readonly socketsBefore: number;
  private reused = false;
  private answered = false;
  private over = false;

  constructor(
    private readonly pool: Connections,
    private readonly connection: Connection,
    private readonly listener: HttpListener,
    private reusable: boolean,
  ) {
    this.socketsBefore = connection.sockets;
  }

  onRequestStart(): void {
    this.reused = this.connection.sockets === this.socketsBefore;
    if (!this.reused && !this.over) this.listener.onConnected();
  }

  onResponseStart(_controller: unknown, status: number, headers: ResponseHeaders): void {
    if (status < 200 || this.over) return;
    this.answered = true;
    // llama-server closes the socket after a stream without saying so.
    if (headers.server === 'llama.cpp' && headers['transfer-encoding']) this.reusable = false;
    this.listener.onHead(status, headers);
  }

  onResponseData(_controller: unknown, bytes: Buffer): void {
    if (!this.over) this.listener.onBytes(bytes);
  }

  onResponseEnd(): void {
    if (this.over) return;
    if (this.reusable) this.pool.giveBack(this.connection);
    else this.abort();
    this.over = true;
    this.listener.onEnd();
  }

  onResponseError(_controller: unknown, error: Error): void {
    // Never from inside `send`, whose caller has no exchange yet.
    queueMicrotask(() => {
      if (this.over) return;
      this.abort();
      this.listener.onFailure(failureOf(error, this.reused && !this.answered));
    });
  }

  abort(): void {
    if (this.over) return;
    this.over = true;
    // Not while undici's parser is on the stack.
    queueMicrotask(() => this.connection.dispatcher.destroy(() => {}));
  }
}

/** Sends through undici's `dispatch`, which follows no redirect and retries nothing. */
export class HttpTransport implements Transport {
  private readonly pools = new Map<string, Connections>();
  private readonly known = new WeakMap<Endpoint, Connections>();

  send({ endpoint, method, path, headers, body }: HttpRequest, listener: HttpListener): Exchange {
    const pool = this.known.get(endpoint) ?? this.poolFor(endpoint);
    const connection = pool.take();
    const handler = new Handler(pool, connection, listener, endpoint.keepAlive);
    const reset = !endpoint.keepAlive;
    connection.dispatcher.dispatch(
      { origin: pool.origin, method, path, headers, body, reset, idempotent: false, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    );
    return handler;
  }

  async close(): Promise<void> {
    await Promise.all([...this.pools.values()].map((pool) => pool.close()));
  }

  /** By value, so that a trial finds the connections that its warm-up opened. */
  private poolFor(endpoint: Endpoint): Connections {
    const key = JSON.stringify(endpoint);
    const pool = this.pools.get(key) ?? new Connections(endpoint);
    this.pools.set(key, pool);
    this.known.set(endpoint, pool);
    return pool;
  }
}
