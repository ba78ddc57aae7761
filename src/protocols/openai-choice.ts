import { asList, asText, dig, isObject } from '../util/json';
import type { Frame } from './frames';

// Where OpenAI-compatible servers put the output in a choice.

export interface ChoiceText {
  answer: string;
  reasoning: string;
  /** Pieces of tool calls. */
  calls: unknown[];
}

/** A string, or a list of parts that each have `text`. */
function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  return Array.isArray(value) ? value.map((part) => asText(dig(part, 'text')) ?? '').join('') : '';
}

/** Mistral puts reasoning among the parts of `content`. */
function thinkingIn(content: unknown): string {
  return Array.isArray(content) ? content.map((part) => textOf(dig(part, 'thinking'))).join('') : '';
}

export function textIn(choice: Frame): ChoiceText {
  const delta = choice.delta ?? choice.message;
  if (!isObject(delta)) return { answer: textOf(choice.text), reasoning: '', calls: [] };
  return {
    answer: textOf(delta.content) || textOf(delta.refusal) || textOf(choice.text),
    // Some servers give the same text under several of these names.
    reasoning:
      textOf(delta.reasoning) ||
      textOf(delta.reasoning_content) ||
      textOf(delta.reasoning_details) ||
      textOf(delta.thinking) ||
      thinkingIn(delta.content),
    calls: isObject(delta.function_call) ? [{ function: delta.function_call }] : asList(delta.tool_calls),
  };
}
