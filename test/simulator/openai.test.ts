import { describe, expect, test } from 'vitest';
import { ids, simulate, user, words } from './support';

const CHAT = '/v1/chat/completions';
const TEXT = '/v1/completions';
const USAGE = { stream_options: { include_usage: true } };
const deltas = (events) => events.flatMap((event) => event.choices).map((choice) => choice.delta);
const joined = (events, key) =>
  deltas(events)
    .map((delta) => delta[key] ?? '')
    .join('');
const cached = (reply) => reply.usage.prompt_tokens_details?.cached_tokens;

describe.each([
  ['vllm', 'reasoning'],
  ['sglang', 'reasoning_content'],
  ['llama.cpp', 'reasoning_content'],
  ['ollama', 'reasoning'],
] as const)('%s', (engine, reasoningKey) => {
  test('a streamed chat is the whole reply in pieces, reasoning first', async () => {
    const server = await simulate({ engine, reasoning_tokens: 2 });
    const body = { model: 'any', messages: [user(words(7))], max_tokens: 5 };
    const { choices } = await server.json(CHAT, body);
    const events = await server.events(CHAT, { ...body, ...USAGE });
    expect(choices[0].message.content).toMatch(/^( \w+){3}$/);
    expect(choices[0].message[reasoningKey]).toMatch(/^( \w+){2}$/);
    expect(joined(events, 'content')).toBe(choices[0].message.content);
    expect(joined(events, reasoningKey)).toBe(choices[0].message[reasoningKey]);
    expect(deltas(events)[0].role).toBe('assistant');
    expect(events.at(-2).choices[0].finish_reason).toBe('length');
    expect(events.at(-1)).toMatchObject({
      model: 'any',
      choices: [],
      usage: { prompt_tokens: 7, completion_tokens: 5 },
    });
  });

  test('a primed prefix of 1,024 with 256 new tokens hits 80%', async () => {
    const server = await simulate({ engine });
    await server.json(TEXT, { prompt: words(1024), max_tokens: 1 });
    const events = await server.events(TEXT, { prompt: words(1024) + words(256, 'new'), max_tokens: 3, ...USAGE });
    expect(events.at(-1).usage).toMatchObject({ prompt_tokens: 1280, prompt_tokens_details: { cached_tokens: 1024 } });
    expect(events.at(-1).timings?.prompt_n).toBe(engine === 'llama.cpp' ? 256 : undefined);
  });
});

test('a later turn hits the earlier prompt and its reply', async () => {
  const server = await simulate();
  const messages = [user(words(64))];
  const first = await server.json(CHAT, { messages, max_completion_tokens: 32 });
  const second = await server.json(CHAT, { messages: [...messages, first.choices[0].message, user(words(10))] });
  expect([cached(first), cached(second), second.usage.prompt_tokens]).toEqual([0, 96, 106]);
  expect([second.usage.completion_tokens, second.choices[0].finish_reason]).toEqual([256, 'stop']);
});

test.each([
  [{}, {}, 96],
  [{ page_size: 1 }, {}, 99],
  [{ cache_size: 40 }, {}, 32],
  [{ cache_size: 0 }, {}, 0],
  [{ report_cached: false }, {}, undefined],
  [{}, { cache_salt: 'other' }, 0],
  [{}, { model: 'adapter' }, 0],
])('with %j, repeating 100 ids with %j hits %s', async (settings, change, hits) => {
  const server = await simulate(settings);
  const first = await server.json(TEXT, { prompt: ids(100) });
  const second = await server.json(TEXT, { prompt: ids(100), ...change });
  expect(cached(second)).toBe(hits);
  expect(second.choices[0].text).toBe(first.choices[0].text);
});

test('frames after the first hold tokens_per_frame, with running usage if asked', async () => {
  const server = await simulate({ tokens_per_frame: 4 });
  const stream_options = { include_usage: true, continuous_usage_stats: true };
  const events = await server.events(TEXT, { prompt: 'hi', max_tokens: 11, stream_options });
  expect(events.map((event) => event.usage.completion_tokens)).toEqual([1, 5, 9, 11, 11]);
});

test('the model stops after stop_after unless told to ignore it', async () => {
  const server = await simulate({ stop_after: 3 });
  const stopped = await server.json(TEXT, { prompt: 'hi' });
  const forced = await server.json(TEXT, { prompt: 'hi', ignore_eos: true });
  expect([stopped.usage.completion_tokens, stopped.choices[0].finish_reason]).toEqual([3, 'stop']);
  expect([forced.usage.completion_tokens, forced.choices[0].finish_reason]).toEqual([16, 'length']);
});

test('a tool call streams, and the next turn must hold it and its result', async () => {
  const server = await simulate({ page_size: 1 });
  const tools = [{ type: 'function', function: { name: 'find', parameters: { properties: { query: {} } } } }];
  const events = await server.events(CHAT, { messages: [user('a b')], tools, max_tokens: 4 });
  const pieces = deltas(events).flatMap((delta) => delta.tool_calls ?? []);
  const call = {
    ...pieces[0],
    function: { name: 'find', arguments: pieces.map((p) => p.function.arguments).join('') },
  };
  expect([pieces.length, pieces[0].function.name]).toEqual([4, 'find']);
  expect(JSON.parse(call.function.arguments).query).toMatch(/^( \w+){4}$/);
  expect(events.at(-1).choices[0].finish_reason).toBe('tool_calls');

  const next = (...rest) => server.json(CHAT, { messages: [user('a b'), ...rest], tools, max_tokens: 1 });
  const called = { role: 'assistant', content: null, tool_calls: [call] };
  const result = { role: 'tool', tool_call_id: call.id, content: 'c d' };
  expect(cached(await next(called, result))).toBe(6);
  expect((await next(called, user('c'))).error.message).toContain('has no tool result');
  expect((await next(called, { ...result, tool_call_id: 'x' })).error.message).toContain('answers no tool call');
  expect((await next({ role: 'assistant', content: '' }, user('c'))).error.message).toContain('nor its tool call');
});

test('an image adds tokens, which hit only for the same image', async () => {
  const server = await simulate({ image_tokens: 64 });
  const ask = (data: string) => {
    const image = { type: 'image_url', image_url: { url: `data:image/png;base64,${data}` } };
    return server.json(CHAT, { messages: [user([image, { type: 'text', text: 'what is it' }])], max_tokens: 1 });
  };
  expect((await ask('AAAA')).usage.prompt_tokens).toBe(67);
  expect([cached(await ask('AAAB')), cached(await ask('AAAA'))]).toEqual([0, 64]);
});

test('embeddings come one for each input, of unit length, and equal for equal texts', async () => {
  const server = await simulate();
  const { data, usage } = await server.json('/v1/embeddings', { input: ['a b', 'c', 'a b'], dimensions: 8 });
  expect([usage.prompt_tokens, data.length, data[0].embedding.length]).toEqual([5, 3, 8]);
  expect(Math.hypot(...data[1].embedding)).toBeCloseTo(1);
  expect(data[0].embedding).toEqual(data[2].embedding);
  expect(data[0].embedding).not.toEqual(data[1].embedding);
  const packed = await server.json('/v1/embeddings', { input: 'c', dimensions: 8, encoding_format: 'base64' });
  expect(Buffer.from(packed.data[0].embedding, 'base64').readFloatLE(4)).toBeCloseTo(data[1].embedding[1]);
});

test('each engine reranks in its own dialect', async () => {
  const body = { query: 'q r', documents: ['a', 'b c', 'd'], top_n: 2 };
  const ask = async (engine) => (await simulate({ engine })).json('/v1/rerank', body);
  const [vllm, sglang, llama] = await Promise.all(['vllm', 'sglang', 'llama.cpp'].map(ask));
  const [{ index, relevance_score, document }, second] = vllm.results;
  expect([vllm.usage.total_tokens, vllm.results.length, document.text]).toEqual([10, 2, body.documents[index]]);
  expect(relevance_score).toBeGreaterThan(second.relevance_score);
  expect(sglang[0]).toMatchObject({ index, score: relevance_score, document: document.text });
  expect(llama.results[0]).toEqual({ index, relevance_score });
});

test('an overlong request is refused, or ended early, as each engine does', async () => {
  const ask = async (engine, length) =>
    (await simulate({ engine, context_length: 20 })).json(TEXT, { prompt: ids(length), max_tokens: 10 });
  expect((await ask('vllm', 10)).usage.total_tokens).toBe(20);
  expect((await ask('vllm', 11)).error).toMatchObject({ code: 400, message: expect.stringContaining('is 20 tokens') });
  expect(await ask('sglang', 11)).toMatchObject({ object: 'error', code: 400 });
  expect((await ask('llama.cpp', 15)).usage.completion_tokens).toBe(5);
  expect((await ask('llama.cpp', 20)).error.type).toBe('exceed_context_size_error');
});

test.each([
  ['{"prompt":', 400, 'not valid JSON'],
  ['[]', 400, 'JSON object'],
  ['{"prompt":" "}', 400, 'empty'],
  ['{"prompt":[1,-2]}', 400, 'token ids'],
  ['{"prompt":["a","b"]}', 400, 'not a batch'],
  ['{"prompt":"a","max_tokens":"3"}', 400, 'max_tokens must be'],
  ['{"prompt":"a","stream_options":{}}', 400, 'stream_options'],
])('the body %s is a %i', async (body, status, message) => {
  const response = await (await simulate()).post(TEXT, {}, { body });
  expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringContaining(message)]);
});

test('a body over 64 MiB is refused', async () => {
  const response = await (await simulate()).post(TEXT, {}, { body: Buffer.alloc(65 * 2 ** 20, ' ') });
  expect(response.status).toBe(413);
});

test('error_rate fails the same requests under the same seed', async () => {
  const statuses = async (seed: number) => {
    const server = await simulate({ error_rate: 0.5, seed });
    const all = [];
    for (let i = 0; i < 20; i++) all.push((await server.post(TEXT, { prompt: 'hi' })).status);
    return all;
  };
  const [first, again, other] = await Promise.all([1, 1, 2].map(statuses));
  expect(new Set(first)).toEqual(new Set([200, 500]));
  expect(again).toEqual(first);
  expect(other).not.toEqual(first);
});
