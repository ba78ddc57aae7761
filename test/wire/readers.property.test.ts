import { createParser } from 'eventsource-parser';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { NdjsonFramer, SseFramer } from '../../src/protocols/framing';
import { plainReader } from '../../src/protocols/openai-reader';
import { withShortcut } from '../../src/protocols/shortcut';
import { PROTOCOL_NAMES, protocolOf } from '../../src/protocols/table';
import { runs } from '../support/fuzz';
import { recordOf, stream, times } from './virtual';

const cuts = fc.array(fc.nat(), { maxLength: 12 });
const lineText = fc.string({ unit: 'binary', maxLength: 8 }).map((text) => text.replace(/[\r\n\ufeff]/g, '\u2028'));
const lineEnd = fc.constantFrom('\n', '\r\n');

function split(text, places) {
  const bytes = Buffer.from(text);
  const edges = [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return edges.slice(1).map((end, index) => bytes.subarray(edges[index], end));
}

function framesOf(Framer, pieces) {
  const frames = [];
  const framer = new Framer((frame) => frames.push(frame));
  for (const piece of pieces) framer.push(piece);
  framer.flush();
  return frames;
}

function eventsOf(reader, frames, streamed = true) {
  const events = [];
  const note =
    (name) =>
    (...values) =>
      events.push(JSON.stringify([name, ...(name === 'output' ? [values[0], values[1], values[2]] : values)]));
  const read = reader(new Proxy({}, { get: (_, name) => note(name) }), streamed);
  for (const frame of frames) read(frame);
  return events;
}

test('any split of server-sent events gives what the reference parser gives', { timeout: 0 }, () => {
  const field = fc.constantFrom(
    'data: ',
    'data: ',
    'data:',
    'data:  ',
    ':',
    ': data: ',
    'event: ',
    'id: ',
    'datum: ',
    ' data: ',
  );
  const line = fc.tuple(
    fc.oneof(
      fc.constant(''),
      fc.tuple(field, lineText).map((parts) => parts.join('')),
    ),
    lineEnd,
  );
  const same = (lines, places) => {
    const text = `${lines.flat().join('')}\n`;
    const expected = [];
    createParser({ onEvent: ({ data }) => data && expected.push(data) }).feed(text);
    expect(framesOf(SseFramer, split(text, places))).toEqual(expected);
  };
  fc.assert(fc.property(fc.array(line, { maxLength: 20 }), cuts, same), runs(1500));
});

test('any split of JSON lines gives the same values', { timeout: 0 }, () => {
  const same = (lines, places, ended) => {
    const text = lines.map(([value, end]) => JSON.stringify(value) + end).join('');
    const frames = framesOf(NdjsonFramer, split(ended ? text : text.replace(/[\r\n]+$/, ''), places));
    expect(frames.map((frame) => JSON.parse(frame))).toEqual(lines.map(([value]) => value));
  };
  const lines = fc.array(fc.tuple(fc.string({ unit: 'binary' }), fc.constantFrom('\n', '\r\n', '\n\n')));
  fc.assert(fc.property(lines, cuts, fc.boolean(), same), runs(500));
});

// Frames are written by hand, since JSON.stringify would never repeat a key or leave a string open.
const GAP = '\u0000';
const objectOf = (...fields) =>
  fc
    .array(fc.oneof(...fields.map((field) => (typeof field === 'string' ? fc.constant(field) : field))), {
      minLength: 1,
      maxLength: 3,
    })
    .map((chosen) => `{${chosen.join(',')}}`);
const deltaText = objectOf(
  `"content":"${GAP}"`,
  `"content": "${GAP}"`,
  '"content":"a"',
  '"content":null',
  `"reasoning":"${GAP}"`,
  '"reasoning_content":"a"',
  `"role":"${GAP}"`,
  `"${GAP}":"a"`,
  '"tool_calls":[{"index":0,"function":{"arguments":"a"}}]',
  '"tool_calls":[]',
);
const choiceText = objectOf(
  ...times(3, () => deltaText.map((text) => `"delta":${text}`)),
  `"text":"${GAP}"`,
  '"finish_reason":null',
  `"finish_reason":"${GAP}"`,
  '"token_ids":[7]',
  '"index":0',
);
const frameText = objectOf(
  ...times(5, () => choiceText.map((text) => `"choices":[${text}]`)),
  `"id":"${GAP}"`,
  '"id":"a"',
  '"model":"\\"a\\""',
  '"usage":{"completion_tokens":2}',
  '"usage":null',
  `"error":"${GAP}"`,
);
const usualFrame = deltaText.map((text) => `{"id":"a","choices":[{"delta":${text}}]}`);
/** The output's text can stand earlier in the frame, where it means something else. */
const decoyFrame = fc.constantFrom(
  `{"id":"${GAP}","choices":[{"delta":{"content":"a"}}]}`,
  `{"choices":[{"delta":{"content":"${GAP}","content":"a"}}]}`,
);
const filling = fc.oneof(
  { weight: 8, arbitrary: fc.constantFrom('a', ' b', 'content', 'stop', ',', ':', '語') },
  fc.constantFrom(
    '',
    '\\n',
    '\\"',
    '\\',
    '"',
    '\t',
    '\\u0001probe',
    'a","content":"b',
    'a"},"finish_reason":"stop","x":{"y":"',
    '\\"content\\":\\"x',
  ),
  fc.string({ unit: 'binary', maxLength: 3 }),
);

function withCount() {
  const counted = { parsed: 0 };
  // Only the stream's own reader is counted: the probes' are made later.
  let made = 0;
  counted.reader = withShortcut((events, streamed) => {
    const [read, own] = [plainReader(events, streamed), made++ === 0];
    return (frame) => {
      if (own) counted.parsed++;
      read(frame);
    };
  });
  return counted;
}

test('the shortcut gives the same events as the plain reader', { timeout: 0 }, () => {
  let skipped = 0;
  const bursts = fc.array(
    fc.tuple(
      fc.oneof(frameText, frameText, usualFrame, usualFrame, decoyFrame),
      fc.array(filling, { minLength: 10, maxLength: 16 }),
    ),
    {
      minLength: 1,
      maxLength: 3,
    },
  );
  const same = (chosen) => {
    const frames = [...chosen.flatMap(([frame, texts]) => texts.map((text) => frame.split(GAP).join(text))), '[DONE]'];
    const counted = withCount();
    expect(eventsOf(counted.reader, frames)).toEqual(eventsOf(plainReader, frames));
    skipped += frames.length - counted.parsed;
  };
  fc.assert(fc.property(bursts, same), runs(1200));
  expect(skipped).toBeGreaterThan(500);
});

test.each([
  (text) => ({
    id: 'c',
    object: 'chat.completion.chunk',
    choices: [{ index: 0, delta: { content: text }, finish_reason: null }],
  }),
  (text) => ({ choices: [{ delta: { content: null, reasoning_content: text, tool_calls: null } }], usage: null }),
  (text) => ({ choices: [{ text, index: 0, logprobs: null, finish_reason: null }], id: 'c' }),
])('the shortcut is taken for an ordinary stream (%#)', (frame) => {
  const frames = times(100, (index) => JSON.stringify(frame(index === 50 ? '\n' : ` w${index}`)));
  const counted = withCount();
  expect(eventsOf(counted.reader, frames)).toEqual(eventsOf(plainReader, frames));
  expect(counted.parsed).toBe(5);
  for (const protocol of ['openai-chat', 'openai-completions'])
    expect(protocolOf({ protocol }).reader).not.toBe(plainReader);
});

test('RUNNER_NO_FRAME_SHORTCUT leaves every frame to the plain reader', () => {
  vi.stubEnv('RUNNER_NO_FRAME_SHORTCUT', '1');
  onTestFinished(() => vi.unstubAllEnvs());
  expect(withShortcut(plainReader)).toBe(plainReader);
});

/** The keys that the readers look for, each holding anything at all. */
const garbage = (() => {
  const junk = fc.oneof(
    fc.constantFrom(null, true, 0, 1, 3, -1, 1.5, 1e300, '', 'a', 'stop', 'abort', [], [1], { toString: 1 }),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const or = (arbitrary) => fc.oneof({ weight: 4, arbitrary }, junk);
  const some = (leaves, shapes = {}) =>
    or(
      fc.record(
        { ...Object.fromEntries(leaves.split(' ').map((key) => [key, junk])), ...shapes },
        { requiredKeys: [] },
      ),
    );
  const list = (item) => or(fc.array(item, { maxLength: 2 }));
  const tool_calls = list(some('id index', { function: some('name arguments') }));
  const message = some('content reasoning thinking', { tool_calls });
  const meta_info = some('id completion_tokens prompt_tokens cached_tokens dp_rank', {
    finish_reason: some('type status_code message'),
  });
  return some('id text output_ids response done done_reason eval_count load_duration timings', {
    choices: list(some('text finish_reason token_ids', { delta: message, message })),
    usage: some('prompt_tokens completion_tokens total_tokens reasoning_tokens'),
    data: list(some('embedding')),
    results: list(some('score relevance_score', { meta_info })),
    message,
    meta_info,
  }).map((value) => JSON.stringify(value));
})();
const DEEP = `${'['.repeat(20_000)}${']'.repeat(20_000)}`;
const deep = fc.constantFrom(
  `{"error":${DEEP}}`,
  `{"usage":{"prompt_tokens":1,"x":${DEEP}},"done":true,"data":[],"results":[]}`,
  `{"message":{"tool_calls":[{"function":{"arguments":${DEEP}}}]}}`,
);

test.each(PROTOCOL_NAMES)('%s makes a sound record of any garbage', { timeout: 0 }, async (protocol) => {
  const framer = protocolOf({ protocol }).framer(() => {}, true);
  const frames = fc.array(
    fc.oneof({ weight: 12, arbitrary: garbage }, fc.string({ unit: 'binary' }), fc.constant('[DONE]'), deep),
    { minLength: 1, maxLength: 4 },
  );
  const sound = async (chosen, streamed, places) => {
    const framed = (frame) => (framer instanceof SseFramer ? `data: ${frame}\n\n` : `${frame}\n`);
    const text = streamed && !framer.endsWithBody ? chosen.map(framed).join('') : chosen[0];
    const reply = stream(split(text, places).map((piece, index) => [index, piece]));
    const record = await recordOf(reply, {
      server: { protocol, stream: streamed },
      save: ['prompts', 'replies', 'reply_hash', 'meta'],
    });
    expect(['ok', 'malformed', 'truncated', 'stream_error', 'mismatch']).toContain(record.status);
    expect(typeof record.error).toBe(record.status === 'ok' ? 'undefined' : 'string');
    for (const key of ['input_tokens', 'output_tokens', 'cached_tokens', 'ttft_ms', 'tpot_ms', 'e2e_ms'])
      expect(record[key] ?? 0).toBeGreaterThanOrEqual(0);
  };
  await fc.assert(fc.asyncProperty(frames, fc.boolean(), cuts, sound), runs(100));
});
