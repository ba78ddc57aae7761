import { expect, test } from 'vitest';
import { simulate, user, words } from './support';

const ollama = (settings = {}) => simulate({ engine: 'ollama', ...settings });
const ask = (more = {}, options = {}) => ({ model: 'tiny', options: { num_predict: 3, ...options }, ...more });

test('it streams by default, thinking first, with the counts in the last line', async () => {
  const server = await ollama({ reasoning_tokens: 1 });
  const lines = await server.lines('/api/generate', ask({ prompt: 'a b' }));
  expect(lines.map((line) => `${line.thinking ? 't' : ''}${line.response ? 'r' : ''}`)).toEqual(['t', 'r', 'r', '']);
  expect(lines[3]).toMatchObject({
    model: 'tiny',
    done: true,
    done_reason: 'length',
    prompt_eval_count: 2,
    eval_count: 3,
  });
  expect(lines[3].context).toHaveLength(5);
  const whole = await server.json('/api/chat', ask({ messages: [user('a b')], stream: false, think: false }));
  expect(whole.message).toEqual({ role: 'assistant', content: lines.map((l) => l.thinking ?? l.response).join('') });
});

test('a long prompt is cut silently, old messages first, or refused without truncate', async () => {
  const server = await ollama();
  const send = (path: string, body: object) => server.json(path, ask({ ...body, stream: false }, { num_ctx: 100 }));
  expect((await send('/api/generate', { prompt: words(99) })).prompt_eval_count).toBe(99);
  expect((await send('/api/generate', { prompt: words(300) })).prompt_eval_count).toBe(50);
  expect((await send('/api/generate', { prompt: words(300), truncate: false })).error).toContain('300 tokens');
  const messages = [{ role: 'system', content: words(5) }, user(words(60)), user(words(30)), user(words(20))];
  expect((await send('/api/chat', { messages })).prompt_eval_count).toBe(55);
});

test('the first request waits for the load, and an unload empties the cache', async () => {
  const server = await ollama({ load_time: '50ms', prefill_speed: 1_000_000 });
  const send = (options = {}) => server.json('/api/generate', ask({ prompt: words(33), stream: false }, options));
  const cold = await send({ num_ctx: 512 });
  expect(cold.load_duration).toBeGreaterThanOrEqual(50e6);
  expect([cold.prompt_eval_duration, (await send({ num_ctx: 512 })).prompt_eval_duration]).toEqual([33_000, 1000]);
  expect((await server.json('/api/ps')).models).toMatchObject([{ name: 'tiny', context_length: 512 }]);
  expect((await send()).prompt_eval_duration).toBe(33_000);

  expect((await server.json('/api/generate', { model: 'tiny', keep_alive: 0 })).done_reason).toBe('unload');
  expect((await server.json('/api/ps')).models).toEqual([]);
  expect((await server.json('/api/generate', { model: 'tiny' })).done_reason).toBe('load');
  expect((await send()).prompt_eval_duration).toBe(33_000);
});

test('a tool call comes whole', async () => {
  const server = await ollama();
  const tools = [{ type: 'function', function: { name: 'find' } }];
  const [{ message, done_reason }] = await server.lines('/api/chat', ask({ messages: [user('a')], tools }));
  expect([done_reason, message.tool_calls[0].function.name]).toEqual(['stop', 'find']);
  const messages = [user('a'), message, { role: 'tool', content: 'b' }];
  expect((await server.lines('/api/chat', ask({ messages, tools })))[0].prompt_eval_count).toBe(5);
});

test.each([
  [{ model: '' }, 'model is required'],
  [{ think: true }, 'does not support thinking'],
  [{ raw: true, system: 'x' }, 'raw mode'],
  [{ keep_alive: 'soon' }, 'keep_alive'],
])('%j is a 400 with a plain message', async (change, message) => {
  const response = await (await ollama()).post('/api/generate', ask({ prompt: 'a', ...change }));
  expect([response.status, await response.json()]).toEqual([400, { error: expect.stringContaining(message) }]);
});
