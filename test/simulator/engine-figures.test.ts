import { expect, test } from 'vitest';
import { ids, simulate, user, words } from './support';

test.each([
  ['vllm', '/v1/completions', (tokens) => ({ prompt: words(60), max_tokens: tokens })],
  ['llama.cpp', '/v1/chat/completions', (tokens) => ({ messages: [user(words(60))], max_tokens: tokens })],
  ['sglang', '/generate', (tokens) => ({ input_ids: ids(60), sampling_params: { max_new_tokens: tokens } })],
  ['ollama', '/api/generate', (tokens) => ({ model: 'm', prompt: words(60), options: { num_predict: tokens } })],
  ['vllm', '/v1/embeddings', (tokens) => ({ input: [words(60), words(tokens)] })],
] as const)('%s refuses on %s what its KV cache could never hold', async (engine, route, body) => {
  const server = await simulate({ engine, kv_tokens: 100 });
  const [fits, over] = [await server.post(route, body(40)), await server.post(route, body(41))];
  expect([fits.status, over.status]).toEqual([200, 400]);
  expect(await over.text()).toContain('longer than the KV cache of 100 tokens');
});

test('a reply with no limit ends where the KV cache does', async () => {
  const server = await simulate({ kv_tokens: 100 });
  const { usage } = await server.json('/v1/chat/completions', { messages: [user(words(60))], ignore_eos: true });
  expect(usage.completion_tokens).toBe(40);
});

test("SGLang's last frame and its series tell the same times", async () => {
  const server = await simulate({ engine: 'sglang', ttft: '20ms', itl: '2ms' });
  const { meta_info: meta } = await server.json('/generate', { text: 'a', sampling_params: { max_new_tokens: 6 } });
  expect(meta.prefill_finished_time - meta.forward_entry_time).toBeCloseTo(0.02, 5);
  expect(meta.request_finished_ts - meta.prefill_finished_time).toBeCloseTo(0.01, 5);
  const text = await (await server.get('/metrics')).text();
  expect(Number(text.match(/latency_seconds_sum\{.*stage="prefill_forward"\} (.+)/)[1])).toBeCloseTo(0.02, 6);
  expect(await server.metric('sglang:inter_token_latency_seconds_count')).toBe(5);
});
