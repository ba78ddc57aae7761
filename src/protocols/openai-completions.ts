import { splicedPrompt } from './encode';
import { asksFor, generationFields, modelName, rankHeader, reader } from './openai';
import type { Protocol } from './protocol';

export const openaiCompletions: Protocol = {
  route: '/v1/completions',
  framing: 'sse',
  can: ['ids', 'force-length', 'ranks', 'lora'],
  body: (ask) => ({
    model: modelName(ask),
    prompt: splicedPrompt(ask),
    [ask.outputField]: ask.maxTokens,
    return_token_ids: ask.needsIds || undefined,
    ...generationFields(ask),
  }),
  headers: rankHeader,
  asksFor,
  promptOf: (body) => body.prompt,
  reader,
};
