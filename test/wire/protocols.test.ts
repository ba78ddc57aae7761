import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { DONE, delta, event, usage } from '../support/mock';
import { broken, countBy, interrupt, pluck, recordOf, S, stream, takes, times, tokens, trial, whole } from './virtual';

const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const line = (frame) => `${JSON.stringify(frame)}\n`;
const now = (...frames) => stream([[10, frames.join('')]]);
const twoTurns = { workload: { turns: 2 }, load: { sessions: 1 } };

/** A native stream of [text, ids] pieces. */
function native(pieces, { text = 'all', ids = 'all', ...meta } = {}) {
  const frame = (index) => {
    const soFar = pieces.slice(0, index + 1);
    const allIds = soFar.flatMap((piece) => piece[1]);
    return event({
      text: text === 'all' ? soFar.map((piece) => piece[0]).join('') : pieces[index][0],
      output_ids: { all: allIds, new: pieces[index][1] }[ids],
      meta_info: {
        id: 'r',
        prompt_tokens: 8,
        completion_tokens: allIds.length,
        finish_reason: index === pieces.length - 1 ? { type: 'length' } : null,
        ...meta,
      },
    });
  };
  return stream([...tokens(pieces.length, frame), [180 + 20 * pieces.length, DONE]]);
}
const FOX = [
  [' Red', [71]],
  ['', [5]],
  [' föx ran', [52, 9]],
];
const sglang = { protocol: 'sglang' };

describe('sglang', () => {
  const MODES = [
    ['all', 'all'],
    ['new', 'new'],
    ['all', 'new'],
    ['all', 'none'],
  ];

  test.each(MODES)('frames with %s text and %s ids', async (text, ids) => {
    const setting = { server: sglang, save: ['replies'] };
    const record = await recordOf(native(FOX, { text, ids, cached_tokens: 4 }), setting);
    expect(record).toMatchObject({
      status: 'ok',
      reply: ' Red föx ran',
      ttft_ms: 200,
      frame_tokens: [1, 1, 2],
      tpot_ms: 13.333,
      cached_tokens: 4,
    });
    expect(record.reply_ids).toEqual(ids === 'none' ? undefined : [71, 5, 52, 9]);
    const hard = [
      times(6, () => [' la', [3]]),
      [
        [' a', [1]],
        [' a', [1]],
        [' and', [2]],
        ['.', [4]],
      ],
      [
        ['Hi', [1]],
        ['', [2]],
        ['', [2]],
        ['', [2]],
      ],
      [
        ['', [1]],
        ['é', [2]],
        ['x', [3]],
      ],
    ];
    for (const pieces of hard)
      expect((await recordOf(native(pieces, { text, ids }), setting)).reply).toBe(
        pieces.map((piece) => piece[0]).join(''),
      );
  });

  const aborted = (reason, meta = {}) =>
    now(
      event({
        text: 'junk',
        output_ids: [0],
        meta_info: { completion_tokens: 1, finish_reason: { type: 'abort', ...reason }, ...meta },
      }),
      DONE,
    );
  const counting = (count) => event({ text: 'a', meta_info: { completion_tokens: count } });
  test.each([
    [
      'aborted by the server (503): The queue is full.',
      aborted({ status_code: 503, message: 'The queue is full.' }),
      'stream_error',
    ],
    ['aborted by the server: no reason given', aborted({ status_code: null }), 'stream_error'],
    ['too long', now(event({ error: { message: 'too long' } }), DONE), 'stream_error'],
  ])('%s', async (error, reply, status) => {
    expect(await recordOf(reply, { server: sglang })).toMatchObject({
      status,
      error,
      ttft_ms: null,
      output_tokens: null,
    });
  });

  test.each([
    ['expected 4 output tokens, got 2', native(FOX.slice(0, 2))],
    ['expected 8 prompt tokens, got 7', native(FOX, { prompt_tokens: 7 })],
    ['expected 4 output ids, got 3', native([['a', [1, 2, 3]]], { completion_tokens: 4 })],
    ['expected a completion count of at least 3, got 2', now(counting(3), counting(2), DONE)],
    ['expected output token ids to build the next turn from, got none', native(FOX, { ids: 'none' })],
  ])('%s', async (error, reply) => {
    const workload = { send: 'ids', output: 4, ignoreEos: true, turns: 2 };
    expect(await recordOf(reply, { server: sglang, workload })).toMatchObject({ status: 'mismatch', error });
  });

  test('a history of ids holds the real output', async () => {
    const { calls, statuses } = await trial(({ body }) => native(FOX, { prompt_tokens: body.input_ids.length }), {
      server: sglang,
      workload: { send: 'ids', turns: 2, followup: 3, output: 4, ignoreEos: true, temperature: 0, lora: 'tuned' },
      load: { sessions: 1 },
    });
    expect(statuses).toEqual({ ok: 2 });
    expect(calls[1].body).toEqual({
      input_ids: [...calls[0].body.input_ids, 71, 5, 52, 9, ...times(3, () => expect.any(Number))],
      sampling_params: { max_new_tokens: 4, ignore_eos: true, temperature: 0 },
      lora_path: 'tuned',
      stream: true,
    });
  });

  test('sticky sessions take the URLs and ranks in turn, and are checked', async () => {
    const setting = {
      server: { ...sglang, sticky: true },
      ranks: [2, 2],
      workload: { turns: 2 },
      load: { sessions: 4 },
    };
    const { calls, statuses } = await trial(({ body }) => native(FOX, { dp_rank: body.routed_dp_rank }), setting);
    expect(statuses).toEqual({ ok: 8 });
    const seats = calls.map(({ url, body }) => `${url[8]}${body.routed_dp_rank}${body.data_parallel_rank}`);
    expect(seats).toEqual(['000', '000', '100', '100', '011', '011', '111', '111']);
    const ignored = await trial(native(FOX, { dp_rank: 0 }), setting);
    expect(ignored.records.at(-2)).toMatchObject({ status: 'mismatch', error: 'expected data-parallel rank 1, got 0' });
    expect((await trial(native(FOX, { dp_rank: null }), setting)).statuses).toEqual({ ok: 8 });
    const chat = await trial(S, { ...setting, server: { sticky: true } });
    expect(chat.calls.map((call) => call.headers['x-data-parallel-rank']).join('')).toBe('00001111');
  });
});

describe('sessions that the server keeps', () => {
  function keeping({ open = whole('"s"'), close = whole(''), generate, history = 'session', ...setting } = {}) {
    const lengths = {};
    const answer = (call) => {
      if (call.path !== '/generate') return call.path === '/open_session' ? open : close;
      const { id } = call.body.session_params;
      lengths[id] = (lengths[id] ?? 0) + (call.body.input_ids?.length ?? 8) + 4;
      return generate?.(call) ?? native(FOX, { id: `r${call.index}`, prompt_tokens: lengths[id] - 4 });
    };
    const workload = { send: 'ids', turns: 3, followup: 2, history, ...setting.workload };
    return trial(answer, { server: sglang, load: { sessions: 1 }, ...setting, workload });
  }

  test.each(['session', 'streaming-session'])('%s: only new tokens are sent, and ids are chained', async (history) => {
    const { calls, records, sessions } = await keeping({ history });
    const { session_id: id } = calls[0].body;
    expect(pluck(calls, 'path')).toEqual(['/open_session', '/generate', '/generate', '/generate', '/close_session']);
    expect(calls[0].body).toEqual({
      session_id: id,
      capacity_of_str_len: expect.any(Number),
      streaming: history !== 'session',
    });
    expect(calls.slice(1, 4).map(({ body }) => [body.input_ids.length, body.session_params])).toEqual([
      [8, { id, rid: null }],
      [2, { id, rid: 'r1' }],
      [2, { id, rid: 'r2' }],
    ]);
    expect(calls[4].body).toEqual({ session_id: id });
    expect(records.map((record) => [record.status, record.planned_input_tokens])).toEqual([
      ['ok', 8],
      ['ok', 14],
      ['ok', 20],
    ]);
    expect(records[0]).toMatchObject({ wait_ms: 10, lag_ms: 0, ttft_ms: 200 });
    expect(sessions).toMatchObject([
      { event: 'open', ok: true, session_id: id },
      { event: 'close', ok: true },
    ]);
  });

  test.each(['ids', 'text'])('a history that the server lost is a mismatch, with %s', async (send) => {
    const { records } = await keeping({ generate: () => native(FOX), workload: { send } });
    expect(pluck(records, 'status')).toEqual(['ok', 'mismatch', 'not_sent']);
  });

  const three = { sessions: 3, concurrency: 3 };
  test.each([
    ['a failed turn', { generate: () => whole('', { status: 500 }) }],
    ['an interrupt in a turn', { events: [[100, interrupt]] }],
    ['an interrupt while thinking', { events: [[500, interrupt]], workload: { think: 9000 } }],
    ['an interrupt while opening', { events: [[100, interrupt]], open: [] }],
    ['an open that got no answer', { open: [[5, broken('connection')]] }],
    ['the end of the time', { load: { ...three, durationMs: 300, drainMs: 0 } }],
    ['the last request', { load: { ...three, requests: 4 } }],
  ])('each is closed once after %s', async (_, setting) => {
    const { calls } = await keeping({ load: three, threads: 2, ...setting });
    const ids = (path) =>
      calls
        .filter((call) => call.path === path)
        .map((call) => call.body.session_id)
        .sort();
    expect(new Set(ids('/open_session')).size).toBe(3);
    expect(ids('/close_session')).toEqual(ids('/open_session'));
  });

  test('closing many idle sessions keeps under the ceiling', async () => {
    const setting = {
      load: { users: 9, concurrency: 2, durationMs: 5000 },
      workload: { think: 9000 },
      ceilings: { requests: 2 },
    };
    const { sessions, peak } = await keeping(setting);
    expect([countBy(sessions, 'event'), peak]).toEqual([{ open: 9, close: 9 }, 2]);
  });

  test('a refused open fails the session, and a failed close is reported', async () => {
    const refused = await keeping({ open: whole({ error: { message: 'disabled' } }, { status: 400 }) });
    expect(refused.record).toMatchObject({
      status: 'http_error',
      error: 'the session did not open: HTTP 400: disabled',
    });
    expect([refused.statuses, refused.calls.length]).toEqual([{ http_error: 1, not_sent: 2 }, 1]);
    const stuck = await keeping({ close: whole('busy', { status: 500 }) });
    expect(stuck.sessions[1]).toMatchObject({ event: 'close', ok: false, error: 'HTTP 500: busy' });
  });
});

describe('the next turn', () => {
  const ollamaEnd = line({ done: true, eval_count: 2, prompt_eval_count: 8 });

  test.each([
    ['openai-chat', now(delta({ reasoning_content: 'RRR' }), delta({ content: 'AAA' }, 'stop'), DONE)],
    ['ollama-chat', now(line({ message: { thinking: 'RRR' } }), line({ message: { content: 'AAA' } }), ollamaEnd)],
  ])('of %s holds the answer without its reasoning', async (protocol, reply) => {
    const { calls } = await trial(reply, { ...twoTurns, server: { protocol } });
    expect(calls[1].body.messages).toEqual([
      calls[0].body.messages[0],
      { role: 'assistant', content: 'AAA' },
      { role: 'user', content: expect.any(String) },
    ]);
  });

  test.each([
    ['openai-completions', now(event({ choices: [{ text: ' "A"\n', finish_reason: 'stop' }] }), DONE)],
    ['ollama', now(line({ thinking: 'RRR', response: '' }), line({ response: ' "A"\n' }), ollamaEnd)],
  ])('of %s joins the answer to the prompt', async (protocol, reply) => {
    const { calls } = await trial(reply, { ...twoTurns, server: { protocol } });
    expect(calls[1].body.prompt.startsWith(`${calls[0].body.prompt} "A"\n `)).toBe(true);
  });

  test('of completions by ids asks for the ids, and keeps those of reasoning', async () => {
    const answer = ({ body }) =>
      now(
        event({
          choices: [{ text: 'a', token_ids: [4, 5], finish_reason: 'stop' }],
          usage: { prompt_tokens: body.prompt.length, completion_tokens: 2, reasoning_tokens: 1 },
        }),
        DONE,
      );
    const { calls, statuses } = await trial(answer, {
      ...twoTurns,
      server: { protocol: 'openai-completions' },
      workload: { turns: 2, send: 'ids' },
    });
    expect([statuses, calls[0].body.return_token_ids, calls[1].body.prompt.slice(8, 10)]).toEqual([
      { ok: 2 },
      true,
      [4, 5],
    ]);
  });

  test('holds tool calls and a result for each', async () => {
    const pieces = [
      { index: 0, id: 'a', function: { name: 'find' } },
      { index: 1, id: 'b', function: { name: 'time', arguments: '{}' } },
      { index: 0, id: null, function: { name: null, arguments: '{"q":' } },
      { index: 0, function: { arguments: '1}' } },
    ];
    const reply = stream([
      ...tokens(4, (index) => delta({ tool_calls: [pieces[index]] })),
      [260, delta({}, 'tool_calls') + usage(8, 4) + DONE],
    ]);
    const { calls, record } = await trial(reply, twoTurns);
    expect(record).toMatchObject({ status: 'ok', ttft_ms: 200, time_to_answer_ms: 200, tpot_ms: 20 });
    const call = (id, name, text) => ({ id, type: 'function', function: { name, arguments: text } });
    expect(calls[1].body.messages.slice(1)).toEqual([
      { role: 'assistant', content: '', tool_calls: [call('a', 'find', '{"q":1}'), call('b', 'time', '{}')] },
      { role: 'tool', tool_call_id: 'a', content: expect.any(String) },
      { role: 'tool', tool_call_id: 'b', content: expect.any(String) },
    ]);
  });

  test("holds Ollama's tool calls, which come whole", async () => {
    const tool_calls = [{ id: 'a', function: { name: 'find', arguments: { q: 1 } } }];
    const { calls } = await trial(now(line({ message: { content: '', tool_calls }, done: true })), {
      ...twoTurns,
      server: { protocol: 'ollama-chat' },
    });
    expect(calls[1].body.messages.slice(1)).toMatchObject([{ tool_calls }, { role: 'tool', tool_name: 'find' }]);
    expect(
      await recordOf(now(line({ response: '', tool_calls, done: true })), { server: { protocol: 'ollama' } }),
    ).toMatchObject({ ttft_ms: 10 });
  });
});

describe('what is sent', () => {
  const bodyOf = async (setting) => (await trial(takes(1), setting)).calls[0].body;
  const text = expect.any(String);
  const streamed = { stream: true, stream_options: { include_usage: true } };
  const options = { stream: true, truncate: false, options: { num_predict: 256 } };

  test.each([
    [
      'openai-chat',
      '/v1/chat/completions',
      { messages: [{ role: 'user', content: text }], max_tokens: 256, ...streamed },
    ],
    ['openai-completions', '/v1/completions', { prompt: text, max_tokens: 256, ...streamed }],
    ['openai-embeddings', '/v1/embeddings', { input: text }],
    ['rerank', '/v1/rerank', { query: text, documents: [text] }],
    ['ollama', '/api/generate', { prompt: text, ...options }],
    ['ollama-chat', '/api/chat', { messages: [{ role: 'user', content: text }], ...options }],
  ])('%s sends no field that a strict server refuses', async (protocol, path, fields) => {
    const { calls, record } = await trial(takes(1), { server: { protocol }, save: ['prompts'] });
    const [{ body, ...call }] = calls;
    expect(body).toEqual({ model: 'm', ...fields });
    expect(call).toMatchObject({ path, headers: { 'content-type': 'application/json' } });
    expect(record.prompt).toEqual(
      body.messages ?? body.prompt ?? body.input ?? { query: body.query, documents: body.documents },
    );
  });

  test("`body` merges deeply, the server's first: lists replace and null removes", async () => {
    const server = {
      outputField: 'max_completion_tokens',
      body: { stop: ['a', 'b'], extra: { x: 1, y: 1 }, stream_options: null },
    };
    const { messages, ...body } = await bodyOf({
      server,
      workload: { body: { stop: ['c'], extra: { y: 2 }, model: null } },
    });
    expect(body).toEqual({ stop: ['c'], extra: { x: 1, y: 2 }, max_completion_tokens: 256, stream: true });
  });

  test('an adapter is named as each engine names it', async () => {
    const workload = { lora: 'tuned' };
    expect((await bodyOf({ workload, engine: 'vllm' })).model).toBe('tuned');
    expect((await bodyOf({ workload, engine: 'sglang' })).model).toBe('m:tuned');
  });
});

describe('embeddings and rerank', () => {
  const batchOf = (protocol, reply, body = {}) =>
    recordOf(whole(reply), { server: { protocol, body }, workload: { batch: 2 } });
  const scored = times(2, (index) => ({ index, relevance_score: 0 }));

  test.each([
    ['vLLM', { results: scored, usage: { total_tokens: 40 } }],
    ['llama.cpp', { results: scored, usage: { prompt_tokens: 40, total_tokens: 40 } }],
    ['SGLang', times(2, (index) => ({ index, score: 0.5, meta_info: { prompt_tokens: 20 } }))],
  ])("%s's rerank", async (_, reply) => {
    expect(await batchOf('rerank', reply)).toMatchObject({
      status: 'ok',
      input_tokens: 40,
      output_tokens: null,
      ttft_ms: null,
      e2e_ms: 10,
      token_source: 'server',
    });
  });

  test('every input must get its result', async () => {
    const one = { results: scored.slice(1) };
    expect(await batchOf('rerank', one)).toMatchObject({ status: 'mismatch', error: 'expected 2 results, got 1' });
    expect(await batchOf('rerank', one, { top_n: 1 })).toMatchObject({ status: 'ok' });
    expect(await batchOf('openai-embeddings', { data: [{ embedding: [0.1] }, { embedding: 'AAAA' }] })).toMatchObject({
      status: 'ok',
    });
    expect(await batchOf('openai-embeddings', { data: [{ embedding: [0.1] }, { embedding: [] }] })).toMatchObject({
      status: 'mismatch',
    });
  });

  test('a prompt count of 0 is no count', async () => {
    const reply = { results: scored, usage: { prompt_tokens: 0, total_tokens: 0 } };
    expect(await batchOf('rerank', reply)).toMatchObject({ token_source: 'estimate' });
  });
});

test('`save` keeps what it names, masked, and nothing otherwise', async () => {
  const reply = now(
    delta({ content: 'key sk-12' }),
    delta({ content: '345' }, 'stop'),
    event({ usage: { prompt_tokens: 8, note: 'sk-12345' } }),
    DONE,
  );
  const save = ['prompts', 'replies', 'reply_hash', 'meta'];
  expect(await recordOf(reply, { save, secrets: ['sk-12345'] })).toMatchObject({
    reply: 'key ***',
    reply_hash: sha256('key sk-12345'),
    meta: { usage: { note: '***' } },
  });
  expect(await recordOf(native(FOX), { save, server: sglang })).toMatchObject({
    prompt: expect.any(String),
    reply_hash: sha256('[71,5,52,9]'),
    meta: { id: 'r' },
  });
  expect(Object.keys(await recordOf(reply)).filter((key) => /^(prompt|reply|meta)/.test(key))).toEqual([]);
});
