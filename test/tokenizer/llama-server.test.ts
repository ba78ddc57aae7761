import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { Tokenizer } from '../../src/core/content';
import { loadTokenizer } from '../../src/tokenizer/load';
import { keyOf } from '../../src/util/random';
import { generate } from '../../src/workload/generate';
import { buildPool } from '../../src/workload/pool';
import { hasLlamaServer, startLlamaServer } from '../support/llama-server';
import { CORPUS, sent } from './support';

async function post(server, route, body) {
  const reply = await fetch(server.url + route, { method: 'POST', body: JSON.stringify(body) });
  expect(reply.status, await reply.clone().text()).toBe(200);
  return reply.json();
}

describe.skipIf(!hasLlamaServer)('llama-server on the tiny model', () => {
  let server: Awaited<ReturnType<typeof startLlamaServer>>;
  let tokenizer: Tokenizer;
  let vocabulary: number;
  beforeAll(async () => {
    server = await startLlamaServer();
    tokenizer = await loadTokenizer(server.tokenizerPath, '.');
    vocabulary = (await (await fetch(`${server.url}/v1/models`)).json()).data[0].meta.n_vocab;
  });
  afterAll(() => server?.stop());

  test.for([
    ['text', () => ({ form: 'text', tokenizer })],
    ['text without a tokenizer', () => ({ form: 'text' })],
    ['text from a corpus', () => ({ form: 'text', tokenizer, corpus: CORPUS })],
    ['ids', () => ({ form: 'ids', tokenizer, vocabulary })],
    ['ids without a tokenizer', () => ({ form: 'ids', vocabulary })],
  ])('counts prompts of 1, 100 and 4,080 tokens as exactly that: %s', async ([name, options]) => {
    const pool = buildPool(options());
    for (const tokens of [1, 100, 4080]) {
      const prompt = sent(generate(pool, keyOf(name, tokens), tokens, true));
      const { usage } = await post(server, '/v1/completions', { prompt, max_tokens: 1 });
      expect(usage.prompt_tokens).toBe(tokens);
    }
  });

  test('chats in whole words, up to the limit', async () => {
    const messages = [{ role: 'user', content: 'good night' }];
    const { choices, usage } = await post(server, '/v1/chat/completions', { messages, max_tokens: 200 });
    expect(choices[0].message.content.trim()).toMatch(/^[a-z]+( [a-z]+){199}$/);
    const templated = '<|im_start|>user\ngood night<|im_end|>\n<|im_start|>assistant\n';
    expect(usage).toMatchObject({ prompt_tokens: tokenizer.encode(templated).length, completion_tokens: 200 });
  });

  test('embeds', async () => {
    const embedder = await startLlamaServer(['--embeddings', '--pooling', 'mean']);
    onTestFinished(embedder.stop);
    const { data, usage } = await post(embedder, '/v1/embeddings', { input: ['good night', 'the red door'] });
    expect(data.map((item) => item.embedding.length)).toEqual([32, 32]);
    expect(usage.prompt_tokens).toBe(5);
  });

  test('reranks', async () => {
    const ranker = await startLlamaServer(['--reranking']);
    onTestFinished(ranker.stop);
    const { results } = await post(ranker, '/v1/rerank', { query: 'door', documents: ['good night', 'the red door'] });
    expect(results.map((result) => result.index).sort()).toEqual([0, 1]);
    expect(results[0].relevance_score).toBeGreaterThan(results[1].relevance_score);
  });
});
