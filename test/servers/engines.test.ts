// What each engine says of itself, and what must not be made of it.
import { expect, test } from 'vitest';
import { chatStream, DONE, delta, event, mock, sendJson, sendStream } from '../support/mock';
import { runPlan, warningCodes } from '../support/runner';
import { listing, newFleet, serverAt } from './support';

async function identified(server) {
  const info = await newFleet().up(server);
  await info.identify();
  return info;
}

const llamaRoutes = {
  '/v1/models': {
    models: [{ name: 'm' }],
    data: [{ id: 'm', owned_by: 'llamacpp', meta: { n_ctx_train: 32_768 } }],
  },
  '/props': { total_slots: 2, default_generation_settings: { n_ctx: 512 }, model_path: '/models/m.gguf' },
};

test("llama.cpp is not taken for Ollama, and its limit is a slot's context", async () => {
  const info = await identified(serverAt(await mock(undefined, llamaRoutes)));
  expect(info.report()).toMatchObject({ engine: 'llama.cpp', context_limit: 512 });
  expect(info.settings).toEqual({ total_slots: 2, n_ctx: 512 });
});

test.each([
  ['ollama-chat', 2048],
  ['openai-chat', null],
])("Ollama's limit under %s, with a num_ctx of 2048, is %s", async (protocol, context_limit) => {
  const server = await mock(undefined, { ...listing('library'), '/api/version': { version: '0.1' } });
  const info = await identified(serverAt(server, { protocol, body: { options: { num_ctx: 2048 } } }));
  expect(info.report()).toMatchObject({ engine: 'ollama', context_limit });
});

test('settings and metrics come from the backends, and not from their router', async () => {
  const router = await mock(undefined, { '/server_info': { router_manager: true, workers_count: 2 } });
  const backendWith = (context_length) => mock(undefined, { '/server_info': { tp_size: 4, context_length } });
  const backends = (await Promise.all([900, 700].map(backendWith))).map(({ url }) => ({ url }));
  const info = await identified(serverAt(router, { backends, metrics: { urls: 'own', intervalMs: 1000 } }));
  expect(info.report()).toMatchObject({ engine: 'sglang', context_limit: 700, settings: { tp_size: 4 } });
  expect(info.scrapeTargets().map(({ endpoint, path }) => endpoint.url + path)).toEqual(
    backends.map(({ url }) => `${url}/metrics`),
  );
});

test("a cut prompt and too few slots warn, and SGLang's own hit rate and /health are left alone", async () => {
  const ollama = await mock((_call, response) =>
    sendJson(response, 200, { message: { content: 'a' }, done: true, eval_count: 1, prompt_eval_count: 4096 }),
  );
  const llama = await mock((_call, response) => sendStream(response, chatStream({ input: 12 })), llamaRoutes);
  const usage = { prompt_tokens: 12, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 3 } };
  const reply = delta({ content: 'a' }, 'stop') + event({ choices: [], usage }) + DONE;
  const sglang = await mock((_call, response) => sendStream(response, reply), {
    ...listing('sglang'),
    '/metrics': (_call, response) => response.end('sglang:cache_hit_rate 0.9\n'),
  });
  const { code, stderr, summary } = await runPlan(
    {
      servers: {
        ollama: { ...ollama.entry, protocol: 'ollama-chat' },
        llama: { ...llama.entry, preflight: true },
        sglang: { ...sglang.entry, preflight: true, metrics: true },
      },
      workloads: { long: { input: 8000, output: 1 }, short: { input: 12, output: 3 } },
      phases: [
        { run: 'long', server: 'ollama', requests: 1 },
        { run: 'short', name: 'slots', server: 'llama', requests: 3, sweep: { concurrency: [2, 3] } },
        { run: 'short', name: 'hits', server: 'sglang', requests: 2 },
      ],
    },
    { args: ['--workers', '1'] },
  );
  expect(code, stderr).toBe(0);
  const [cut, within, beyond, hits] = summary.points;
  expect(cut.warnings).toContainEqual({ code: 'length_mismatch', message: expect.stringMatching(/8000.*4096/) });
  expect(warningCodes(summary)).toEqual(['approximate_lengths']);
  expect([within, beyond].map((point) => warningCodes(point).includes('queued_in_server'))).toEqual([false, true]);
  expect(hits.server).toHaveProperty(['sglang:cache_hit_rate']);
  expect(hits.metrics.cache_hit_rate.value).toBe(3 / 12);
  expect(sglang.gets.filter(({ path }) => path.startsWith('/health'))).toEqual([]);
});
