import { describe, expect, test } from 'vitest';
import { DONE, delta, event, usage } from '../support/mock';
import { broken, END, ENDING, head, pluck, recordOf, S, stream, times, tokens, trial, whole } from './virtual';

const RIGHT = {
  status: 'ok',
  ttft_ms: 200,
  e2e_ms: 1200,
  tpot_ms: 20,
  itl_ms: times(50, () => 20),
  input_tokens: 100,
  output_tokens: 51,
  token_source: 'server',
};
const line = (frame) => `${JSON.stringify(frame)}\n`;
const ollama = { server: { protocol: 'ollama-chat' } };
const ollamaDone = line({
  done: true,
  done_reason: 'stop',
  prompt_eval_count: 100,
  eval_count: 51,
  load_duration: 2e6,
});

describe('reading a stream', () => {
  test('a plain one', async () => {
    expect(await recordOf(S)).toMatchObject({
      ...RIGHT,
      time_to_answer_ms: 200,
      finish_reason: 'length',
      cached_tokens: null,
    });
  });

  test('any cut, line ending or spacing gives the same text and counts', async () => {
    const words = times(51, (index) => ['é', '語', '🙂', ' w'][index % 4]);
    const text = words.map((content) => delta({ content })).join('') + ENDING;
    const bytes = Buffer.from(text);
    const splits = [
      ...times(bytes.length - 1, (at) => [bytes.subarray(0, at + 1), bytes.subarray(at + 1)]),
      times(bytes.length, (at) => bytes.subarray(at, at + 1)),
      ...[text, text.replaceAll('\n', '\r\n'), text.replaceAll('data: ', 'data:'), `\ufeff${text}`, text.trimEnd()].map(
        (form) => [form],
      ),
    ];
    const { records } = await trial(({ index }) => stream(splits[index].map((piece) => [5, piece])), {
      load: { requests: splits.length, concurrency: 500 },
      save: ['replies'],
    });
    expect(records).toHaveLength(splits.length);
    const seen = new Set(
      records.map((r) => String([r.status, r.reply, r.input_tokens, r.output_tokens, r.arrival_gaps_ms.length])),
    );
    expect([...seen]).toEqual([String(['ok', words.join(''), 100, 51, 50])]);
  });

  test('comments are not output', async () => {
    const reply = stream([
      ...times(19, (index) => [100 * (index + 1), ': ping\n\n']),
      [2000, delta({ content: 'a' }) + ENDING],
    ]);
    expect(await recordOf(reply)).toMatchObject({ status: 'ok', ttft_ms: 2000 });
  });

  const counts = { prompt_tokens: 100, completion_tokens: 51 };
  test.each([
    ['with no choices', delta({}, 'stop') + event({ usage: counts })],
    ['on the finish frame', event({ choices: [{ delta: {}, finish_reason: 'stop' }], usage: counts })],
    [
      'after a frame with neither',
      delta({}, 'stop') + event({ choices: [], sglext: {}, usage: null }) + usage(100, 51),
    ],
  ])('usage %s', async (_, ending) => {
    expect(await recordOf(stream([...tokens(51), [1200, ending + DONE]]))).toMatchObject(RIGHT);
  });

  test.each([null, ''])('a role frame whose content is %j', async (content) => {
    expect(
      await recordOf(stream([[5, delta({ role: 'assistant', content })], ...tokens(51), [1200, ENDING]])),
    ).toMatchObject(RIGHT);
  });

  test.each([
    ['reasoning_content', (key) => delta({ [key ?? 'reasoning_content']: 'r' }), ENDING, {}],
    ['reasoning', (key) => delta({ [key ?? 'reasoning']: 'r' }), ENDING, {}],
    ['both names', (key) => delta(key ? { content: 'a' } : { reasoning: 'r', reasoning_content: 'r' }), ENDING, {}],
    [
      'thinking',
      (key) => line({ message: { content: '', [key ?? 'thinking']: 'r' }, done: false }),
      ollamaDone,
      ollama,
    ],
  ])('reasoning as %s', async (_, frame, ending, setting) => {
    const answersAt = (first) =>
      stream([...tokens(51, (index) => frame(index >= first ? 'content' : undefined)), [1200, ending]]);
    expect(await recordOf(answersAt(40), setting)).toMatchObject({ ...RIGHT, time_to_answer_ms: 1000 });
    expect(await recordOf(answersAt(51), setting)).toMatchObject({ ...RIGHT, time_to_answer_ms: null });
  });

  test('a counted token with no text is output, but not yet the answer', async () => {
    const fields = (index) => (index === 0 ? {} : index < 40 ? { reasoning: 'r' } : { content: 'a' });
    const frame = (index) =>
      event({ choices: [{ delta: fields(index) }], usage: { prompt_tokens: 100, completion_tokens: index + 1 } });
    const record = await recordOf(stream([...tokens(51, frame), [1200, ENDING]]));
    expect(record).toMatchObject({ ...RIGHT, time_to_answer_ms: 1000, frame_tokens: times(51, () => 1) });
  });

  test('a frame is not a token', async () => {
    const frames = times(26, (index) => [200 + 40 * index, delta({ content: index ? ' a b c d' : 'a' })]);
    const record = await recordOf(stream([...frames, [1200, delta({}, 'length') + usage(100, 101) + DONE]]));
    expect(record).toMatchObject({ output_tokens: 101, tpot_ms: 10, itl_ms: times(25, () => 40) });
  });

  test('the length asked for is never taken as the count', async () => {
    const setting = { workload: { output: 512 } };
    expect(await recordOf(S, setting)).toMatchObject({ ...RIGHT, planned_output_tokens: 512 });
    const uncounted = stream([...tokens(51), [1200, delta({}, 'stop') + DONE]]);
    expect(await recordOf(uncounted, setting)).toMatchObject({ output_tokens: 51, token_source: 'estimate' });
  });

  test('one long gap', async () => {
    const record = await recordOf([...S.slice(0, 26), ...S.slice(26).map(([ms, step]) => [ms + 1000, step])]);
    expect(record.tpot_ms).toBe(40);
    expect(record.itl_ms.toSorted((a, b) => a - b)).toEqual([...times(49, () => 20), 1020]);
  });

  test('a response left open after its end marker is ok, and is closed', async () => {
    const { record, calls } = await trial(S.slice(0, -1));
    expect(record).toMatchObject(RIGHT);
    expect(calls[0].aborted).toBe(true);
  });

  test('a reply that is not streamed has only e2e', async () => {
    const reply = { choices: [{ message: { content: ' w'.repeat(51) }, finish_reason: 'stop' }], usage: counts };
    const { record, calls } = await trial(whole(reply, { at: 700 }), { server: { stream: false } });
    expect(record).toMatchObject({ status: 'ok', ttft_ms: null, tpot_ms: null, e2e_ms: 700, output_tokens: 51 });
    expect(calls[0].body).not.toHaveProperty('stream_options');
  });

  test.each([
    [{ usage: { ...counts, prompt_tokens_details: { cached_tokens: 96 } } }, 96],
    [{ usage: counts, timings: { cache_n: 64 } }, 64],
    [{ usage: { ...counts, prompt_tokens_details: null } }, null],
  ])('cached tokens in %j', async (last, cached) => {
    const record = await recordOf(stream([...tokens(51), [1200, delta({}, 'stop') + event(last) + DONE]]));
    expect(record.cached_tokens).toBe(cached);
  });

  test("Ollama's own figures, with zeros left out", async () => {
    const reply = (last) =>
      stream([
        [200, line({ message: { content: ' w'.repeat(51) } })],
        [300, last],
      ]);
    expect(await recordOf(reply(ollamaDone), ollama)).toMatchObject({
      load_ms: 2,
      cached_tokens: null,
      output_tokens: 51,
    });
    const bare = line({ done: true, total_duration: 5, eval_count: 1 });
    expect(await recordOf(reply(bare), ollama)).toMatchObject({ load_ms: 0, input_tokens: 0, token_source: 'server' });
  });
});

describe('counting failures', () => {
  const hundred = { requests: 100, concurrency: 100 };
  const ollamaWord = () => line({ message: { content: 'a' }, done: false });

  test.each([
    ['an error object', S, stream([...tokens(5), [300, event({ error: { message: 'out of KV' } }) + DONE]]), {}],
    [
      'an Ollama line',
      stream([...tokens(51, ollamaWord), [1200, ollamaDone]]),
      stream([...tokens(5, ollamaWord), [300, '{"error":"out of KV"}']]),
      ollama,
    ],
  ])('%s inside 10 of 100 replies', async (_, good, bad, setting) => {
    const { records, statuses } = await trial(({ index }) => (index % 10 ? good : bad), { ...setting, load: hundred });
    expect(statuses).toEqual({ ok: 90, stream_error: 10 });
    for (const record of records) expect(record).toMatchObject(record.status === 'ok' ? RIGHT : { error: 'out of KV' });
  });

  const after10 = (...steps) => [[0, head(200)], ...tokens(10), ...steps.map((step) => [400, step])];
  const nested = `${'['.repeat(30_000)}${']'.repeat(30_000)}`;
  const flat = { server: { stream: false } };
  test.each(
    [
      ['a clean end with no finish', after10(END), 'truncated', 'end marker'],
      ['a finish with no end marker', after10(delta({}, 'stop'), END), 'truncated', 'end marker'],
      ['an end marker with no finish', after10(DONE, END), 'truncated', 'finish reason'],
      ['half a frame', after10('data: {"choi', END), 'truncated', 'middle of a frame'],
      ['half the first frame', stream([[5, 'data: {"choi']]), 'truncated', 'middle of a frame'],
      ['half the first word', stream([[5, 'dat']]), 'truncated', 'end marker'],
      ['a closed socket', after10(broken('closed')), 'truncated', 'closed'],
      ['an error and a closed socket', after10('data: {"error":"gone"}', broken('closed')), 'stream_error', 'gone'],
      ['a reset', after10(broken('connection', 'ECONNRESET')), 'connection_error', 'ECONNRESET'],
      ['a close before the head', [[5, broken('closed')]], 'connection_error', 'broken'],
      ['no socket to be had', [[5, broken('client')]], 'client_error', 'broken'],
      ['a frame that is not JSON', after10('data: oops\n\n'), 'malformed', 'oops'],
      ['the finish reason abort', after10(delta({}, 'abort') + DONE, END), 'stream_error', 'abort'],
      ["llama-server's old error line", after10('error: {"message":"full"}\n\n'), 'stream_error', 'full'],
      ['an error nested without end', after10(`data: {"error":${nested}}\n\n`), 'stream_error', 'an error'],
      ['a page of HTML', whole('<html>login</html>'), 'malformed', '<html>login'],
      ['a page of HTML for Ollama', whole('<html>login</html>'), 'malformed', '<html>login', ollama],
      ['an error with status 200', whole({ error: { message: 'quota' } }), 'stream_error', 'quota'],
      ['Ollama with neither done nor error', stream(tokens(32, ollamaWord)), 'truncated', 'end marker', ollama],
      ['Ollama only loading', whole({ done: true, done_reason: 'load' }), 'mismatch', 'load', ollama],
      [
        'half a whole reply',
        [
          [5, head(200)],
          [5, '{"choi'],
          [6, broken('closed')],
        ],
        'truncated',
        'closed',
        flat,
      ],
      ['a whole reply with no choices', whole({}), 'malformed', 'choices', flat],
    ].map(([name, ...rest]) => ({ name, rest })),
  )('$name', async ({ rest: [reply, status, words, setting] }) => {
    expect(await recordOf(reply, setting)).toMatchObject({ status, error: expect.stringContaining(words) });
  });

  test.each([
    [{ error: { message: 'no' } }, 'HTTP 400: no'],
    [{ error: 'no' }, 'HTTP 400: no'],
    [{ object: 'error', message: 'no' }, 'HTTP 400: no'],
    [{ detail: 'no' }, 'HTTP 400: no'],
    [{ detail: [{ msg: 'no' }] }, 'HTTP 400: [{"msg":"no"}]'],
    ['no\n', 'HTTP 400: no'],
    ['', 'HTTP 400'],
  ])('the error body %j', async (body, error) => {
    expect(await recordOf(whole(body, { status: 400 }))).toMatchObject({
      status: 'http_error',
      http_status: 400,
      error,
      output_tokens: null,
    });
  });

  test('a short reply is a mismatch only when the length was forced', async () => {
    const short = stream([...tokens(10), [400, delta({}, 'stop') + usage(8, 10) + DONE]]);
    const mismatch = { status: 'mismatch', error: 'expected 1024 output tokens, got 10' };
    expect(await recordOf(short, { workload: { output: 1024, ignoreEos: true } })).toMatchObject(mismatch);
    expect(await recordOf(short, { workload: { output: 1024, body: { ignore_eos: true } } })).toMatchObject(mismatch);
    expect(await recordOf(short, { workload: { output: 1024 } })).toMatchObject({ status: 'ok' });
  });

  test('slow failures have no latency, and are not sent again', async () => {
    const answer = ({ index }) => (index % 5 ? S : whole('', { status: 500, at: 5000 }));
    const { records, statuses, calls } = await trial(answer, { load: hundred });
    expect([statuses, calls.length]).toEqual([{ ok: 80, http_error: 20 }, 100]);
    expect(records.filter((record) => record.ttft_ms !== null)).toHaveLength(80);
  });

  test('a failed turn ends its session', async () => {
    const { records } = await trial(({ index }) => (index === 1 ? whole('', { status: 500 }) : S), {
      workload: { turns: 4 },
      load: { sessions: 1 },
    });
    expect(pluck(records, 'status')).toEqual(['ok', 'http_error', 'not_sent', 'not_sent']);
    expect(pluck(records, 'due_ms')).toEqual([0, 1200, null, null]);
  });

  function* forEver(bytes, gapMs) {
    yield [0, head(200)];
    for (let ms = gapMs; ; ms += gapMs) yield [ms, bytes];
  }

  test('silence and endless comments both time out', async () => {
    const answer = ({ index }) => (index < 5 ? [] : index === 5 ? forEver(':\n\n', 100) : S);
    const { statuses, calls, endedMs } = await trial(answer, { server: { timeoutMs: 3000 }, load: hundred });
    expect([statuses, endedMs]).toEqual([{ ok: 94, timeout: 6 }, 3000]);
    expect(
      pluck(
        calls.filter((call) => call.aborted),
        'index',
      ),
    ).toEqual([0, 1, 2, 3, 4, 5]);
  });

  test('headers withheld for hours, with no timeout', async () => {
    const late = S.map(([ms, step]) => [ms + 1e7, step]);
    expect(await recordOf(late, { server: { timeoutMs: Infinity } })).toMatchObject({
      status: 'ok',
      ttft_ms: 1e7 + 200,
    });
  });

  const mebibyte = Buffer.alloc(2 ** 20, 'x');
  test.each(
    [
      ['tokens', delta({ content: 'a' }), {}, 'mismatch', 'at most 256 output tokens', 800],
      ['line', mebibyte, {}, 'malformed', 'limit of 32 MiB', 33],
      ['event', `data: ${mebibyte}\n`, {}, 'malformed', 'limit of 32 MiB', 33],
      ['whole reply', mebibyte, flat, 'malformed', 'limit of 128 MiB', 129],
    ].map(([name, ...rest]) => ({ name, rest })),
  )('endless $name', async ({ rest: [bytes, setting, status, words, mostWrites] }) => {
    const { record, calls } = await trial(forEver(bytes, 1), setting);
    expect(record).toMatchObject({ status, error: expect.stringContaining(words) });
    expect(calls[0].closedAt).toBeLessThanOrEqual(mostWrites);
  });

  test('streams cut off by the drain are unfinished, and keep their tokens', async () => {
    const load = { concurrency: 10, durationMs: 10_000, drainMs: 0 };
    const { records, statuses, calls } = await trial(stream(tokens(3000)), { workload: { output: 3000 }, load });
    expect(statuses).toEqual({ unfinished: 10 });
    for (const record of records) expect([record.e2e_ms, Math.round(record.output_tokens / 10)]).toEqual([10_000, 49]);
    expect(pluck(calls, 'aborted')).toEqual(times(10, () => true));
  });

  test("the ceilings are the runner's fault", async () => {
    const load = { concurrency: 5, requests: 5 };
    expect((await trial(S, { load, ceilings: { requests: 3 } })).statuses).toEqual({ ok: 3, client_error: 2 });
    expect((await trial(S, { load, ceilings: { bytes: 10 } })).statuses).toEqual({ client_error: 5 });
    const events = [[10.5, ([loop]) => loop.survey()]];
    const hoarding = await recordOf(forEver(mebibyte, 1), { ceilings: { bytes: 8 * 2 ** 20 }, events });
    expect(hoarding).toMatchObject({ status: 'client_error', error: expect.stringContaining('8 MiB') });
  });
});

describe('retries', () => {
  const retrying = (keys = {}) => ({
    server: { retries: { count: 3, waitMs: 1000, withinMs: Infinity, onAny: false, ...keys } },
  });
  const first = (reply) => (call) => (call.index === 0 ? reply : S);
  const refusal = (status, headers?) => whole('', { status, headers });
  const brokenOff = stream(tokens(2));

  test.each([
    [408, refusal(408), 2],
    [429, refusal(429), 2],
    [503, refusal(503), 2],
    ['a failed connection', [[10, broken('connection')]], 2],
    [400, refusal(400), 1],
    ['a reset after output', [...brokenOff.slice(0, -1), [300, broken('connection')]], 1],
    ['a truncated reply', brokenOff, 1],
  ])('%s', async (_, reply, attempts) => {
    expect(await recordOf(first(reply), retrying())).toMatchObject({ attempts });
    expect(await recordOf(first(reply), retrying({ onAny: true }))).toMatchObject({
      ...RIGHT,
      ttft_ms: expect.any(Number),
      e2e_ms: expect.any(Number),
      attempts: 2,
    });
  });

  test.each(['7', 'Tue, 01 Jan 2030 00:00:07 GMT'])(
    'Retry-After: %s, with times from the first attempt',
    async (value) => {
      const record = await recordOf(first(refusal(429, { 'retry-after': value })), retrying());
      const startMs = value === '7' ? 7010 : 7000;
      expect(record).toMatchObject({
        status: 'ok',
        last_attempt_ms: startMs,
        ttft_ms: startMs + 200,
        e2e_ms: startMs + 1200,
      });
    },
  );

  test('waits are jittered, the count holds, and a retry keeps its place', async () => {
    const { records, calls } = await trial(refusal(503), { ...retrying(), load: { requests: 2, concurrency: 1 } });
    expect(pluck(records, 'attempts')).toEqual([4, 4]);
    const waits = [1, 2, 3].map((index) => calls[index].at - calls[index - 1].closedAt);
    expect(new Set(waits).size).toBe(3);
    for (const wait of waits) expect(Math.abs(wait - 1000)).toBeLessThanOrEqual(500);
    expect(records[1].sent_ms).toBeCloseTo(calls[3].closedAt, 2);
  });

  test('`within` and `duration` each end unlimited retries', async () => {
    const busy = refusal(429, { 'retry-after': '2' });
    expect(await recordOf(busy, retrying({ count: Infinity, withinMs: 5000 }))).toMatchObject({
      status: 'http_error',
      attempts: 3,
    });
    const timed = await trial(busy, { ...retrying({ count: Infinity }), load: { requests: 1, durationMs: 7000 } });
    expect([timed.record.status, timed.record.attempts, timed.endedMs]).toEqual(['http_error', 4, 7000]);
  });
});
