import { asCount, asList } from '../util/json';
import type { Ask, Asked, Body } from './protocol';

// What the OpenAI-compatible requests have in common.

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
  if (!ask.stream) return body;
  // A running count on each frame shows how many tokens it holds. Hosted APIs refuse these fields.
  const running = ask.engine === 'vllm' || ask.engine === 'sglang' || undefined;
  body.stream_options = { include_usage: true, continuous_usage_stats: running };
  body.timings_per_token = ask.engine === 'llama.cpp' || undefined;
  return body;
}

export function rankHeader({ rank }: Ask): Record<string, string> {
  return rank === undefined ? {} : { 'x-data-parallel-rank': String(rank) };
}

/** Fields that a chat template writes into the prompt. */
const IN_PROMPT = ['tools', 'functions', 'documents', 'response_format', 'chat_template', 'chat_template_kwargs'];

export function asksFor(body: Body): Asked {
  const limit = asCount(body.max_completion_tokens) ?? asCount(body.max_tokens);
  // A list of numbers is one prompt, as token ids.
  const prompts = asList(body.prompt).filter((prompt) => typeof prompt !== 'number').length;
  const choices = (asCount(body.n) || 1) * (prompts || 1);
  return {
    limit: limit === undefined ? undefined : limit * choices,
    forced: body.ignore_eos === true,
    choices,
    extraPrompt: IN_PROMPT.some((key) => body[key] !== undefined),
  };
}
