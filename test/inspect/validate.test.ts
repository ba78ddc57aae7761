// `runner validate --request`, against what a run then sends.
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { planFor } from '../run/support';
import { mock, sendStream } from '../support/mock';
import { runner, runPlan, scratch, until } from '../support/runner';

function validate(plan, files = {}) {
  const cwd = scratch({ ...files, 'plan.yaml': stringify({ version: 1, ...plan }) });
  return runner(['validate', 'plan.yaml', '--request'], { cwd });
}

const bodiesIn = (stdout) =>
  stdout
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));

test('it prints the first request of each workload, and sends nothing', async () => {
  const server = await mock(async ({ index }, response) => {
    // The trial lasts until its background load has begun.
    if (index > 0) await until(() => server.posts.some(({ body }) => body.max_tokens === 5));
    sendStream(response);
  });
  const files = { 'a.jsonl': ['one \u009b', 'two', 'three'].map((prompt) => JSON.stringify({ prompt })).join('\n') };
  const workloads = {
    made: { input: { min: 10, max: 90 }, output: 3, prefix: { tokens: 9 }, body: { top_k: 4 } },
    read: { file: 'a.jsonl', template: 'Say {{prompt}}', output: 4 },
    both: { mix: { made: 1, read: 1 } },
    beside: { input: 9, output: 5 },
  };
  const phases = [
    { warmup: 'made', requests: 1 },
    { run: 'both', requests: 4, concurrency: 1, background: [{ run: 'beside', concurrency: 1 }] },
  ];
  const entry = { ...server.entry, engine: 'vllm', api_key: 'Zq7secret', headers: { 'x-id': '{{request}}' } };
  const plan = planFor(entry, phases, { workloads, salt: 'pinned' });
  const { stdout, stderr, code } = await validate(plan, files);
  expect([code, stderr, server.sockets.length]).toEqual([0, '', 0]);
  expect(stdout).toContain(`POST ${server.url}/v1/chat/completions\ncontent-type: application/json\n`);
  expect(stdout).toMatch(/authorization: Bearer \*\*\*\nx-id: [\da-f-]{36}\n/);
  expect(stdout).not.toMatch(/Zq7|\u009b|Only the server|differs/);

  await runPlan(plan, { files });
  const sent = server.posts.slice(1).map(({ body }) => body);
  expect(bodiesIn(stdout)).toEqual([3, 4, 5].map((limit) => sent.find((body) => body.max_tokens === limit)));
});

test('it says what only the server can tell, and shortens a long body', async () => {
  const workloads = { w: { input: 30_000, output: 3, input_includes_template: true } };
  const entry = { protocol: 'openai-chat', url: 'http://127.0.0.1:9' };
  const { stdout } = await validate(planFor(entry, [{ run: 'w', requests: 1 }], { workloads }));
  expect(stdout).toMatch(/# Only the server can tell the model's name.*the engine.*the template's size.*the route/);
  expect(stdout).toMatch(/shortened here.*differs in each run/s);
  expect(bodiesIn(stdout)).toMatchObject([{ model: '<model>', max_tokens: 3 }]);
  expect(stdout.length).toBeLessThan(2000);
});
