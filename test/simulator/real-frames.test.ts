// The simulator's frames against those recorded from real engines.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, readLines, runPlan } from '../support/runner';
import { simulate, user, words } from './support';

const CHAT = '/v1/chat/completions';
const TEXT = '/v1/completions';
const messages = [user('hi')];
const tools = [{ type: 'function', function: { name: 'find' } }];
const COUNTED = { stream_options: { include_usage: true, continuous_usage_stats: true } };
const TIMED = { stream_options: { include_usage: true }, timings_per_token: true };
const LIKE_VLLM = { end_token: true, parsers: true, report_cached: 'nonzero' } as const;

function recorded(name) {
  const [, ...reads] = readLines(join(ROOT, `test/wire/recorded/${name}.jsonl`));
  const stream = reads.map(([, text]) => text).join('');
  return stream.match(/(?<=^data: )\{.*/gm).map((text) => JSON.parse(text));
}

/** What a frame holds, without its words. */
function shapeOf({ choices: [choice], usage, timings }) {
  const fields = { ...choice?.delta, text: choice?.text };
  return {
    index: choice?.index,
    holds: Object.keys(fields).flatMap((key) => (fields[key] ? key.replace('reasoning_content', 'reasoning') : [])),
    finish: choice?.finish_reason ?? null,
    usage: usage?.completion_tokens,
    timed: timings?.predicted_n,
  };
}

/** Choices take turns in no fixed order. */
const shapes = (frames) => frames.map(shapeOf).toSorted((a, b) => (a.index ?? 9) - (b.index ?? 9));

test.each([
  ['vllm-text', { ...LIKE_VLLM, stop_after: 21 }, CHAT, COUNTED],
  ['vllm-text-no-counts', { ...LIKE_VLLM, stop_after: 21 }, CHAT, { stream_options: { include_usage: true } }],
  ['vllm-reasoning', { ...LIKE_VLLM, stop_after: 21, reasoning_tokens: 12 }, CHAT, COUNTED],
  ['vllm-two-choices', { ...LIKE_VLLM, stop_after: 16 }, CHAT, { ...COUNTED, n: 2 }],
  ['llama-chat', { engine: 'llama.cpp' }, CHAT, { ...TIMED, max_tokens: 24 }],
  ['llama-completions', { engine: 'llama.cpp' }, TEXT, { ...TIMED, max_tokens: 24, prompt: 'hi' }],
  ['llama-two-choices', { engine: 'llama.cpp' }, CHAT, { ...TIMED, max_tokens: 16, n: 2 }],
] as const)('frame for frame like %s', async (name, settings, path, body) => {
  const frames = await (await simulate(settings)).events(path, { messages, ...body });
  expect(shapes(frames)).toEqual(shapes(recorded(name)));
});

test("a tool call's name comes as late as vLLM's, and the call ends as it does", async () => {
  const frames = await (await simulate({ ...LIKE_VLLM, stop_after: 21 })).events(CHAT, { messages, tools, ...COUNTED });
  const outline = (all) => [all[0], all.find(({ holds }) => holds.includes('tool_calls')), ...all.slice(-2)];
  expect(outline(shapes(frames))).toEqual(outline(shapes(recorded('vllm-tool-call'))));
  const pieces = frames.flatMap(({ choices }) => choices[0]?.delta.tool_calls ?? []);
  expect(JSON.parse(pieces.map((piece) => piece.function.arguments).join('')).input).toMatch(/^( \w+){12}$/);
});

test('a call cut short within its opening is no call, and half of its arguments are refused', async () => {
  const server = await simulate(LIKE_VLLM);
  const { choices } = await server.json(CHAT, { messages, tools, max_tokens: 5 });
  expect(choices).toEqual([{ index: 0, message: { role: 'assistant', content: null }, finish_reason: 'length' }]);
  const call = { id: 'a', function: { name: 'find', arguments: '{"input": "Par' } };
  const history = [...messages, { role: 'assistant', tool_calls: [call] }, { role: 'tool', tool_call_id: 'a' }];
  expect((await server.json(CHAT, { messages: history })).error).toMatchObject({
    code: 400,
    message: expect.stringContaining('arguments'),
  });
});

test('a cached count of 0 can be left out', async () => {
  const server = await simulate(LIKE_VLLM);
  const details = async () => (await server.json(TEXT, { prompt: words(40) })).usage.prompt_tokens_details;
  expect([await details(), await details()]).toEqual([undefined, { cached_tokens: 32 }]);
});

test('several choices come whole too, and a refused one ends the others', async () => {
  const { choices, usage } = await (await simulate()).json(TEXT, { prompt: 'hi', n: 3, max_tokens: 4 });
  expect([choices.map(({ index }) => index), usage.prompt_tokens, usage.completion_tokens]).toEqual([[0, 1, 2], 1, 12]);
  const full = await simulate({ itl: '1m', max_batch: 2, max_queue: 0 });
  expect((await full.post(TEXT, { prompt: 'hi', n: 3 })).status).toBe(503);
  await expect.poll(() => full.metric('vllm:num_requests_running')).toBe(0);
  expect((await full.post(TEXT, { prompt: 'hi', n: 0 })).status).toBe(400);
});

test.each(['vllm', 'sglang', 'llama.cpp'])('the runner counts every choice and hidden token of %s', async (engine) => {
  const settings = { ...LIKE_VLLM, engine, stop_after: 30, reasoning_tokens: 6 };
  const { records, stderr } = await runPlan({
    servers: { main: { protocol: 'openai-chat', simulate: settings } },
    workloads: { w: { input: 20, output: 64, turns: 2, body: { n: 2, tools } } },
    phases: [{ run: 'w', sessions: 1 }],
  });
  expect(
    records.map(({ status, output_tokens }) => [status, output_tokens]),
    stderr,
  ).toEqual(Array(2).fill(['ok', 60]));
});
