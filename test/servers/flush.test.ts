import { expect, test } from 'vitest';
import { planFor } from '../run/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { runPlan, warningCodes } from '../support/runner';
import { listing, newFleet, paths, serverAt } from './support';

const flush = (server, timeoutMs = 60_000, models = []) =>
  newFleet().flush({ kind: 'flush', name: '', server, timeoutMs }, { models });
const answering =
  (status, text = '') =>
  (_call, response) =>
    response.writeHead(status).end(text);

test('nothing is measured until a busy server has flushed, and a flush that never comes is exit 3', async () => {
  let flushedAt = 0;
  const server = await mock((call, response) => {
    if (call.path.includes('chat')) return sendStream(response);
    if (flushedAt || call.at - server.posts[0].at < 2000) return response.writeHead(400).end('Cache flushed.');
    flushedAt = call.at;
    response.end('Cache flushed.');
  }, listing('sglang'));
  const load = (name) => ({ run: 'w', name, requests: 2 });
  const phases = [{ flush: 'main' }, load('first'), { flush: 'main', timeout: '300ms' }, load('second')];
  const run = await runPlan(planFor(server.entry, phases));
  expect(server.posts.filter(({ path }) => path.includes('chat')).map(({ at }) => at > flushedAt)).toEqual([
    true,
    true,
  ]);
  expect([run.code, run.summary.verdict, run.point.counts.ok]).toEqual([3, 'error', 2]);
  expect(run.manifest.error).toMatch(/could not be flushed within 300ms at .*HTTP 400.*\nStop other traffic/);
  expect(warningCodes(run.point)).not.toContain('not_cold');
});

test("a router's 206 is no flush, and `backends` are flushed in its place", async () => {
  const router = await mock(answering(206, '{"status":"partial_success"}'), {
    ...listing('local'),
    '/server_info': { router_manager: true, workers_count: 2 },
  });
  const backends = [await mock(answering(200), listing('sglang')), await mock(answering(200), listing('sglang'))];
  expect(await flush(serverAt(router, { backends: backends.map(({ url }) => ({ url })) }))).toBeUndefined();
  expect([router, ...backends].map(paths)).toEqual([[], ['/flush_cache?timeout'], ['/flush_cache?timeout']]);
  await expect(flush(serverAt(router), 100)).rejects.toThrow('HTTP 206');
});

test("SGLang's storage tier is not called cold", async () => {
  const routes = { ...listing('sglang'), '/server_info': { hicache_storage_backend: 'file' } };
  const server = await mock(answering(200), routes);
  expect(await flush(serverAt(server, { engine: 'sglang' }))).toContain('storage tier');
});

test.each([
  ['is tried again after a false', (call) => ({ success: call.index > 1 }), 0, undefined],
  ['has no external cache to reset', (call) => ({ success: !call.path.includes('external') }), 0, undefined],
  ['keeps its external cache', (call) => ({ success: !call.path.includes('external') }), 7, 'external cache'],
  ['answers with nothing', () => undefined, 0, 'whether or not'],
])('vLLM %s', async (_name, answer, externalQueries, doubt) => {
  const server = await mock((call, response) => sendJson(response, 200, answer(call)), {
    ...listing('vllm'),
    '/metrics': answering(200, `vllm:external_prefix_cache_queries_total ${externalQueries}\n`),
  });
  expect(await flush(serverAt(server))).toEqual(doubt && expect.stringContaining(doubt));
  expect(paths(server).slice(-2)).toEqual(['/reset_prefix_cache', '/reset_prefix_cache?reset_external=true']);
  expect(answer(server.posts.at(-2))?.success).not.toBe(false);
});

test('llama.cpp has every slot erased, and is not called cold while it may have a host cache', async () => {
  const server = await mock(answering(200, '{}'), { ...listing('llamacpp'), '/props': { total_slots: 3 } });
  expect(await flush(serverAt(server))).toContain('--cache-ram 0');
  expect(paths(server)).toEqual([0, 1, 2].map((slot) => `/slots/${slot}?action=erase`));
});

test.each([
  ['ollama', '/api/generate', { options: { num_ctx: 99 } }],
  ['openai-chat', '/api/generate', {}],
  ['openai-embeddings', '/api/embed', {}],
])('Ollama under %s loads the model again only once it has gone', async (protocol, route, sent) => {
  let looks = 0;
  const looksBefore = [];
  const server = await mock(
    (_call, response) => {
      looksBefore.push(looks);
      sendJson(response, 200, {});
    },
    {
      '/api/tags': { models: [{ name: 'tiny:latest' }] },
      '/api/ps': (_call, response) => sendJson(response, 200, { models: ++looks < 3 ? [{ name: 'tiny:latest' }] : [] }),
    },
  );
  expect(
    await flush(serverAt(server, { protocol, model: 'tiny', body: { options: { num_ctx: 99 } } })),
  ).toBeUndefined();
  expect(server.posts.map(({ path, body }) => [path, body])).toEqual([
    ['/api/generate', { model: 'tiny', keep_alive: 0 }],
    [route, { model: 'tiny', ...sent }],
  ]);
  expect(looksBefore).toEqual([0, 3]);
});

test.each([
  ['vllm', 404, /HTTP 404\.\nStart vLLM with VLLM_SERVER_DEV_MODE=1/],
  ['llamacpp', 501, /HTTP 501\.\nStart llama-server with --slot-save-path/],
  ['sglang', 401, /HTTP 401\.\n.*admin key/],
  ['constructor', 200, /does not say which engine it is\.\nSet "engine"/],
])('a flush that %s answers with %i says at once what to do', async (owner, status, message) => {
  const server = await mock(answering(status), { ...listing(owner), '/props': { total_slots: 1 } });
  await expect(flush(serverAt(server))).rejects.toThrow(message);
  expect(server.posts.length).toBeLessThan(2);
});

test('a prime reaches every URL and no backend, and a doubtful flush marks the point', async () => {
  const answer = (call, response) => (call.path.includes('chat') ? sendStream(response) : response.end());
  const [first, second, backend] = await Promise.all([0, 1, 2].map(() => mock(answer, listing('vllm'))));
  const entry = { ...first.entry, url: [first.url, second.url], backends: [backend.url] };
  const workloads = { w: { input: 8, output: 3, prefix: { tokens: 16, groups: 3 } } };
  const run = await runPlan(
    planFor(entry, [{ flush: 'main' }, { prime: 'w' }, { run: 'w', requests: 2 }], { workloads }),
  );
  expect([run.code, warningCodes(run.point)]).toEqual([0, expect.arrayContaining(['not_cold'])]);
  const [here, there] = [first, second].map(({ posts }) => posts.map(({ body }) => body.messages[0].content));
  expect(new Set(here.slice(0, 3)).size).toBe(3);
  expect(there.slice(0, 3).sort()).toEqual(here.slice(0, 3).sort());
  expect(here.slice(0, 3).filter((prefix) => here[3].startsWith(prefix))).toHaveLength(1);
  expect(paths(backend).filter((path) => !path.includes('reset_prefix_cache'))).toEqual([]);
});

test('an http phase goes to every URL, and holds each to the status expected', async () => {
  const [first, second] = [await mock(answering(409)), await mock(answering(409, '<html>\nno\n</html>'))];
  const server = serverAt(first, { urls: [{ url: `${first.url}/base/v1` }, { url: second.url }] });
  const call = (expect) =>
    newFleet().http({
      kind: 'http',
      name: '',
      server,
      method: 'PUT',
      path: '/x',
      body: { a: 1 },
      expect,
      timeoutMs: 9e4,
    });
  await call(409);
  expect([...first.posts, ...second.posts]).toMatchObject([
    { method: 'PUT', path: '/base/x', body: { a: 1 } },
    { method: 'PUT', path: '/x', body: { a: 1 } },
  ]);
  await expect(call(undefined)).rejects.toThrow(/^The call PUT \/x did not get a 2xx status at .*HTTP 409\.\nCheck.*$/);
});

test.each([
  ['files', { images: { files: ['a.png'] } }, {}, 200, true, false],
  ['a pinned salt', { images: { width: 8, height: 8 } }, { salt: 'a' }, 200, true, false],
  ['files, on a vLLM without the routes', { images: { files: ['a.png'] } }, {}, 404, true, true],
  ['nothing', { images: { width: 8, height: 8 } }, {}, 404, false, false],
])("vLLM's image caches, where %s make images repeat", async (_name, workload, rest, status, resets, warm) => {
  const server = await mock((call, response) => {
    if (call.path.includes('chat')) return sendStream(response);
    return call.path.includes('prefix') ? sendJson(response, 200, { success: true }) : response.writeHead(status).end();
  }, listing('vllm'));
  const workloads = { w: { input: 8, output: 3, ...workload } };
  const plan = planFor(server.entry, [{ flush: 'main' }, { run: 'w', requests: 1 }], { workloads, ...rest });
  const run = await runPlan(plan, { files: { 'a.png': 'pixels' } });
  expect(paths(server).slice(2, -1)).toEqual(resets ? ['/reset_mm_cache', '/reset_encoder_cache'] : []);
  expect([run.code, warningCodes(run.point).includes('not_cold')]).toEqual([0, warm]);
});

test.each(['vllm', 'sglang', 'llamacpp'])('a refusal inside a 200 is no flush of %s', async (owner) => {
  const refusal = JSON.stringify({ error: { message: 'not here', code: 404 } });
  const server = await mock(answering(200, refusal), { ...listing(owner), '/props': { total_slots: 1 } });
  await expect(flush(serverAt(server))).rejects.toThrow(`flushed at ${server.url}/`);
  expect(server.posts).toHaveLength(1);
});

test.each([
  ['{"error":"no"}', true],
  ['{"object":"error","message":"no"}', true],
  ['data: {"error":{"message":"no"}}\n\n', true],
  ['{"error":null,"message":"started"}', false],
  ['{"results":[{"error":"one of many"}]}', false],
])('an http phase takes a 200 with %s as a refusal: %s', async (text, refused) => {
  const server = serverAt(await mock(answering(200, text)));
  const call = newFleet().http({ kind: 'http', name: '', server, method: 'POST', path: '/x', timeoutMs: 9e4 });
  await (refused
    ? expect(call).rejects.toThrow(/was refused at .*\/x: HTTP 200/)
    : expect(call).resolves.toBeUndefined());
});

test('a session that is refused inside a 200 has not opened', async () => {
  const server = await mock(answering(200, '{"error":{"message":"no sessions"}}'));
  const workloads = { w: { input: 8, output: 3, turns: 2, history: 'session' } };
  const run = await runPlan(
    planFor({ ...server.entry, protocol: 'sglang' }, [{ run: 'w', sessions: 1 }], { workloads }),
  );
  expect(paths(server)).toEqual(['/open_session']);
  expect(run.records[0].error).toContain('the session did not open: HTTP 200: no sessions');
});
