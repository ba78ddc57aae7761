// What replies say of their own time in the engine, as it reaches the records.
import { expect, test } from 'vitest';
import { DONE, delta, event, mock, sendJson, sendStream } from '../support/mock';
import { runPlan } from '../support/runner';

/** Sends one request for each reply, and returns their records' timings. A reply that is not text is sent whole. */
async function timingsOf(replies: unknown[], fields = {}) {
  const server = await mock(({ index }, response) =>
    typeof replies[index] === 'string' ? sendStream(response, replies[index]) : sendJson(response, 200, replies[index]),
  );
  const run = await runPlan(
    {
      servers: { main: { ...server.entry, ...fields } },
      workloads: { w: { input: 8, output: 20 } },
      phases: [{ run: 'w', requests: replies.length, concurrency: 1 }],
    },
    { args: ['--workers', '1'] },
  );
  expect(
    run.records.map(({ status }) => status),
    run.stderr,
  ).toEqual(replies.map(() => 'ok'));
  return run.records.map(({ engine }) => engine);
}

const usage = { prompt_tokens: 8, completion_tokens: 12 };
const chat = (last: object) =>
  delta({ content: ' a' }).repeat(12) + delta({}, 'stop') + event({ choices: [], usage, ...last }) + DONE;

test("vLLM's metrics and llama.cpp's timings, without what cannot be true", async () => {
  const metrics = { queue_time_ms: 12.3, time_to_first_token_ms: 85.20049, generation_time_ms: 1240.5, mean_itl_ms: 9 };
  const speculative_decoding = { num_spec_steps: 4, num_draft_tokens: 12, num_accepted_draft_tokens: 7 };
  const running = [1, 2, 3].map((n) =>
    event({
      choices: [{ delta: { content: ' a' }, finish_reason: n === 3 ? 'stop' : null }],
      timings: { prompt_ms: 5, predicted_n: n, predicted_ms: 10 * (n - 1) },
    }),
  );
  expect(
    await timingsOf([
      chat({ metrics: { ...metrics, speculative_decoding } }),
      chat({ metrics: null }),
      running.join('') + DONE,
      chat({ timings: { prompt_ms: 0, predicted_ms: 7, draft_n: 9, draft_n_accepted: 0 } }),
      chat({ metrics: { queue_time_ms: -1, time_to_first_token_ms: '5', generation_time_ms: 1e308 } }),
      chat({ timings: { prompt_ms: [1], predicted_ms: 7, draft_n: 3, draft_n_accepted: 4 } }),
      chat({ timings: { draft_n: 1e15, draft_n_accepted: 4 }, metrics: 'fast' }),
    ]),
  ).toEqual([
    { queue_ms: 12.3, prefill_ms: 85.2, decode_ms: 1240.5, drafted: 12, accepted: 7, drafts: 4 },
    undefined,
    { prefill_ms: 5, decode_ms: 20 },
    { prefill_ms: 0, decode_ms: 7, drafted: 9, accepted: 0 },
    undefined,
    { decode_ms: 7 },
    undefined,
  ]);
});

test('a whole reply has them too, unless it has several choices', async () => {
  const choice = (index) => ({ index, message: { content: 'a' }, finish_reason: 'stop' });
  const reply = (...choices) => ({ choices, usage, timings: { prompt_ms: 5, predicted_ms: 7 } });
  expect(await timingsOf([reply(choice(0))], { stream: false })).toEqual([{ prefill_ms: 5, decode_ms: 7 }]);
  expect(await timingsOf([reply(choice(0), choice(1))], { stream: false, body: { n: 2 } })).toEqual([undefined]);
});

test("SGLang's meta_info", async () => {
  const reply = (meta, more = {}) =>
    event({ text: 'a', ...more, meta_info: { ...usage, finish_reason: { type: 'stop' }, e2e_latency: 2.5, ...meta } }) +
    DONE;
  const moments = { forward_entry_time: 1.8e9, prefill_finished_time: 1.8e9 + 0.25, request_finished_ts: 1.8e9 + 2 };
  const times = { prefill_ms: 250, decode_ms: 1750, total_ms: 2500 };
  expect(
    await timingsOf(
      [
        reply({ ...moments, queue_time: 0.4, num_retractions: 0 }),
        reply({ ...moments, queue_time: -1.2, num_retractions: 2 }),
        reply({ forward_entry_time: 1.8e9, queue_time: 0.001 }),
        reply({ spec_verify_ct: 4, spec_draft_token_num: 12, spec_accept_token_num: 7 }),
        reply({ spec_verify_ct: 4, spec_num_proposed_drafts: 12, spec_num_correct_drafts: 7 }),
        reply(moments, { index: 0 }),
      ],
      { protocol: 'sglang' },
    ),
  ).toEqual([
    { ...times, queue_ms: 400, preemptions: 0 },
    { ...times, preemptions: 2 },
    { total_ms: 2500 },
    { total_ms: 2500, drafted: 12, accepted: 7, drafts: 4 },
    { total_ms: 2500, drafted: 12, accepted: 7, drafts: 4 },
    undefined,
  ]);
});

test("Ollama's durations, which tell no queue time", async () => {
  const reply = (durations) => ({ response: 'a', done: true, eval_count: 1, prompt_eval_count: 8, ...durations });
  const all = { total_duration: 93e6, load_duration: 2e6, prompt_eval_duration: 61e6, eval_duration: 1000 };
  expect(await timingsOf([reply(all), reply({ total_duration: 93e6 })], { protocol: 'ollama' })).toEqual([
    { prefill_ms: 61, decode_ms: 0.001, total_ms: 93 },
    { total_ms: 93 },
  ]);
});
