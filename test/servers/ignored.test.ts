// Settings that a server accepts and does not act on, and counts that it leaves out.
import { expect, test } from 'vitest';
import { linesOf, planFor } from '../run/support';
import { DONE, delta, event, mock, sendJson, sendStream } from '../support/mock';
import { runPlan } from '../support/runner';
import { listing } from './support';

const load = { run: 'w', requests: 2 };
const ignoredIn = ({ point }) =>
  point.warnings.filter(({ code }) => code === 'ignored_setting').map(({ message }) => message);

/** Two ranks. `reads` picks the calls in which it looks at the rank's header. */
function twoRanks(owner: string, version: string, reads) {
  const metrics = [0, 1].map((rank) => `vllm:num_requests_running{engine="${rank}"} 0\n`).join('');
  return mock(
    (call, response) => {
      const rank = call.headers['x-data-parallel-rank'] ?? '0';
      const isBad = owner === 'vllm' ? Number(rank) > 1 : !/^\d+$/.test(rank);
      if (reads(call) && isBad) return sendJson(response, 400, { error: 'bad rank' });
      return call.body.input ? sendJson(response, 200, { data: [{ embedding: [1] }] }) : sendStream(response);
    },
    {
      ...listing(owner),
      '/version': { version },
      '/server_info': { dp_size: 2 },
      '/metrics': (_call, response) => response.end(metrics),
    },
  );
}

const never = () => false;
const inChat = ({ path }) => path.includes('chat');

test.each([
  ['an old vLLM', 'vllm', '0.10.2', never, {}, true],
  ['an old vLLM, without preflight', 'vllm', '0.10.2', never, { preflight: false }, true],
  ['a new vLLM', 'vllm', '0.20.0', inChat, {}, false],
  ['a new vLLM, without preflight', 'vllm', '0.20.0', inChat, { preflight: false }, false],
  ["a new vLLM's embeddings", 'vllm', '0.20.0', inChat, { protocol: 'openai-embeddings' }, true],
  ['an old SGLang', 'sglang', '', never, {}, true],
  ['a new SGLang', 'sglang', '', inChat, {}, false],
])('sticky routing on %s', async (_name, owner, version, reads, fields, warns) => {
  const { url } = await twoRanks(owner, version, reads);
  const run = await runPlan(planFor({ protocol: 'openai-chat', url, dp_routing: 'sticky', ...fields }, [load]));
  expect(run.code, run.stderr).toBe(0);
  expect(ignoredIn(run)).toEqual(warns ? [expect.stringContaining('"dp_routing: sticky" does nothing')] : []);
});

test('a prime that cannot choose its rank marks the points after it', async () => {
  const { url } = await twoRanks('vllm', '0.10.2', never);
  const workloads = { w: { input: 8, output: 3, prefix: 16 } };
  const run = await runPlan(planFor({ protocol: 'openai-chat', url }, [{ prime: 'w' }, load], { workloads }));
  expect(ignoredIn(run)).toEqual([expect.stringContaining('a prime may not reach every rank')]);
});

const llama = { ...listing('llamacpp'), '/props': { total_slots: 4 } };
const ollama = { ...listing('library'), '/api/version': { version: '0.1' } };
const otherField = { output_field: 'max_completion_tokens' };

test.each([
  ['"lora"', llama, {}, { lora: 'a' }],
  ['the name in "model"', llama, { model: 'other' }, {}],
  ['max_completion_tokens', ollama, otherField, {}],
  ['max_completion_tokens', listing('vllm'), { ...otherField, protocol: 'openai-completions' }, {}],
  ['"ignore_eos"', ollama, {}, { ignore_eos: true }],
  ['"options"', ollama, { body: { options: { num_ctx: 99 } } }, {}],
  [undefined, listing('vllm'), otherField, { lora: 'a', ignore_eos: true }],
])('a server that ignores %s says so before the load, and in the point', async (setting, routes, fields, workload) => {
  const { url } = await mock(undefined, routes);
  const workloads = { w: { input: 12, output: 3, ...workload } };
  const run = await runPlan(planFor({ protocol: 'openai-chat', url, ...fields }, [load], { workloads }));
  expect(ignoredIn(run)).toEqual(setting ? [expect.stringContaining(`ignores ${setting}`)] : []);
  for (const message of ignoredIn(run)) expect(run.stdout).toContain(message);
});

test.each([true, false])('vLLM that leaves out a cached count of 0 is known to report it: %s', async (reports) => {
  const seen = new Set();
  const { url } = await mock(({ body: { messages } }, response) => {
    const [{ content }] = messages;
    const prompt_tokens = content.split(' ').length;
    const cached_tokens = reports && seen.has(content) ? 16 * Math.floor((prompt_tokens - 1) / 16) : 0;
    seen.add(content);
    const usage = {
      prompt_tokens,
      completion_tokens: 1,
      ...(cached_tokens ? { prompt_tokens_details: { cached_tokens } } : {}),
    };
    sendStream(response, delta({ content: 'a' }, 'stop') + event({ choices: [], usage }) + DONE);
  }, listing('vllm'));
  const run = await runPlan(
    planFor({ protocol: 'openai-chat', url }, [load], { assertions: ['cache_hit_rate <= 1%'] }),
  );
  expect([run.code === 0, run.point.metrics.cache_hit_rate.value]).toEqual([reports, reports ? 0 : null]);
  expect(linesOf(run.directory, 'trials')[0].reports_cache).toBe(reports);
});
