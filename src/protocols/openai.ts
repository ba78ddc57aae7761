import { asCount, asList, asText, dig, isObject } from '../core/json';
import type { Json } from '../core/record';
import { asIds, END_MARKER, type Frame, parseFrame } from './frames';
import type { Ask, Asked, Body, Facts, OutputKind, Protocol, ToolCall } from './protocol';
import { withShortcut } from './shortcut';

// What the OpenAI-compatible routes have in common.

export function modelName({ model, lora, engine }: Ask): string | undefined {
  if (lora === undefined) return model;
  return engine === 'sglang' ? `${model}:${lora}` : lora;
}

/** Adds the fields that chat and completions share. */
export function generating(body: Body, ask: Ask): Body {
  body[ask.outputField] = ask.maxTokens;
  body.temperature = ask.temperature;
  body.ignore_eos = ask.ignoreEos || undefined;
  body.stream = ask.stream;
  body.stream_options = ask.stream ? { include_usage: true } : undefined;
  return body;
}

export function rankHeader({ rank }: Ask): Record<string, string> {
  return rank === undefined ? {} : { 'x-data-parallel-rank': String(rank) };
}

export function asksFor(body: Body): Asked {
  const limit = asCount(body.max_completion_tokens) ?? asCount(body.max_tokens);
  return { limit: limit === undefined ? undefined : limit * (asCount(body.n) ?? 1), forced: body.ignore_eos === true };
}

export function usageFacts({ usage, timings }: Frame): Facts {
  return {
    // No prompt is empty: older builds of llama-server put 0 where they had not counted.
    inputTokens: asCount(dig(usage, 'prompt_tokens')) || undefined,
    outputTokens: asCount(dig(usage, 'completion_tokens')),
    cachedTokens: asCount(dig(usage, 'prompt_tokens_details', 'cached_tokens') ?? dig(timings, 'cache_n')),
    reasoningTokens: asCount(
      dig(usage, 'completion_tokens_details', 'reasoning_tokens') ?? dig(usage, 'reasoning_tokens'),
    ),
    meta: { usage, timings } as Json,
  };
}

/** Joins the pieces of tool calls by their index, and returns the new text. */
function addToolCalls(calls: Map<unknown, ToolCall>, pieces: unknown[]): string {
  let added = '';
  for (const [position, piece] of pieces.entries()) {
    const index = dig(piece, 'index') ?? position;
    const call = calls.get(index) ?? { id: `call_${calls.size}`, name: '', arguments: '' };
    const name = asText(dig(piece, 'function', 'name')) ?? '';
    const text = asText(dig(piece, 'function', 'arguments')) ?? '';
    calls.set(index, {
      id: asText(dig(piece, 'id')) || call.id,
      name: call.name || name,
      arguments: call.arguments + text,
    });
    added += name + text;
  }
  return added;
}

export const plainReader: Protocol['reader'] = (events, streamed) => {
  let calls: Map<unknown, ToolCall> | undefined;
  let ids: number[] | undefined;
  let first = true;
  let finished = false;
  let anyOutput = false;
  /** The running count, from a server that gives one on every frame. */
  let counted = 0;

  const conclude = (): void => {
    if (ids || calls) events.facts({ ids, toolCalls: calls && [...calls.values()] });
    if (finished) events.end();
    else events.fail('truncated', 'the reply ended without a finish reason');
  };

  const outputOf = (choice: Frame): [OutputKind, string] => {
    const delta = choice.delta ?? choice.message;
    if (!isObject(delta)) return ['answer', asText(choice.text) ?? ''];
    let called = '';
    if (asList(delta.tool_calls).length > 0) {
      calls ??= new Map();
      called = addToolCalls(calls, asList(delta.tool_calls));
    }
    const answer = asText(delta.content);
    const reasoning = asText(delta.reasoning) || asText(delta.reasoning_content);
    if (answer) return ['answer', answer];
    if (called) return ['tool', called];
    return reasoning ? ['reasoning', reasoning] : ['hidden', ''];
  };

  const readChoice = (choice: Frame, total: number): void => {
    const [kind, text] = outputOf(choice);
    const newIds = asIds(choice.token_ids);
    if (newIds) ids ??= [];
    for (const id of newIds ?? []) ids?.push(id);
    const reason = asText(choice.finish_reason);
    // A count that first appears beside the finish reason is the total, not this frame's.
    const running = total > counted && !finished && (!reason || counted > 0) ? total - counted : undefined;
    if (running) counted = total;
    const tokens = newIds?.length || running;
    if (reason === 'abort' || reason === 'error')
      return events.fail('stream_error', `the server finished the reply with "${reason}"`);
    if (text || tokens) {
      anyOutput = true;
      events.output(kind, text, tokens);
    }
    if (!reason) return;
    finished = true;
    events.facts({ finishReason: reason });
  };

  return (text) => {
    if (text === END_MARKER) return conclude();
    const frame = parseFrame(text, events);
    if (!frame) return;
    if (first) events.facts({ requestId: asText(frame.id) });
    first = false;
    const total = asCount(dig(frame.usage, 'completion_tokens')) ?? 0;
    const choice = dig(frame.choices, 0);
    if (isObject(choice)) readChoice(choice, total);
    else if (!streamed) return events.fail('malformed', `expected "choices" in the reply, got: ${text}`);
    // Ollama puts a usage of zeros on every frame but the last.
    if (total > 0 || dig(frame.usage, 'prompt_tokens') || frame.timings) events.facts(usageFacts(frame));
    if (total > 0 && !anyOutput) {
      // Tokens with no visible text: the count is the first sign of them.
      anyOutput = true;
      events.output('hidden', '', total);
    }
    if (!streamed) conclude();
  };
};

export const reader = withShortcut(plainReader);
