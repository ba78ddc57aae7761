// The URLs that users paste, through gateways that serve nothing but their own routes.
import { expect, test } from 'vitest';
import { planFor, read, resume } from '../run/support';
import { exitCodes, site } from '../shards/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { runPlan } from '../support/runner';
import { listing, paths } from './support';

const load = { run: 'w', requests: 2 };
const models = listing('other')['/v1/models'];

function gateway(served: string[], routes = {}) {
  return mock((call, response) => {
    if (!served.includes(call.path)) return sendJson(response, 404, { error: `no route ${call.path}` });
    if (call.body?.input) return sendJson(response, 200, { data: [{ embedding: [1] }] });
    return call.body ? sendStream(response) : sendJson(response, 200, { success: true });
  }, routes);
}

const AZURE = '/openai/deployments/d';

test.each([
  ['/v1/chat/completions', [], '/v1/chat/completions', '/v1/models'],
  ['/team/v1/chat/completions/', [], '/team/v1/chat/completions', '/team/v1/models'],
  ['/team', [], '/team/v1/chat/completions', '/team/v1/models'],
  [
    '/v1beta/openai/',
    ['/v1beta/openai/v1/chat/completions'],
    '/v1beta/openai/chat/completions',
    '/v1beta/openai/models',
  ],
  ['/v1beta/openai/chat/completions', [], '/v1beta/openai/chat/completions', '/v1beta/openai/models'],
  [
    `${AZURE}?api-version=1`,
    [`${AZURE}/v1/chat/completions?api-version=1`],
    `${AZURE}/chat/completions?api-version=1`,
    `${AZURE}/models`,
  ],
  // Prefixes that look like a route.
  ['/embeddings', [], '/embeddings/v1/embeddings', '/embeddings/v1/models'],
  ['/v1/embeddings', ['/v1/embeddings'], '/v1/embeddings/v1/embeddings', '/v1/embeddings/v1/models'],
  [
    `${AZURE}/embeddings?api-version=1`,
    [`${AZURE}/embeddings/v1/embeddings?api-version=1`],
    `${AZURE}/embeddings?api-version=1`,
    `${AZURE}/models`,
  ],
])('%s finds its route and its model', async (given, missed, route, modelsAt) => {
  const server = await gateway([route], { [modelsAt]: models });
  const protocol = route.includes('chat') ? 'openai-chat' : 'openai-embeddings';
  const run = await runPlan(planFor({ protocol, url: server.url + given }, [load]));
  expect([run.code, paths(server)], run.stderr).toEqual([0, [...missed, route, route, route]]);
  expect(server.posts.at(-1).body.model).toBe('m');
  expect(run.manifest.routes).toEqual([{ server: 'main', url: server.url + given, called: server.url + route }]);
});

test('the control routes lie beside a whole URL, also without preflight', async () => {
  const server = await gateway(['/a/v1/chat/completions', '/a/reset_prefix_cache', '/a/start_profile'], {
    '/a/v1/models': listing('vllm-frontend-rs')['/v1/models'],
    '/a/metrics': (_call, response) => response.end(`served_total ${server.posts.length}\n`),
  });
  const entry = { ...server.entry, url: `${server.url}/a/v1/chat/completions`, metrics: true };
  const phases = [{ flush: 'main' }, { http: '/start_profile', method: 'POST' }, load];
  const run = await runPlan(planFor(entry, phases, { assertions: ['server.served_total.increase == 2'] }));
  expect([run.code, run.manifest.servers[0].engine], run.stderr).toEqual([0, 'vllm']);
});

test('each URL of a server has its own route', async () => {
  const [plain, bare] = [await gateway(['/v1/chat/completions']), await gateway(['/x/chat/completions'])];
  const run = await runPlan(planFor({ protocol: 'openai-chat', url: [plain.url, `${bare.url}/x`] }, [load]));
  expect([run.code, run.point.counts.ok], run.stderr).toEqual([0, 2]);
});

test('a resume keeps the route, although the other one has appeared since', async () => {
  const served = ['/x/chat/completions?key=hidden-1234'];
  const server = await gateway(served);
  const entry = { protocol: 'openai-chat', url: `${server.url}/x?key=hidden-1234` };
  const run = await runPlan(planFor(entry, [{ http: '/later', method: 'POST' }, load]));
  expect(run.manifest.error).toContain(`at ${server.url}/x/later?key=***: HTTP 404`);
  expect(run.stdout + run.stderr + read(run.directory, 'manifest.json')).not.toContain('hidden-1234');

  served.push('/x/later?key=hidden-1234', '/x/v1/chat/completions?key=hidden-1234');
  server.posts.length = 0;
  expect((await resume(run)).code).toBe(0);
  expect(paths(server)).toEqual([served[0], served[1], served[0], served[0]]);
});

test('every shard sends to the route that the leader found', async () => {
  const server = await gateway(['/x/chat/completions']);
  const plan = planFor({ protocol: 'openai-chat', url: `${server.url}/x` }, [
    { run: 'w', requests: 4, concurrency: 2 },
  ]);
  const { shard, results } = site(plan);
  expect(await exitCodes([shard('0/2'), shard('1/2')])).toEqual([0, 0]);
  expect(new Set(results().records.map(({ shard, status }) => `${shard} ${status}`))).toEqual(
    new Set(['0 ok', '1 ok']),
  );
});

test('an error names both URLs that were tried, and `path` allows only one', async () => {
  const server = await gateway([]);
  const errorWith = async (fields) =>
    (await runPlan(planFor({ protocol: 'openai-chat', url: `${server.url}/model-a`, ...fields }, [load]))).manifest
      .error;
  const at = `${server.url}/model-a`;
  expect(await errorWith({})).toMatch(
    new RegExp(
      `at ${at}/v1/chat/completions \\(HTTP 404\\), nor at ${at}/chat/completions: HTTP 404.*\nCheck that "protocol"`,
    ),
  );
  expect(await errorWith({ path: '/v1/own' })).toContain(`request at ${at}/v1/own: HTTP 404`);
  expect(server.posts).toHaveLength(3);
});
