import { isShallow, shortMessage } from '../core/call';
import { sha256 } from '../core/json';
import type { Json, RequestRecord } from '../core/record';
import { type Redact, redactJson } from '../core/secrets';
import { roundMs } from '../core/units';
import { measure } from '../metrics/measure';
import { type Level, levelAt, levelsOf } from '../schedule/levels';
import type { Attempt, Outgoing } from './attempt';
import type { Clock } from './clock';
import type { Conversation, Turn } from './conversation';
import type { Job } from './job';
import type { Failure } from './reply';
import type { Ticket } from './tickets';

/** A turn that was sent. */
export interface Sent {
  turn: Turn;
  ticket: Ticket;
  firstSentMs: number;
  attempts: number;
  last: Attempt;
  previousEndMs?: number;
}

/** Taken from the bytes that were sent. */
function promptIn({ protocol, http }: Outgoing): Json {
  return (protocol.promptOf(JSON.parse(Buffer.from(http.body as Uint8Array).toString())) ?? null) as Json;
}

/** Makes the lines of `requests.jsonl`. All text that came from a server is masked here. */
export class Records {
  private readonly levels: Level[];

  constructor(
    private readonly job: Job,
    private readonly redact: Redact,
    private readonly clock: Clock,
  ) {
    this.levels = levelsOf(job.load);
  }

  unsent(
    conversation: Conversation,
    session: number,
    turn: number,
    dueMs: number | null,
    failure: Failure | null,
  ): RequestRecord {
    const { phase, params, trial, measured, background, shard } = this.job.labels;
    return {
      phase,
      params,
      trial,
      measured,
      background,
      shard,
      session,
      turn,
      workload: conversation.route.supply.workload.name,
      url: conversation.url.label,
      stage: dueMs === null ? undefined : levelAt(this.levels, dueMs).stage,
      status: failure?.status ?? 'ok',
      error: failure?.message === undefined ? undefined : shortMessage(failure.message, this.redact),
      attempts: 0,
      due_ms: dueMs === null ? null : roundMs(dueMs),
    };
  }

  sent(conversation: Conversation, index: number, sent: Sent, failure: Failure | null): RequestRecord {
    const { turn, ticket, firstSentMs, last, previousEndMs } = sent;
    const { reply } = last;
    const { known } = reply;
    const record = this.unsent(conversation, ticket.session, index, ticket.dueMs, failure);
    record.attempts = sent.attempts;
    record.id = turn.script.id;
    record.http_status = last.httpStatus;
    record.sent_ms = roundMs(firstSentMs);
    record.sent_at = new Date(this.clock.wall(firstSentMs)).toISOString();
    record.wait_ms = roundMs(ticket.admittedMs - ticket.dueMs);
    record.lag_ms = roundMs(Math.max(0, firstSentMs - ticket.admittedMs));
    record.last_attempt_ms = roundMs(last.sentMs - firstSentMs);
    if (last.connectedMs !== undefined) record.connect_ms = roundMs(last.connectedMs - last.sentMs);
    if (last.stale) record.stale_connection = true;
    if (previousEndMs !== undefined) {
      record.think_ms = roundMs(turn.script.thinkMs);
      record.think_actual_ms = roundMs(firstSentMs - previousEndMs);
    }
    const { protocol, streamed, asked } = turn.outgoing;
    const timing = { sentMs: firstSentMs, endedMs: reply.endedMs ?? reply.nowMs, contextTokens: turn.contextTokens };
    measure(record, reply, { ...timing, streamed, generates: protocol.framing !== null });
    record.new_tokens = turn.newTokens;
    record.planned_input_tokens = turn.contextTokens;
    record.planned_output_tokens = asked;
    record.planned_cached_tokens = turn.sharedTokens;
    if (turn.script.guessed || turn.script.images || turn.script.query) record.planned_guess = true;
    if (turn.script.repeated) record.repeated = true;
    record.finish_reason = known.finishReason && shortMessage(known.finishReason, this.redact);
    record.server_request_id = known.requestId && shortMessage(known.requestId, this.redact);
    record.dp_rank = known.rank;
    if (known.loadMs !== undefined) record.load_ms = roundMs(known.loadMs);
    this.addSaved(record, sent);
    return record;
  }

  private addSaved(record: RequestRecord, { turn, last: { reply } }: Sent): void {
    const { text = reply.text, ids, meta } = reply.known;
    for (const field of this.job.save) {
      if (field === 'prompts') record.prompt = redactJson(promptIn(turn.outgoing), this.redact);
      if (field === 'meta' && meta !== undefined && isShallow(meta)) record.meta = redactJson(meta, this.redact);
      if (field === 'reply_hash' && record.status === 'ok')
        record.reply_hash = sha256(ids?.length ? JSON.stringify(ids) : text);
      if (field === 'replies') {
        record.reply = this.redact(text);
        record.reply_ids = ids;
      }
    }
  }
}
