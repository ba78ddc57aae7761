// What a server adds to a prompt: whether a workload still fits, and `input_includes_template`.
import { expect, test } from 'vitest';
import { planFor } from '../run/support';
import { exitCodes, site } from '../shards/support';
import { chatStream, DONE, delta, mock, sendJson, sendStream } from '../support/mock';
import { runPlan, warningCodes } from '../support/runner';
import { listing } from './support';

const wordsIn = (text: string) => text.split(' ').filter(Boolean).length;

/** A word is a token. The template has 5 tokens, 3 for each message, and 20 more where there is no system message. */
function chatTokens({ messages, tools }) {
  const own = messages.reduce((sum, { content }) => sum + wordsIn(content) + 3, 0);
  return own + 5 + (messages[0].role === 'system' ? 0 : 20) + (tools ? 300 : 0);
}

/** A context of 4,096, which it enforces as vLLM does. */
async function countingServer(count = chatTokens, owner = 'other', routes = {}) {
  const server = await mock(
    ({ body }, response) => {
      const [input, tokens] = [count(body), body.max_tokens ?? 0];
      if (input + tokens > 4096) return sendJson(response, 400, { error: 'over the maximum context length' });
      if (body.input) return sendJson(response, 200, { data: [{ embedding: [1] }], usage: { prompt_tokens: input } });
      sendStream(response, chatStream({ input, tokens }));
    },
    { ...listing(owner, ['m'], { max_model_len: 4096 }), ...routes },
  );
  return { ...server, entry: { protocol: 'openai-chat', url: server.url } };
}

const planWith = (entry, workload, requests = 2) =>
  planFor(entry, [{ run: 'w', requests }], { workloads: { w: { output: 16, ...workload } } });

// Each has the largest `input` that fits.
test.each([
  ['a lone message', {}, 4096 - 16 - 28],
  ['a system message', { system: 'abc' }, 4096 - 16 - 12],
  ['tools in the body', { body: { tools: [] } }, 4096 - 16 - 328],
  ['three turns', { turns: 3, followup: 10, ignore_eos: true }, 4096 - 16 - 28 - 2 * (16 + 10 + 6)],
])('with %s, the longest prompt that fits runs, and one more token is refused', async (_name, workload, input) => {
  const { entry } = await countingServer();
  const fits = await runPlan(planWith(entry, { ...workload, input }, 3));
  expect(fits.code, fits.stderr).toBe(0);
  expect(fits.records.at(-1).input_tokens).toBe(4096 - 16);
  const over = await runPlan(planWith(entry, { ...workload, input: input + 1 }));
  expect([over.code, over.all]).toEqual([3, []]);
  expect(over.manifest.error).toMatch(
    /needs 4097 tokens .* template adds.*context of 4096\.\n.*input_includes_template/,
  );
});

test('a start token counts against the context of an embedding model', async () => {
  const { entry } = await countingServer(({ input }) => wordsIn(input) + 1);
  const run = await runPlan(planWith({ ...entry, protocol: 'openai-embeddings' }, { input: 4096 }));
  expect(run.manifest.error).toContain('needs 4097 tokens');
});

test('with no tokenizer, a plan fits where the server makes fewer tokens of its words', async () => {
  const { entry } = await countingServer(({ messages }) => Math.ceil(0.9 * wordsIn(messages[0].content)) + 30);
  expect((await runPlan(planWith(entry, { input: 4080 }))).code).toBe(0);
});

test.each([
  ['its context', {}, 4094],
  ['its memory pool', { max_req_input_len: 994 }, 998],
])('SGLang is not asked for a length that it would cut to fit %s', async (_name, info, most) => {
  const { entry } = await countingServer(chatTokens, 'sglang', { '/server_info': { tp_size: 1, ...info } });
  const runWith = (total) => runPlan(planWith(entry, { input: total - 16 - 28, ignore_eos: true }));
  expect((await runWith(most)).code).toBe(0);
  expect((await runWith(most + 1)).manifest.error).toContain(`cuts a reply short at ${most} tokens`);
});

const including = { input_includes_template: true };

test.each([
  ['fills the context', { input: 4080 }, 4080],
  ['takes in tools', { input: 500, body: { tools: [] } }, 500],
  ['leaves the prefix and the system message on top', { input: 100, prefix: 50, system: 'abc' }, 151],
])('input_includes_template %s', async (_name, workload, counted) => {
  const { entry } = await countingServer();
  const run = await runPlan(planWith(entry, { ...workload, ...including }));
  expect(run.code, run.stderr).toBe(0);
  expect(run.records).toMatchObject(Array(2).fill({ input_tokens: counted, planned_input_tokens: counted }));
  expect(warningCodes(run.point)).not.toContain('length_mismatch');
});

test.each([
  ['lengths', '{"input_tokens":600,"output_tokens":2}\n{"input_tokens":9,"output_tokens":2}\n'],
  [
    'blocks',
    [600, 9]
      .map(
        (length) =>
          `{"timestamp":0,"input_length":${length},"output_length":2,"hash_ids":[${length > 512 ? '1,2' : '1'}]}\n`,
      )
      .join(''),
  ],
])("input_includes_template holds for a trace's %s, down to one token of our own", async (_name, text) => {
  const { entry } = await countingServer();
  const run = await runPlan(planWith(entry, { file: 't.jsonl', ...including }), { files: { 't.jsonl': text } });
  expect(
    run.records.map(({ input_tokens }) => input_tokens),
    run.stderr,
  ).toEqual([600, 29]);
});

test('every shard leaves room for the template', async () => {
  const plan = planWith((await countingServer()).entry, { input: 100, ...including });
  const { shard, results } = site({ ...plan, phases: [{ run: 'w', requests: 2, concurrency: 2 }] });
  expect(await exitCodes([shard('0/2'), shard('1/2')])).toEqual([0, 0]);
  expect(results().records.map(({ input_tokens }) => input_tokens)).toEqual([100, 100]);
});

test('the key changes the hash of a workload only when it is true', async () => {
  const { entry } = await countingServer();
  const hashWith = async (fields) =>
    (await runPlan(planWith(entry, { input: 100, ...fields }))).manifest.outline.phases[0].points[0].workload_hash;
  const without = await hashWith({});
  expect(await hashWith({ input_includes_template: false })).toBe(without);
  expect(await hashWith(including)).not.toBe(without);
});

test.each([
  ['prompts', {}, { prompts: ['a'] }, 2, '"prompts" are sent as they are'],
  ['ids', { protocol: 'openai-completions' }, { input: 99, send: 'ids' }, 2, 'ids are sent as they are'],
  ['a file of text', {}, { file: 'a.jsonl' }, 2, 'a.jsonl holds text'],
  ['rerank', { protocol: 'rerank' }, { input: 99 }, 2, 'counts a query'],
  ['no preflight', { preflight: false }, { input: 99 }, 2, 'needs preflight'],
  ['an input within the template', {}, { input: 28 }, 3, 'alone takes 28 tokens'],
])('input_includes_template is refused with %s', async (_name, fields, workload, code, message) => {
  const { entry } = await countingServer();
  const plan = planWith({ ...entry, ...fields }, { ...workload, ...including }, 1);
  const run = await runPlan(plan, { files: { 'a.jsonl': '{"prompt":"a"}\n' } });
  expect([run.code, run.stderr]).toEqual([code, expect.stringContaining(message)]);
});

test('input_includes_template is refused where the server gives no counts', async () => {
  const { url } = await mock((_call, response) => sendStream(response, delta({ content: 'a' }, 'stop') + DONE));
  const run = await runPlan(planWith({ protocol: 'openai-chat', url }, { input: 99, ...including }));
  expect([run.code, run.stderr]).toEqual([3, expect.stringContaining('does not tell how many tokens')]);
});
