import { type CallResult, describeResult, shortMessage, succeeded } from '../core/answer';
import { pathAt } from '../core/endpoint';
import { call } from '../http/call';
import type { ControlCall } from '../protocols/protocol';
import { roundMs } from '../util/units';
import type { Conversation } from './conversation';
import type { Failure } from './reply';
import type { ThreadContext } from './thread-context';

/** A close must not hold up the end of a run for long. */
const CLOSE_TIMEOUT_MS = 10_000;

/** A history that the server keeps. */
export class ServerSession {
  private readonly opening = new AbortController();
  /** Resolves to null once the session is open, or to the reason why it did not open. */
  readonly opened: Promise<Failure | null>;
  private refused = false;

  constructor(
    private readonly conversation: Conversation,
    private readonly session: number,
    private readonly context: ThreadContext,
  ) {
    this.opened = this.open();
  }

  /** It is closed even after an open that got no answer, since the server may have acted on it. */
  async close(): Promise<void> {
    this.opening.abort();
    await this.opened;
    if (!this.refused) await this.tell('close', CLOSE_TIMEOUT_MS);
  }

  private async open(): Promise<Failure | null> {
    const result = await this.tell('open', this.conversation.route.server.timeoutMs, this.opening.signal);
    if (succeeded(result)) return null;
    this.refused = 'status' in result;
    const status =
      'status' in result ? 'http_error' : result.failure.kind === 'client' ? 'client_error' : 'connection_error';
    return { status, message: `the session did not open: ${describeResult(result)}` };
  }

  private async tell(event: 'open' | 'close', timeoutMs: number, signal?: AbortSignal): Promise<CallResult> {
    const { job, transport, clock, sink, redact } = this.context;
    const { endpoint, label } = this.conversation.url;
    const { id } = this.conversation.script;
    const { protocol, prepared } = this.conversation.route;
    const calls = protocol.sessionCalls?.(id, prepared.workload.history === 'streaming-session');
    const { route, body } = (calls as Record<typeof event, ControlCall>)[event];
    const path = pathAt(endpoint, route);
    const result = await call(transport, { endpoint, method: 'POST', path, body, session: id, timeoutMs, signal });
    const { phase, params, trial } = job.labels;
    const ok = succeeded(result);
    const error = ok ? undefined : shortMessage(describeResult(result), redact);
    sink.session({
      phase,
      params,
      trial,
      session: this.session,
      session_id: id,
      url: label,
      event,
      at_ms: roundMs(clock.now()),
      ok,
      error,
    });
    return result;
  }
}
