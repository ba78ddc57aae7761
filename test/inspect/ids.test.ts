// `{{request}}` and `{{traceparent}}` in a server's headers.
import { expect, test } from 'vitest';
import { planFor } from '../run/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { runPlan } from '../support/runner';

const headers = { 'X-Request-Id': 'load-{{request}}', traceparent: '{{traceparent}}' };
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-01$/;

test('each attempt of each run has ids of its own, and its record has them', async () => {
  const seen = new Set();
  const server = await mock(({ body }, response) => {
    const prompt = JSON.stringify(body.messages);
    if (seen.delete(prompt)) return sendStream(response);
    seen.add(prompt);
    sendJson(response, 503, { error: 'busy' });
  });
  const entry = { ...server.entry, headers, retries: { count: 1, wait: '1ms' } };
  const plan = planFor(entry, [{ run: 'w', requests: 6, concurrency: 3 }], { seed: 1, salt: 'pinned' });
  const first = await runPlan(plan, { args: ['--workers', '2'] });
  const records = [...first.records, ...(await runPlan(plan)).records];

  const sent = new Map(server.posts.map((post) => [post.headers['x-request-id'].slice(5), post.headers.traceparent]));
  expect([server.posts.length, sent.size, new Set(sent.values()).size]).toEqual([24, 24, 24]);
  for (const [id, traceparent] of sent) {
    expect(id).toMatch(UUID);
    expect(traceparent).toMatch(TRACEPARENT);
    expect(traceparent.split('-')[1]).toBe(id.replaceAll('-', ''));
  }
  expect(records.flatMap((record) => [...record.earlier_ids, record.request_id]).sort()).toEqual(
    [...sent.keys()].sort(),
  );
  for (const record of records) expect(record.traceparent).toBe(sent.get(record.request_id));
});

test('no call sends a placeholder, and the traffic is that of a plan without them', async () => {
  const run = async (more) => {
    const server = await mock(
      ({ path }, response) => (path.includes('chat') ? sendStream(response) : sendJson(response, 200, {})),
      { '/v1/models': { data: [{ id: 'm' }] }, '/metrics': (_call, response) => response.end('up 1\n') },
    );
    const entry = { protocol: 'openai-chat', url: server.url, engine: 'sglang', metrics: true, ...more };
    const phases = [{ flush: 'main' }, { run: 'w', requests: 2, concurrency: 1 }];
    return { ...server, ...(await runPlan(planFor(entry, phases, { seed: 1, salt: 'pinned' }))) };
  };
  const [plain, marked] = [await run({}), await run({ headers })];
  const calls = [...marked.gets, ...marked.posts];
  expect(calls.map(({ path }) => path).join(' ')).toMatch(/models.*metrics.*flush_cache/);
  for (const call of calls) expect(call.headers.traceparent).toMatch(TRACEPARENT);
  expect(new Set(calls.map((call) => call.headers['x-request-id'])).size).toBe(calls.length);

  expect(marked.posts.map(({ body }) => body)).toEqual(plain.posts.map(({ body }) => body));
  expect(marked.point.workload_hash).toMatch(/^\w{16}$/);
  expect(marked.point.workload_hash).toBe(plain.point.workload_hash);
  expect(Object.keys(plain.records[0]).filter((key) => /^request_id|traceparent|earlier/.test(key))).toEqual([]);
});

test('a placeholder without quotes is explained', async () => {
  const run = await runPlan('version: 1\nservers:\n  main:\n    headers:\n      x-id: {{request}}\n');
  expect([run.code, run.stderr]).toEqual([2, expect.stringMatching(/plan.yaml:5: .*starts with \{\{ in quotes/)]);
});
