import type { Dispatcher } from 'undici';
import {
  compressionOf,
  type Endpoint,
  type Exchange,
  type HttpListener,
  type HttpRequest,
  type ResponseHeaders,
  type Transport,
} from '../core/endpoint';
import { ENGINES } from '../engines/table';
import { type Connection, Connections } from './connections';
import type { BodyReader } from './direct-socket';
import { failureOf } from './failure';

/** The `Server` headers of the engines that close the socket after a stream without saying so. */
const CLOSE_AFTER_STREAM = new Set<unknown>(ENGINES.flatMap(({ closesStreamsAs }) => closesStreamsAs ?? []));

/** undici takes whatever a handler throws for a failure of the request, which would blame our fault on the server. */
function raise(error: unknown): void {
  queueMicrotask(() => {
    throw error;
  });
}

class Handler implements Dispatcher.DispatchHandler, Exchange, BodyReader {
  private readonly socketsBefore: number;
  private reused = false;
  private answered = false;
  private over = false;
  /** After a proxy's 407, undici reports an error and then goes on to deliver the body and its end. */
  private failed = false;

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
    if (this.over) return;
    if (this.reused) this.listener.onReused();
    else this.listener.onConnected();
  }

  onResponseStart(_controller: unknown, status: number, headers: ResponseHeaders): void {
    if (status < 200 || this.over) return;
    this.answered = true;
    if (CLOSE_AFTER_STREAM.has(headers.server) && headers['transfer-encoding']) this.reusable = false;
    this.listener.onHead(status, headers);
    // A compressor holds tokens back, so its stream could not be timed. A refusal still has a status worth keeping.
    const compression = status < 300 && compressionOf(headers);
    if (!compression || this.over) return;
    this.abort();
    const message = `the reply is compressed with ${compression}, although the request asked for none`;
    this.listener.onFailure({ kind: 'protocol', message, stale: false });
  }

  onResponseData(_controller: unknown, bytes: Buffer): void {
    this.connection.direct?.parsed(bytes, this);
    this.readBody(bytes);
  }

  readBody(bytes: Buffer): void {
    try {
      if (!this.over && !this.failed) this.listener.onBytes(bytes);
    } catch (error) {
      raise(error);
    }
  }

  onResponseEnd(): void {
    this.connection.direct?.release();
    if (this.over || this.failed) return;
    if (this.reusable) this.pool.giveBack(this.connection);
    else this.abort();
    this.over = true;
    try {
      this.listener.onEnd();
    } catch (error) {
      raise(error);
    }
  }

  onResponseError(_controller: unknown, error: Error): void {
    this.failed = true;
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
    queueMicrotask(() => this.connection.close());
  }
}

/** Sends through undici's `dispatch`, which follows no redirect and retries nothing. */
export class HttpTransport implements Transport {
  private readonly pools = new Map<string, Connections>();
  private readonly poolsByEndpoint = new WeakMap<Endpoint, Connections>();

  send(request: HttpRequest, listener: HttpListener): Exchange {
    try {
      return this.dispatch(request, listener);
    } catch (error) {
      // What cannot be used at all, such as a proxy's address from the environment.
      const failure = setImmediate(() => listener.onFailure(failureOf(error as Error, false)));
      return { abort: () => clearImmediate(failure) };
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.pools.values()].map((pool) => pool.close()));
  }

  private dispatch({ endpoint, method, path, headers, body }: HttpRequest, listener: HttpListener): Exchange {
    const pool = this.poolsByEndpoint.get(endpoint) ?? this.poolFor(endpoint);
    const connection = pool.take();
    const handler = new Handler(pool, connection, listener, endpoint.keepAlive);
    const reset = !endpoint.keepAlive;
    connection.dispatcher.dispatch(
      { origin: pool.origin, method, path, headers, body, reset, idempotent: false },
      handler,
    );
    return handler;
  }

  /** Pools are found by the endpoint's value, so that a trial finds the connections that its warm-up opened. */
  private poolFor(endpoint: Endpoint): Connections {
    const key = JSON.stringify(endpoint);
    const pool = this.pools.get(key) ?? new Connections(endpoint);
    this.pools.set(key, pool);
    this.poolsByEndpoint.set(endpoint, pool);
    return pool;
  }
}
