// Shapes of reply that only some engines send.
import { expect, test } from 'vitest';
import { DONE, delta, event, usage } from '../support/mock';
import { head, recordOf, stream, times, tokens, trial } from './virtual';

test('a reply that comes in one frame has no tpot, however many tokens it holds', async () => {
  const reply = stream([[200, delta({ content: 'a b c d' }, 'length') + usage(8, 4) + DONE]]);
  expect(await recordOf(reply)).toMatchObject({ status: 'ok', ttft_ms: 200, tpot_ms: null, output_tokens: 4 });
});

test("the usage of zeros on Ollama's earlier completion frames is no count", async () => {
  const piece = () => event({ choices: [{ text: ' w' }], usage: { prompt_tokens: 0, completion_tokens: 0 } });
  const finish = event({ choices: [{ text: '', finish_reason: 'stop' }] });
  const endingWith = (last) =>
    recordOf(stream([...tokens(3, piece), [240, finish + last + DONE]]), {
      server: { protocol: 'openai-completions' },
    });
  expect(await endingWith(usage(9, 5))).toMatchObject({ input_tokens: 9, output_tokens: 5, token_source: 'server' });
  expect(await endingWith('')).toMatchObject({ status: 'ok', output_tokens: 3, token_source: 'estimate' });
});

test("Ollama's very long last line is read across many reads, and its context is not kept", async () => {
  const context = times(100_000, (id) => id);
  const last = `${JSON.stringify({ done: true, context, prompt_eval_count: 8, eval_count: 1 })}\n`;
  const pieces = last.match(/.{1,16000}/gs).map((piece) => [300, piece]);
  const reply = stream([[200, '{"response":"a"}\n'], ...pieces]);
  const record = await recordOf(reply, { server: { protocol: 'ollama' }, save: ['meta'] });
  expect(record).toMatchObject({ status: 'ok', ttft_ms: 200, e2e_ms: 300 });
  expect(record.meta).toEqual({ done: true, prompt_eval_count: 8, eval_count: 1 });
});

test('`raw` reaches Ollama, with none of the fields that it refuses beside it', async () => {
  const reply = stream([[10, '{"response":"a","done":true}\n']]);
  const { calls } = await trial(reply, { server: { protocol: 'ollama', body: { raw: true } } });
  expect(Object.keys(calls[0].body).sort()).toEqual(['model', 'options', 'prompt', 'raw', 'stream', 'truncate']);
});

test("SGLang's cumulative frames do not add up to a limit that the reply itself is far below", async () => {
  const [count, word] = [300, 'x'.repeat(3000)];
  // Together the frames hold 135 million characters, which is over the limit on a reply.
  function* reply() {
    yield [0, head(200)];
    for (let total = 1; total <= count; total++) {
      const finish_reason = total === count ? { type: 'length' } : null;
      yield [10 * total, event({ text: word.repeat(total), meta_info: { completion_tokens: total, finish_reason } })];
    }
    yield [10 * count, DONE];
  }
  const record = await recordOf(reply, {
    server: { protocol: 'sglang' },
    workload: { output: count },
    save: ['replies'],
  });
  expect(record).toMatchObject({ status: 'ok', output_tokens: count, ttft_ms: 10, tpot_ms: 10 });
  expect(record.reply.length).toBe(count * word.length);
});
