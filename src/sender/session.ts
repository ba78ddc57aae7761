import { LIMITS } from '../core/limits';
import { isDecided, isError, type RequestRecord } from '../core/record';
import { keyOf, randomFrom } from '../util/random';
import type { TurnScript } from '../workload/script';
import { Attempt, identified } from './attempt';
import type { Timer } from './clock';
import type { Conversation, Turn } from './conversation';
import { faultOf } from './expect';
import type { SentTurn } from './records';
import type { Failure } from './reply';
import { retryWaitMs } from './retry';
import { ServerSession } from './server-session';
import type { ThreadContext } from './thread-context';
import type { Ticket } from './tickets';

/** After a request that fails at once, so that a closed loop on a dead server does not spin. */
const PAUSE_MS = 20;

/** One conversation: its turns one after another, each with its attempts. */
export class Session {
  private index = 0;
  private script: TurnScript;
  private built?: Turn;
  private previousEndMs?: number;
  private serverSession?: ServerSession;
  /** The turn in progress, from its ticket to its record. */
  private ticket?: Ticket;
  private sent?: SentTurn;
  private pendingRetry?: { timer: Timer; failure: Failure };
  private cancelTimer?: Timer;
  /** Set when we end the turn ourselves. */
  private imposed = false;

  constructor(
    private readonly number: number,
    private readonly conversation: Conversation,
    private readonly context: ThreadContext,
    private readonly onIdle: (session: number, finished: boolean) => void,
  ) {
    this.script = conversation.script.turn(0);
  }

  /** The attempt on the wire. */
  get attempt(): Attempt | undefined {
    return this.pendingRetry ? undefined : this.sent?.last;
  }

  /** Makes the first request ahead of its ticket, and returns its size. */
  build(): number {
    this.built = this.conversation.turn(0, this.script);
    return sizeOf(this.built);
  }

  /** `cut`: the trial was cut off while the ticket was on its way. */
  send(ticket: Ticket, cut: boolean): void {
    this.ticket = ticket;
    if (this.context.job.conversations && this.isLastTurn()) this.context.notify({ type: 'last-turn' });
    if (cut) return this.giveUp({ status: 'not_sent' });
    if (!this.conversation.keptByServer || this.serverSession) return this.begin(ticket);
    const openingMs = this.context.clock.now();
    this.serverSession = new ServerSession(this.conversation, this.number, this.context);
    this.serverSession.opened.then((failure) => {
      if (this.ticket !== ticket) return;
      // Opening is the server's time, so it counts as waiting and not as our lateness.
      if (failure) this.giveUp(failure);
      else this.begin({ ...ticket, admittedMs: ticket.admittedMs + this.context.clock.now() - openingMs });
    });
  }

  /** Ends the turn in progress, if there is one. */
  abort(failure: Failure): void {
    if (!this.ticket) return;
    this.imposed = true;
    if (!this.sent) this.giveUp({ status: 'not_sent' });
    else if (this.pendingRetry) this.stopRetrying();
    else this.sent.last.abort(failure);
  }

  /** A turn that waits to be tried again ends with the failure that it had. */
  stopRetrying(): void {
    const pending = this.pendingRetry;
    pending?.timer.cancel();
    if (pending) this.conclude(pending.failure);
  }

  /** Its next turn fell due and was never let through. */
  drop(dueMs: number): void {
    const record = this.context.records.unsent(this.conversation, this.number, this.index, dueMs, {
      status: 'not_sent',
    });
    this.context.sink.request(Object.assign(record, { id: this.script.id }));
  }

  close(): Promise<void> | undefined {
    return this.serverSession?.close();
  }

  private isLastTurn(): boolean {
    return this.index + 1 === this.conversation.script.turns;
  }

  private begin(ticket: Ticket): void {
    const { open, ceilings, totals } = this.context;
    if (open.requests >= ceilings.requests) {
      return this.giveUp({
        status: 'client_error',
        message: `the runner's ceiling of ${ceilings.requests} open requests on a thread was reached`,
      });
    }
    const turn = this.built ?? this.conversation.turn(this.index, this.script);
    this.built = undefined;
    if (open.bytes + sizeOf(turn) > ceilings.bytes) return this.giveUp(outOfMemory(ceilings.bytes));
    open.requests++;
    open.bytes += sizeOf(turn);
    totals.sent++;
    const last = this.tryOnce(turn);
    this.sent = { turn, ticket, first: last, attempts: 1, last, previousEndMs: this.previousEndMs };
    const { cancelAfterMs } = this.script;
    if (cancelAfterMs !== undefined)
      this.cancelTimer = last.after(cancelAfterMs, () => this.abort({ status: 'cancelled' }));
  }

  private tryOnce(turn: Turn): Attempt {
    const outgoing = this.conversation.route.sendsIds ? identified(turn.outgoing) : turn.outgoing;
    return new Attempt(outgoing, this.context.clock, this.context.transport, (attempt) => this.attempted(attempt));
  }

  private attempted(attempt: Attempt): void {
    const sent = this.sent as SentTurn;
    const { clock, totals } = this.context;
    totals.tokens += attempt.reply.tokens;
    const failure = attempt.reply.failure ?? faultOf(sent.turn.expected, attempt.reply);
    const waitMs = failure && isError(failure.status) ? this.retryWaitMs(sent) : undefined;
    if (!failure || waitMs === undefined) return this.conclude(failure);
    const timer = clock.at(clock.now() + waitMs, () => {
      this.pendingRetry = undefined;
      this.tryAgain(sent, failure);
    });
    this.pendingRetry = { timer, failure };
  }

  private tryAgain(sent: SentTurn, failure: Failure): void {
    this.context.failures.note(this.conversation, this.index, sent, failure, true);
    const { request, traceparent } = sent.last.outgoing.ids ?? {};
    const id = request ?? traceparent;
    if (id && sent.attempts <= LIMITS.earlierIds) sent.earlierIds = [...(sent.earlierIds ?? []), id];
    sent.attempts++;
    sent.last = this.tryOnce(sent.turn);
  }

  private retryWaitMs({ attempts, first, last }: SentTurn): number | undefined {
    const { retries } = this.conversation.route.server;
    const { job, clock, retriesAllowed } = this.context;
    if (!retries || !retriesAllowed || this.imposed) return undefined;
    const jitter = randomFrom(keyOf(job.seeds.seed, this.number, this.index, attempts))();
    const now = clock.now();
    return retryWaitMs(retries, last, {
      attempts,
      sinceFirstMs: now - first.sentMs,
      wallNowMs: clock.wall(now),
      jitter,
    });
  }

  private conclude(failure: Failure | null): void {
    const sent = this.sent as SentTurn;
    const { open, records, failures } = this.context;
    open.requests--;
    open.bytes -= sizeOf(sent.turn);
    this.cancelTimer?.cancel();
    if (!failure && !this.isLastTurn()) this.conversation.answered(sent.turn, sent.last.reply);
    const noted = failure && isError(failure.status) && failures.note(this.conversation, this.index, sent, failure);
    this.end(records.sent(this.conversation, this.index, sent, noted || failure));
  }

  /** Ends a turn that never reached the wire. */
  private giveUp(failure: Failure): void {
    const record = this.context.records.unsent(
      this.conversation,
      this.number,
      this.index,
      (this.ticket as Ticket).dueMs,
      failure,
    );
    this.end(Object.assign(record, { id: this.script.id }));
  }

  private end(record: RequestRecord): void {
    const { sink, records, clock, job } = this.context;
    const { status } = record;
    const wasLast = this.isLastTurn();
    const atMs = clock.now();
    this.ticket = this.sent = this.pendingRetry = undefined;
    this.imposed = false;
    sink.request(record);
    let nextDueMs: number | null = null;
    if (status === 'ok' && !wasLast) {
      this.script = this.conversation.script.turn(++this.index);
      this.previousEndMs = atMs;
      const recordedMs = job.load.arrival === 'trace' ? (this.script.atMs ?? 0) / job.load.speed : 0;
      nextDueMs = Math.max(atMs + this.script.thinkMs, recordedMs);
    } else if (isError(status) || status === 'client_error') {
      for (let turn = this.index + 1; turn < this.conversation.script.turns; turn++) {
        const skipped: Failure = { status: 'not_sent', message: `turn ${this.index} of its session failed` };
        sink.request(records.unsent(this.conversation, this.number, turn, null, skipped));
      }
    }
    const tell = (): void => {
      this.context.notify({
        type: 'ended',
        session: this.number,
        atMs: clock.now(),
        decided: isDecided(status),
        failed: isError(status),
        wasLast,
        nextDueMs,
      });
      this.onIdle(this.number, nextDueMs === null);
    };
    const neverConnected =
      status === 'client_error' || (status === 'connection_error' && record.connect_ms === undefined);
    if (neverConnected) clock.at(atMs + PAUSE_MS, tell);
    else tell();
  }
}

function sizeOf(turn: Turn): number {
  return turn.outgoing.http.body?.length ?? 0;
}

export function outOfMemory(bytes: number): Failure {
  return {
    status: 'client_error',
    message: `the runner's ceiling of ${Math.round(bytes / 2 ** 20)} MiB buffered on a thread was reached`,
  };
}
