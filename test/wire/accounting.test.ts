// A reply's figures are right, or they are null and the record says why.
import { describe, expect, test } from 'vitest';
import { DONE, delta, event, usage } from '../support/mock';
import { broken, END, head, recordOf, S, stream, times, tokens, trial, whole } from './virtual';

const WORD = delta({ content: ' w' });
const ending = (count, reason = 'length') => delta({}, reason) + usage(100, count) + DONE;
const lastAt = (count) => 200 + 20 * (count - 1);
/** `count` frames 20 ms apart from 200 ms on, and a proper ending with the last. */
const reply = (count, frame?, claimed = count) => stream([...tokens(count, frame), [lastAt(count), ending(claimed)]]);
const counted = (fields, count, finish_reason = null) =>
  event({ choices: [{ delta: fields, finish_reason }], usage: { prompt_tokens: 100, completion_tokens: count } });
const UNTIMED = { status: 'ok', tpot_ms: null, itl_ms: null };

describe('running counts', () => {
  const bodyFor = async (engine, server = {}) => (await trial(S, { engine, server })).calls[0].body;

  test('are asked of the engines that give them, and of no other server', async () => {
    for (const engine of ['vllm', 'sglang'])
      expect((await bodyFor(engine)).stream_options).toEqual({ include_usage: true, continuous_usage_stats: true });
    expect(await bodyFor('llama.cpp')).toMatchObject({ timings_per_token: true });
    for (const engine of [undefined, 'ollama']) {
      const { model: _model, messages: _messages, ...rest } = await bodyFor(engine);
      expect(rest).toEqual({ max_tokens: 256, stream: true, stream_options: { include_usage: true } });
    }
    const refused = { body: { stream_options: { continuous_usage_stats: null } } };
    expect((await bodyFor('vllm', refused)).stream_options).toEqual({ include_usage: true });
  });

  // A call of 21 tokens, 30 ms apart from 200 ms on. The parser shows the 10th, and the 17th to the 20th.
  const piece = (count) => ({
    tool_calls: [{ index: 0, function: count === 10 ? { name: 'f' } : { arguments: 'a' } }],
  });
  const call = (frame, roleMs) =>
    stream([
      [roleMs, frame({ role: 'assistant', content: '' }, 0)],
      ...[10, 17, 18, 19, 20].map((count) => [170 + 30 * count, frame(piece(count), count)]),
      [800, frame({ content: '' }, 21, 'tool_calls') + usage(100, 21) + DONE],
    ]);

  test('time the tokens that a parser holds back', async () => {
    const right = { status: 'ok', tpot_ms: 30, output_tokens: 21, time_to_answer_ms: 470 };
    expect(await recordOf(call(counted, 200))).toMatchObject({ ...right, ttft_ms: 200 });
    // A role frame that came with the headers is no sign of the first token.
    expect(await recordOf(call(counted, 0))).toMatchObject({ ...right, ttft_ms: 470 });
  });

  test('without them, held-back tokens leave only a bound', async () => {
    const record = await recordOf(call((fields, _count, reason) => delta(fields, reason), 200));
    expect(record).toMatchObject({ ...UNTIMED, tpot_at_most_ms: 40, output_tokens: 21, caveats: ['hidden_tokens'] });
  });

  test('ids that a parser left out are no mismatch, and no count', async () => {
    const frame = (index) => event({ choices: [{ delta: { reasoning_content: ' w' }, token_ids: [index] }] });
    expect(await recordOf(reply(12, frame, 21))).toMatchObject({ ...UNTIMED, output_tokens: 21 });
  });
});

describe('tokens without text', () => {
  const blank = delta({ content: '' });
  test.each([
    ['after the eighth', (index) => (index < 8 ? WORD : blank)],
    ['before the last eight', (index) => (index < 56 ? blank : WORD)],
    ['every other one', (index) => (index % 2 ? blank : WORD)],
    ['all of them', () => blank],
    ['all of them, counted', (index) => counted({ content: '' }, index + 1)],
  ])('%s', async (_, frame) => {
    const record = await recordOf(reply(64, frame));
    expect(record).toMatchObject({ status: 'ok', ttft_ms: 200, tpot_ms: 20, output_tokens: 64 });
    expect([record.itl_ms, record.caveats]).toEqual([times(63, () => 20), undefined]);
  });

  test('the end token comes a step after the text, with the finish reason', async () => {
    expect(await recordOf(stream([...tokens(4), [280, ending(5, 'stop')]]))).toMatchObject({ tpot_ms: 20 });
  });

  test('a late finish reason, and blank frames that keep a connection alive, are not tokens', async () => {
    const alive = times(5, (index) => [20 * index, blank]);
    expect(await recordOf(stream([...alive, ...tokens(10), [900, ending(10)]]))).toMatchObject({
      ttft_ms: 200,
      tpot_ms: 20,
    });
    expect(await recordOf(stream([[5, blank], ...tokens(4), [280, ending(5)]]))).toMatchObject({ ttft_ms: 200 });
  });
});

describe('a buffer on the way', () => {
  /** Of 64 tokens 20 ms apart. Frames of one release are `apartMs` from each other. */
  const buffered = (size, apartMs = 0) => {
    const at = (index) => lastAt(Math.min(64, size * Math.ceil((index + 1) / size))) + apartMs * (index % size);
    return stream([...times(64, (index) => [at(index), WORD]), [at(63), ending(64)]]);
  };

  test.each([0, 0.05, 0.9])('that releases the whole reply, %d ms a frame', async (apartMs) => {
    const record = await recordOf(buffered(64, apartMs));
    expect(record).toMatchObject({ ...UNTIMED, ttft_ms: 1460, caveats: ['one_burst'] });
    expect(record.tpot_at_most_ms).toBeCloseTo((1460 + 63 * apartMs) / 63, 2);
  });

  test('that releases it in two reads', async () => {
    const halves = stream([
      [1460, WORD.repeat(32)],
      [1465, WORD.repeat(32) + ending(64)],
    ]);
    expect(await recordOf(halves)).toMatchObject({ ...UNTIMED, caveats: ['one_burst'] });
  });

  test.each([2, 20, 58])('of %d frames', async (size) => {
    expect(await recordOf(buffered(size))).toMatchObject({ tpot_ms: 20, itl_ms: null, caveats: ['bursts'] });
  });

  test('that holds back only the start', async () => {
    const late = stream([[lastAt(16), WORD.repeat(16)], ...tokens(64).slice(16), [lastAt(64), ending(64)]]);
    expect(await recordOf(late)).toMatchObject({ ttft_ms: 500, tpot_ms: 20 });
  });

  test('frames of several tokens each, the first among them', async () => {
    const record = await recordOf(reply(16, () => delta({ content: ' w w w w' }), 64));
    expect([record.tpot_ms, record.caveats]).toEqual([5, undefined]);
  });
});

describe('counts', () => {
  const endsWith = (counts) => delta({}, 'stop') + event({ usage: { prompt_tokens: 100, ...counts } }) + DONE;
  const NOTHING = { status: 'ok', ttft_ms: null, tpot_ms: null };

  test.each([
    ['a count of 0', ending(0, 'stop'), 0],
    ['no count', delta({}, 'stop') + DONE, 0],
    ['the end token alone', ending(1, 'stop'), 1],
    ['the end token alone, counted', counted({ role: 'assistant' }, 0) + counted({}, 1, 'stop') + DONE, 1],
    ['declared reasoning alone', endsWith({ completion_tokens: 200, reasoning_tokens: 200 }), 200],
  ])('no output, with %s', async (_, bytes, output_tokens) => {
    expect(await recordOf(stream([[200, bytes]]))).toMatchObject({ ...NOTHING, output_tokens, caveats: ['no_output'] });
  });

  test('a hidden token that was all that the limit allowed is output', async () => {
    const record = await recordOf(stream([[200, ending(1)]]));
    expect([record.ttft_ms, record.caveats]).toEqual([200, undefined]);
  });

  test('tokens that never came count for nothing', async () => {
    const whole200 = {
      choices: [{ message: { content: '' }, finish_reason: 'stop' }],
      usage: { completion_tokens: 200 },
    };
    const records = [
      await recordOf(stream([[200, ending(200)]])),
      await recordOf(stream([[200, counted({ role: 'assistant' }, 0) + counted({}, 200, 'length') + DONE]])),
      await recordOf(whole(whole200), { server: { stream: false } }),
      await recordOf(reply(3, undefined, 200)),
    ];
    expect(records.map(({ output_tokens }) => output_tokens)).toEqual([0, 0, 0, 3]);
    for (const record of records) {
      expect(record).toMatchObject({ status: 'ok', tpot_ms: null, claimed_output_tokens: 200 });
      expect(record.caveats).toContain('counts_disagree');
    }
  });

  test('a forced length is held against a reply without a count', async () => {
    const uncounted = (count) => stream([...tokens(count), [lastAt(count), delta({}, 'length') + DONE]]);
    const forced = { workload: { output: 200, ignoreEos: true } };
    expect(await recordOf(uncounted(1), forced)).toMatchObject({ status: 'mismatch' });
    expect(await recordOf(uncounted(200), forced)).toMatchObject({ status: 'ok', output_tokens: 200 });
  });

  const thinking = times(70, (index) => [
    200 + 10 * index,
    delta({ [index < 60 ? 'reasoning_content' : 'content']: ' w' }),
  ]);
  test.each([
    [{ completion_tokens: 10, total_tokens: 170 }],
    [{ completion_tokens: 10, total_tokens: 170, completion_tokens_details: { reasoning_tokens: 60 } }],
    [{ completion_tokens: 70, total_tokens: 170, completion_tokens_details: { reasoning_tokens: 60 } }],
  ])('reasoning, under the usage %j', async (counts) => {
    const record = await recordOf(stream([...thinking, [890, endsWith(counts)]]));
    expect(record).toMatchObject({ output_tokens: 70, tpot_ms: 10, reasoning_tokens: 60 });
  });

  test('reasoning that no count has, or that was not sent', async () => {
    const uncounted = stream([...thinking, [890, endsWith({ completion_tokens: 10, total_tokens: 110 })]]);
    expect(await recordOf(uncounted)).toMatchObject({ ...UNTIMED, caveats: ['counts_disagree'] });
    const unsent = stream([...thinking.slice(60), [890, endsWith({ completion_tokens: 70, reasoning_tokens: 60 })]]);
    expect(await recordOf(unsent)).toMatchObject({ output_tokens: 70, tpot_ms: 10 });
  });

  test("Ollama's cached count, and its own time for the tokens that it hides", async () => {
    const line = (frame) => `${JSON.stringify(frame)}\n`;
    const shown = tokens(20, () => line({ message: { content: ' w' } })).filter((_, index) => index < 8 || index > 11);
    const last = { done: true, prompt_eval_count: 100, prompt_eval_cached_count: 96, eval_count: 20 };
    const withTime = (eval_duration) =>
      recordOf(stream([...shown, [580, line({ ...last, eval_duration })]]), { server: { protocol: 'ollama-chat' } });
    expect(await withTime(400e6)).toMatchObject({ cached_tokens: 96, tpot_ms: 20 });
    expect(await withTime(800e6)).toMatchObject({ ...UNTIMED, caveats: ['hidden_tokens'] });
  });
});

describe('shapes of output', () => {
  test.each([
    [{ refusal: ' w' }],
    [{ content: [{ type: 'text', text: ' w' }] }],
    [{ content: [{ type: 'thinking', thinking: [{ type: 'text', text: ' w' }] }] }],
    [{ reasoning_details: [{ type: 'reasoning.text', text: ' w' }] }],
    [{ function_call: { arguments: ' w' } }],
  ])('%j is read', async (fields) => {
    expect(await recordOf(reply(10, () => delta(fields)))).toMatchObject({ status: 'ok', ttft_ms: 200, tpot_ms: 20 });
  });

  test.each([
    ['delta.audio.transcript', () => delta({ audio: { transcript: ' w' } })],
    ['delta.thought', (index) => (index < 5 ? delta({ thought: ' w' }) : WORD)],
    ['delta.thought', (index) => counted(index < 5 ? { thought: ' w' } : { content: ' w' }, index + 1)],
    ['token.text', () => event({ token: { text: ' w' } })],
  ])('%s is malformed (%#)', async (field, frame) => {
    expect(await recordOf(reply(10, frame))).toMatchObject({
      status: 'malformed',
      error: expect.stringContaining(field),
    });
  });

  test('frames that hold no output do no harm', async () => {
    const others = [
      event({ type: 'ping' }),
      event({ choices: [], prompt_filter_results: [{ severity: 'safe' }] }),
      delta({ annotations: [{ url: 'u' }] }),
    ];
    const record = await recordOf(stream([[5, others.join('').repeat(4)], ...tokens(10), [380, ending(10)]]));
    expect(record).toMatchObject({ status: 'ok', ttft_ms: 200, tpot_ms: 20 });
  });
});

describe('several choices', () => {
  const four = { workload: { output: 16, ignoreEos: true, turns: 2, body: { n: 4 } }, load: { sessions: 1 } };
  const choices = (usageAt) =>
    stream([
      ...times(64, (frame) => {
        const [token, index] = [frame >> 2, frame % 4];
        const choice = {
          index,
          delta: { content: ` ${'abcd'[index]}` },
          finish_reason: token === 15 ? 'length' : null,
        };
        const count = usageAt(token + 1, frame + 1);
        return [
          200 + 20 * token,
          event({ choices: [choice], usage: count && { prompt_tokens: 9, completion_tokens: count } }),
        ];
      }),
      [500, usage(9, 64) + DONE],
    ]);

  test.each([
    ['no running count', () => null],
    ['a count for each', (own) => own],
    ['one count for all', (_own, all) => all],
  ])('with %s, the first is timed and kept', async (_, usageAt) => {
    const { record, calls } = await trial(choices(usageAt), four);
    expect(record).toMatchObject({ status: 'ok', tpot_ms: 20, output_tokens: 64, itl_ms: times(15, () => 20) });
    expect(calls[1].body.messages[1].content).toBe(' a'.repeat(16));
  });

  test('that nobody asked for are a mismatch, and one that never finishes is truncated', async () => {
    expect(await recordOf(choices(() => null))).toMatchObject({ status: 'mismatch' });
    const unfinished = choices(() => null).filter((_, step) => step !== 64);
    expect(await recordOf(unfinished, four)).toMatchObject({ status: 'truncated' });
  });
});

describe('endings', () => {
  test.each(['content_filter', 'timeout', 'cancelled', 'network_error', 'SAFETY'])('%s is an error', async (reason) => {
    for (const steps of [[], tokens(5)]) {
      const record = await recordOf(stream([...steps, [300, ending(steps.length, reason)]]));
      expect(record).toMatchObject({ status: 'stream_error', finish_reason: reason });
    }
  });

  test('a reason that nobody has listed is an error only without output', async () => {
    expect(await recordOf(stream([[300, ending(0, 'tired')]]))).toMatchObject({ status: 'stream_error' });
    expect(await recordOf(stream([...tokens(5), [300, ending(5, 'tired')]]))).toMatchObject({ status: 'ok' });
  });

  const lenient = { server: { ending: 'lenient' } };
  const endedBy = (...steps) => [[0, head(200)], ...tokens(5), ...steps.map((step) => [280, step])];

  test.each([
    ['a finish reason', delta({}, 'stop') + usage(100, 5)],
    ['the end marker', usage(100, 5) + DONE],
  ])('%s alone is enough only for `ending: lenient`, and only with a clean end', async (_, half) => {
    expect(await recordOf(endedBy(half, END), lenient)).toMatchObject({ status: 'ok', tpot_ms: 20, input_tokens: 100 });
    const advice = expect.stringContaining('ending: lenient');
    expect(await recordOf(endedBy(half, END))).toMatchObject({ status: 'truncated', error: advice });
    for (const setting of [lenient, {}]) {
      const { status, error } = await recordOf(endedBy(half, broken('closed')), setting);
      expect([status, error]).toEqual(['truncated', expect.not.stringContaining('lenient')]);
    }
  });

  test('neither of them, or half a frame after one, is not', async () => {
    for (const steps of [endedBy(END), endedBy(delta({}, 'stop'), 'data: {"usa', END)])
      expect(await recordOf(steps, lenient)).toMatchObject({ status: 'truncated' });
  });

  test.each([
    [event({ error: { message: 'full', code: 503 } }) + DONE, 2],
    [event({ error: { message: 'slow down', code: '429' } }), 2],
    [JSON.stringify({ object: 'error', message: 'full', code: 503 }), 2],
    [event({ error: { message: 'too long', code: 400 } }), 1],
    [WORD + event({ error: { message: 'full', code: 503 } }), 1],
  ])('a refusal inside a 200 is retried by its own code (%#)', async (refusal, attempts) => {
    const server = { retries: { count: 1, waitMs: 10, withinMs: Infinity, onAny: false } };
    expect(await recordOf(({ index }) => (index ? S : whole(refusal)), { server })).toMatchObject({ attempts });
  });

  test('a failure names the whole URL that was called', async () => {
    const { called_url } = await recordOf(whole('', { status: 404 }));
    expect(called_url).toBe('http://u0.invalid/v1/chat/completions');
  });
});

describe('tool calls in a history', () => {
  const sentBack = async (...pieces) => {
    const frames = tokens(pieces.length, (index) => delta({ tool_calls: [pieces[index]] }));
    const answer = stream([...frames, [400, ending(pieces.length)]]);
    const { calls } = await trial(answer, { workload: { turns: 2 }, load: { sessions: 1 } });
    return calls[1].body.messages.slice(1);
  };
  const called = (id, name, text, more = {}) => ({
    id,
    type: 'function',
    function: { name, arguments: text },
    ...more,
  });

  test('arguments that the limit cut short go back empty', async () => {
    const [assistant, result] = await sentBack({ index: 0, ...called('a', 'f', '{"city": "Pa') });
    expect([assistant.tool_calls, result.tool_call_id]).toEqual([[called('a', 'f', '{}')], 'a']);
  });

  test.each([[undefined], [0]])(
    'calls with the index %s are told apart by id, and keep their fields',
    async (index) => {
      const signed = { extra_content: { google: { thought_signature: 's' } } };
      const [assistant, ...results] = await sentBack(
        { index, ...called('a', 'f', '{"x":', signed) },
        { index, function: { arguments: '1}' } },
        { index, ...called('b', 'f', '{"x":2}') },
      );
      expect(assistant.tool_calls).toEqual([called('a', 'f', '{"x":1}', signed), called('b', 'f', '{"x":2}')]);
      expect(results.map((result) => result.tool_call_id)).toEqual(['a', 'b']);
    },
  );
});
