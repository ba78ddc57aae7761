import { splicedPrompt } from './encode';
import { asksFor, generating, modelName, rankHeader } from './openai';
import { reader } from './openai-reader';
import type { Protocol } from './protocol';

export const openaiCompletions: Protocol = {
  route: '/v1/completions',
  framing: 'sse',
  can: ['ids', 'force-length', 'ranks', 'lora', 'openai-bodies'],
  body: (ask) =>
    generating({ model: modelName(ask), prompt: splicedPrompt(ask), return_token_ids: ask.needsIds || undefined }, ask),
  headers: rankHeader,
  asksFor,
  promptOf: (body) => body.prompt,
  reader,
};
