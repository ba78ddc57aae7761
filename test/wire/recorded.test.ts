// Replies of real engines, replayed in virtual time. Each file's `truth` is what its engine said of it.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DONE, delta, usage } from '../support/frames';
import { readLines } from '../support/runner';
import { END, head, recordOf, stream, times } from './virtual';

async function replay(name) {
  const [{ protocol, choices, headersMs, truth }, ...reads] = readLines(
    join(import.meta.dirname, `recorded/${name}.jsonl`),
  );
  const steps = [[headersMs, head(200)], ...reads, [reads.at(-1)[0], END]];
  const record = await recordOf(steps, { server: { protocol, body: { n: choices } }, workload: { output: 64 } });
  const { input_tokens, output_tokens } = truth;
  expect(record).toMatchObject({ status: 'ok', input_tokens, output_tokens });
  return { record, truth, reads };
}

function expectTpot({ record, truth }) {
  expect(Math.abs(record.tpot_ms / truth.tpot_ms - 1)).toBeLessThan(0.02);
}

test.each([
  'vllm-text',
  'vllm-text-no-counts',
  'vllm-reasoning',
  'vllm-tool-call',
  'vllm-specials',
  'vllm-specials-no-counts',
  'vllm-stop-string',
  'vllm-stop-string-no-counts',
  'vllm-two-choices',
  'vllm-two-choices-no-counts',
  'nginx-reasoning',
])('%s has the times that vLLM measured', async (name) => {
  const { record, truth, reads } = await replay(name);
  expectTpot({ record, truth });
  // vLLM sends its first frame with the first token, whether or not that token shows.
  expect(record.ttft_ms - reads[0][0]).toBeLessThan(truth.tpot_ms / 4);
  expect(record.caveats).toBeUndefined();
});

test.each(['llama-chat', 'llama-completions', 'llama-two-choices'])('%s has the pace of its timings', async (name) => {
  expectTpot(await replay(name));
});

test.each(['vllm-reasoning-no-counts', 'vllm-tool-call-no-counts'])(
  '%s has hidden tokens, and no pace',
  async (name) => {
    const { record } = await replay(name);
    expect(record).toMatchObject({ tpot_ms: null, itl_ms: null, caveats: ['hidden_tokens'] });
  },
);

test('a short reply through 4k buffers has its true pace, although a buffer ends inside a frame', async () => {
  const { record, truth } = await replay('nginx-4k');
  expectTpot({ record, truth });
  expect(record).toMatchObject({ itl_ms: null, caveats: ['bursts'] });
});

test('a reply through 64k buffers has only a bound on its pace', async () => {
  const { record, truth } = await replay('nginx-64k');
  expect(record).toMatchObject({ tpot_ms: null, itl_ms: null, caveats: ['one_burst'] });
  expect(record.tpot_at_most_ms).toBeGreaterThan(truth.tpot_ms);
});

// Shapes of the recorded replies that take too long to record, or that need a gateway which drops frames.

test('without counts, the end token in the last burst took a step too', async () => {
  const text = (count) => delta({ content: ' time' }).repeat(count);
  const steps = [
    [50 + 9 * 30, text(10)],
    [50 + 20 * 30, text(10) + delta({ content: '' }, 'stop') + usage(8, 21) + DONE],
  ];
  expect(await recordOf(stream(steps), { workload: { output: 64 } })).toMatchObject({
    tpot_ms: 30,
    caveats: ['bursts'],
  });
});

test('a long tool call without counts does not pass its name off as the first token', async () => {
  const piece = (called) => delta({ tool_calls: [{ index: 0, function: called }] });
  const steps = [
    [45, delta({ role: 'assistant', content: '' }) + delta({ content: null })],
    [45 + 8 * 30, piece({ name: 'write' })],
    ...times(900, (index) => [45 + (15 + index) * 30, piece({ arguments: ' time' })]),
    [45 + 916 * 30, delta({ content: '' }, 'tool_calls') + usage(8, 917) + DONE],
  ];
  const record = await recordOf(stream(steps), { workload: { output: 1000 } });
  expect(record).toMatchObject({ status: 'ok', caveats: ['hidden_tokens'] });
});

test.each([
  ['reasoning that was dropped on the way', 100 + 60 * 20, 20, { tpot_ms: null, caveats: ['hidden_tokens'] }],
  ['frames of two tokens', 100, 40, { tpot_ms: 20 }],
])('in text without spaces, the wait for the first frame tells %s', async (_name, firstMs, gapMs, expected) => {
  const steps = times(60, (index) => [firstMs + index * gapMs, delta({ content: '时间' })]);
  const ending = [steps.at(-1)[0], delta({}, 'length') + usage(8, 120) + DONE];
  expect(await recordOf(stream([...steps, ending]), { workload: { output: 120 } })).toMatchObject(expected);
});
