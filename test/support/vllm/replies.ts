// A vLLM with its tool and reasoning parsers, and request fields that script a reply for each.

export const WITH_PARSERS = {
  flags: ['--enable-auto-tool-choice', '--tool-call-parser', 'hermes', '--reasoning-parser', 'qwen3'],
  env: { STANDIN_STEP_MS: 30 },
};

/** Each is one token. */
export const words = (count: number) => ' time'.repeat(count);
/** Tokens that vLLM counts, and sends with no text. */
export const specials = (count: number) => '<|vision_pad|>'.repeat(count);
export const saying = (reply: string) => ({ vllm_xargs: { reply } });
export const thinking = (thought: number, answer: number) => saying(`<think>${words(thought)}</think>${words(answer)}`);

const parameters = { type: 'object', properties: { city: { type: 'string' } } };

/** With no more words in its argument, the call is 21 tokens. The parsers expect reasoning unless it is turned off. */
export const calling = (more = 0) => ({
  tools: [{ type: 'function', function: { name: 'get_weather', parameters } }],
  chat_template_kwargs: { enable_thinking: false },
  ...saying(`<tool_call>\n{"name": "get_weather", "arguments": {"city": "Paris${words(more)}"}}\n</tool_call>`),
});
