import { asCount, asList, dig, parseJson } from '../util/json';
import { spliced, splicedPrompt } from './encode';
import { parseFrame } from './frames';
import { wholeReply } from './framing';
import { JSON_API } from './json-api';
import { usageFacts } from './openai-reader';
import type { Protocol } from './protocol';

function scores(results: unknown[]): number {
  return results.filter((result) => typeof (dig(result, 'relevance_score') ?? dig(result, 'score')) === 'number')
    .length;
}

/** SGLang has no usage, but counts each pair of query and document. */
function summedPromptTokens(results: unknown[]): number | undefined {
  const counts = results.map((result) => asCount(dig(result, 'meta_info', 'prompt_tokens')));
  return counts.includes(undefined) ? undefined : (counts as number[]).reduce((sum, count) => sum + count, 0);
}

export const rerank: Protocol = {
  ...JSON_API,
  route: '/v1/rerank',
  generates: false,
  can: ['query'],
  body: (ask) => ({ model: ask.model, query: splicedPrompt(ask), documents: ask.inputs.map(spliced) }),
  // A `top_n` of 0 means all to vLLM.
  asksFor: ({ documents, top_n }) => ({ results: Math.min(asList(documents).length, asCount(top_n) || Infinity) }),
  promptOf: ({ query, documents }) => ({ query, documents }),
  framer: wholeReply,
  reader: (events) => (text) => {
    const bare = text.trimStart().startsWith('[') ? parseJson(text) : undefined;
    if (Array.isArray(bare)) {
      events.facts({ results: scores(bare), inputTokens: summedPromptTokens(bare) });
      return events.end();
    }
    const reply = parseFrame(text, events);
    if (!reply) return;
    if (!Array.isArray(reply.results)) return events.fail('malformed', `expected "results" in the reply, got: ${text}`);
    const usage = usageFacts(reply);
    const inputTokens = usage.inputTokens ?? (asCount(dig(reply.usage, 'total_tokens')) || undefined);
    events.facts({ ...usage, inputTokens, results: scores(reply.results) });
    events.end();
  },
};
