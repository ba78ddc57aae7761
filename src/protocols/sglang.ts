import { LIMITS } from '../core/limits';
import type { Json, ReplyTimings } from '../core/record';
import { asCount, asText, dig, isObject } from '../util/json';
import { splicedPrompt } from './encode';
import { asIds, END_MARKER, type Frame, parseFrame } from './frames';
import { serverSentEvents } from './framing';
import { JSON_API } from './json-api';
import type { Protocol } from './protocol';
import { scaled, soundTimings } from './timings';

/** Text that has extended itself this often is cumulative, even if a stop string later trims it. */
const PROOF_OF_CUMULATIVE = 4;

/** Ids and text are each cumulative or incremental, by the server's flags and age. Only the frames can tell. */
class GeneratedOutput {
  ids?: number[];
  private idsAreDeltas = false;
  private textIsDeltas = false;
  private extensions = 0;
  private lastText = '';
  /** The last frame's ids, if it brought new text. */
  private lastIds?: number[];
  /** Every frame's text, kept only while they may be deltas. */
  private joined = '';

  get text(): string {
    return this.textIsDeltas ? this.joined : this.lastText;
  }

  get overLimit(): boolean {
    return this.joined.length > LIMITS.replyBytes || (this.ids?.length ?? 0) > LIMITS.tokens;
  }

  add(ids: number[] | undefined, text: string, total: number): void {
    if (ids && (this.idsAreDeltas || ids.length !== total)) {
      this.idsAreDeltas = true;
      this.addToDeltas(ids, text);
      this.ids ??= [];
      for (const id of ids) this.ids.push(id);
    } else {
      this.ids = ids ?? this.ids;
      if (!this.textIsDeltas) this.joined = text;
    }
    this.lastIds = text === this.lastText ? undefined : ids;
    this.lastText = text;
  }

  private addToDeltas(ids: number[], text: string): void {
    if (!this.textIsDeltas) {
      if (this.extensions >= PROOF_OF_CUMULATIVE) return;
      // The same token again would have made cumulative text longer.
      if (text === this.lastText) this.textIsDeltas = text !== '' && String(ids) === String(this.lastIds);
      else if (text.startsWith(this.lastText)) this.extensions++;
      else this.textIsDeltas = true;
    }
    this.joined += text;
  }
}

/** From two Unix times in seconds. */
function msBetween(from: unknown, until: unknown): number | undefined {
  return typeof from === 'number' && typeof until === 'number' ? 1000 * (until - from) : undefined;
}

/** The counts of speculative decoding have had three names each. */
function timingsIn(meta: Frame): ReplyTimings | undefined {
  return soundTimings({
    // A worker that only decodes tells of no prefill, and its queue is the second that the request has been in.
    queue_ms: meta.prefill_finished_time ? scaled(meta.queue_time, 1000) : undefined,
    prefill_ms: msBetween(meta.forward_entry_time, meta.prefill_finished_time),
    decode_ms: msBetween(meta.prefill_finished_time, meta.request_finished_ts),
    total_ms: scaled(meta.e2e_latency, 1000),
    preemptions: meta.num_retractions ?? meta.total_retractions,
    drafted: meta.spec_num_proposed_drafts ?? meta.spec_proposed_drafts ?? meta.spec_draft_token_num,
    accepted: meta.spec_num_correct_drafts ?? meta.spec_accepted_drafts ?? meta.spec_accept_token_num,
    drafts: meta.spec_verify_ct,
  });
}

const reader: Protocol['reader'] = (events, streamed) => {
  const answer = new GeneratedOutput();
  let counted = 0;
  let finished = false;

  const conclude = (): void => {
    events.facts({ text: answer.text, ids: answer.ids });
    if (finished) events.end();
    else events.endWithoutReason();
  };

  return (line) => {
    if (line === END_MARKER) return conclude();
    const frame = parseFrame(line, events);
    if (!frame) return;
    const meta = frame.meta_info;
    if (!isObject(meta)) return events.fail('malformed', `expected "meta_info" in a frame, got: ${line}`);
    const reason = asText(dig(meta.finish_reason, 'type'));
    if (reason === 'abort') {
      const code = asCount(dig(meta.finish_reason, 'status_code'));
      const message = asText(dig(meta.finish_reason, 'message')) ?? 'no reason given';
      return events.finish(reason, { detail: `aborted by the server${code ? ` (${code})` : ''}: ${message}`, code });
    }
    const total = asCount(meta.completion_tokens);
    if (total === undefined) return events.fail('malformed', `expected "completion_tokens" in a frame, got: ${line}`);
    if (total < counted)
      return events.fail('mismatch', `expected a completion count of at least ${counted}, got ${total}`);
    answer.add(asIds(frame.output_ids), asText(frame.text) ?? '', total);
    if (answer.overLimit) return events.fail('mismatch', 'expected an end to the reply, got more than can be kept');
    if (total > counted) events.output('answer', '', total - counted);
    if (counted === 0 || reason) {
      events.facts({
        inputTokens: asCount(meta.prompt_tokens),
        cachedTokens: asCount(meta.cached_tokens),
        requestId: asText(meta.id),
        rank: asCount(meta.dp_rank),
        outputTokens: reason ? total : undefined,
        // Only the frames of several choices have an index.
        timings: reason && frame.index === undefined ? timingsIn(meta) : undefined,
        meta: meta as Json,
      });
    }
    if (reason) events.finish(reason);
    counted = total;
    finished ||= reason !== undefined;
    if (!streamed) conclude();
  };
};

export const sglang: Protocol = {
  ...JSON_API,
  route: '/generate',
  generates: true,
  engine: 'sglang',
  can: ['stream', 'lenient-ending', 'ids', 'force-length', 'sessions', 'ranks', 'lora', 'no-model'],
  body: (ask) => ({
    [ask.messages[0]?.content.form === 'ids' ? 'input_ids' : 'text']: splicedPrompt(ask),
    sampling_params: { max_new_tokens: ask.maxTokens, temperature: ask.temperature, ignore_eos: ask.ignoreEos },
    stream: ask.stream,
    lora_path: ask.lora,
    session_params: ask.session && { id: ask.session.id, rid: ask.session.previousRequest },
    // Newer servers read the first name; older ones, and the router, the second.
    routed_dp_rank: ask.rank,
    data_parallel_rank: ask.rank,
  }),
  asksFor: ({ sampling_params }) => ({
    limit: asCount(dig(sampling_params, 'max_new_tokens')),
    forced: dig(sampling_params, 'ignore_eos') === true,
  }),
  promptOf: (body) => body.input_ids ?? body.text,
  sessionCalls: (session_id, streaming) => ({
    // The capacity is required, and unused.
    open: { route: '/open_session', body: { session_id, capacity_of_str_len: 1_000_000, streaming } },
    close: { route: '/close_session', body: { session_id } },
  }),
  framer: serverSentEvents,
  reader,
};
