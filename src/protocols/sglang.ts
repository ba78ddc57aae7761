import { asCount, asText, dig, isObject } from '../core/json';
import type { Json } from '../core/record';
import { splicedPrompt } from './encode';
import { asIds, END_MARKER, parseFrame } from './frames';
import type { Protocol } from './protocol';

const reader: Protocol['reader'] = (events, streamed) => {
  let counted = 0;
  let ids: number[] | undefined;
  let idsAreDeltas = false;
  let text = '';
  let textIsDeltas = false;
  /** Every frame's text, joined: the answer if they turn out to be deltas. Kept only while that is possible. */
  let joined = '';
  let finished = false;

  const conclude = (): void => {
    events.facts({ text: textIsDeltas ? joined : text, ids });
    if (finished) events.end();
    else events.fail('truncated', 'the reply ended without a finish reason');
  };

  // Ids and text are each cumulative or incremental, by the server's flags and age. Only the frames can tell.
  const collect = (frameIds: number[] | undefined, frameText: string, total: number): void => {
    if (frameIds && !idsAreDeltas && frameIds.length === total) {
      if (counted > 0) joined = '';
      ids = frameIds;
    } else if (frameIds) {
      idsAreDeltas = true;
      ids ??= [];
      for (const id of frameIds) ids.push(id);
    }
    if (idsAreDeltas && !textIsDeltas && frameText.slice(0, text.length) !== text) textIsDeltas = true;
    if (textIsDeltas || joined.length < 4096) joined += frameText;
    text = frameText;
  };

  return (line) => {
    if (line === END_MARKER) return conclude();
    const frame = parseFrame(line, events);
    if (!frame) return;
    const meta = frame.meta_info;
    if (!isObject(meta)) return events.fail('malformed', `expected "meta_info" in a frame, got: ${line}`);
    const reason = asText(dig(meta.finish_reason, 'type'));
    if (reason === 'abort') {
      const code = dig(meta.finish_reason, 'status_code');
      const message = asText(dig(meta.finish_reason, 'message')) ?? 'no reason given';
      return events.fail('stream_error', `aborted by the server${code ? ` (${code})` : ''}: ${message}`);
    }
    const total = asCount(meta.completion_tokens);
    if (total === undefined) return events.fail('malformed', `expected "completion_tokens" in a frame, got: ${line}`);
    if (total < counted)
      return events.fail('mismatch', `expected a completion count of at least ${counted}, got ${total}`);
    collect(asIds(frame.output_ids), asText(frame.text) ?? '', total);
    if (total > counted) events.output('answer', '', total - counted);
    if (counted === 0 || reason) {
      events.facts({
        inputTokens: asCount(meta.prompt_tokens),
        cachedTokens: asCount(meta.cached_tokens),
        requestId: asText(meta.id),
        rank: asCount(meta.dp_rank),
        finishReason: reason,
        outputTokens: reason ? total : undefined,
        meta: meta as Json,
      });
    }
    counted = total;
    finished ||= reason !== undefined;
    if (!streamed) conclude();
  };
};

export const sglang: Protocol = {
  route: '/generate',
  framing: 'sse',
  engine: 'sglang',
  can: ['ids', 'force-length', 'sessions', 'ranks', 'lora', 'no-model'],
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
  reader,
};
