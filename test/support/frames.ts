// Frames of an OpenAI-compatible stream.

export const DONE = 'data: [DONE]\n\n';
export const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
export const delta = (fields, finish_reason = null) => event({ choices: [{ index: 0, delta: fields, finish_reason }] });
export const usage = (input, output) =>
  event({ choices: [], usage: { prompt_tokens: input, completion_tokens: output } });
