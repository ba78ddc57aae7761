import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkFit } from '../../src/preflight/check-fit';
import { loadPlan } from '../../src/prepare/load-plan';
import { prepare } from '../../src/prepare/prepare';
import { explain } from '../../src/servers/advice';
import { planFor, read } from '../run/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { runPlan, scratch } from '../support/runner';
import { freePort, listing, newFleet, serverAt } from './support';

const load = { run: 'w', requests: 2 };
const refusing = (status, body) => (_call, response) => sendJson(response, status, body);
const page = (_call, response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>\nhi\n</html>');

const MISTAKES = {
  'the server is down': async () => [
    { url: `http://127.0.0.1:${await freePort()}` },
    /ECONNREFUSED.*\nStart the server/,
  ],
  'the port is a web page': async () => [await mock(page), /\nCheck that "protocol".*port/],
  'the protocol is wrong': async () => [
    await mock(refusing(404, { detail: 'Not Found' })),
    /first sglang request.*HTTP 404.*\nCheck that "protocol"/,
    { protocol: 'sglang' },
  ],
  'the key is wrong': async () => [
    await mock((call, response) => sendJson(response, 401, { error: `bad ${call.headers.authorization}` })),
    /HTTP 401: bad Bearer \*\*\*\.\nSet "api_key"/,
    { api_key: 'sk-hidden-1234' },
  ],
  'the model is unknown': async () => [
    await mock(refusing(404, { error: { message: 'The model `x` does not exist.' } }), listing('vllm', ['a', 'b'])),
    /does not exist\.\nSet "model" to one that the server lists: a, b\./,
    { model: 'x' },
  ],
  'there are several models': async () => [
    await mock(undefined, listing('vllm', ['a', 'b'])),
    /models: a, b\.\nChoose/,
  ],
  'the output limit has another name': async () => [
    await mock(
      refusing(400, { error: { message: "Unsupported parameter: 'max_tokens' is not supported with this model." } }),
    ),
    /\nSet "output_field"/,
  ],
  "the plan's own limit is too low": async () => [
    await mock(refusing(400, { error: { message: 'max_tokens must be at least 16' } })),
    /\nRaise "output"/,
  ],
  'chat is refused inside a 200': async () => [
    await mock(refusing(200, { error: { message: 'The model does not support Chat Completions API', code: 400 } })),
    /v1\/chat\/completions: .*does not support.*\nCheck that "protocol"/,
  ],
  'the prompt is too long': async () => [
    await mock(undefined, listing('vllm', ['m'], { max_model_len: 14 })),
    /needs 15 tokens \(12 in, 3 out\).*context of 14\.\nShorten/,
  ],
};

test.each(Object.keys(MISTAKES))('when %s, one line says what happened and one what to do', async (name) => {
  const [{ url }, message, fields] = await MISTAKES[name]();
  const run = await runPlan(planFor({ protocol: 'openai-chat', url, ...fields }, [{ wait: '1h' }, load]));
  expect([run.code, run.manifest.status, run.all]).toEqual([3, 'failed', []]);
  expect(run.manifest.error).toMatch(message);
  expect(run.manifest.error).toMatch(/^[A-Z].*\.\n[A-Z].*\.$/);
  expect(run.stderr).toContain(run.manifest.error);
  const files = readdirSync(run.directory).map((file) => read(run.directory, file));
  expect([run.stdout, run.stderr, ...files].join()).not.toContain('sk-hidden');
});

test('a server with only the chat route works, and of SGLang only the allowed settings are kept', async () => {
  const bare = await mock();
  const sglang = await mock((_call, response) => sendStream(response), {
    '/v1/models': {
      data: [
        { id: 'base', owned_by: 'sglang', max_model_len: 15 },
        { id: 'adapter', owned_by: 'sglang', parent: 'base' },
      ],
    },
    '/get_server_info': { version: '0.5', tp_size: 2, context_length: null, api_key: 'its-own', model_path: '/home/x' },
  });
  const servers = {
    bare: { protocol: 'openai-chat', url: bare.url },
    full: { protocol: 'openai-chat', url: sglang.url },
  };
  const phases = [{ ...load, sweep: { server: ['bare', 'full'], concurrency: [1, 2] } }];
  const run = await runPlan(planFor(undefined, phases, { servers }));
  expect([run.code, bare.posts.length, sglang.posts.length]).toEqual([0, 5, 5]);
  expect(sglang.posts.map(({ body }) => [body.model, body.max_tokens])).toEqual([
    ['base', 1],
    ...Array(4).fill(['base', 3]),
  ]);
  expect(run.manifest.servers).toMatchObject([
    { name: 'bare', engine: null, model: null },
    { name: 'full', engine: 'sglang', version: '0.5', model: 'base', context_limit: 15 },
  ]);
  expect(run.manifest.servers[1].settings).toEqual({ tp_size: 2, context_length: null });
});

test.each([
  ['a conversation', { turns: 3, followup: 5, prefix: 10 }, { context_length: 40 }, 'needs 41 tokens (38 in, 3 out)'],
  ['a prompt', {}, { max_req_input_len: 11 }, 'takes prompts of up to 11'],
  ['a session on a router', { turns: 2, history: 'session' }, { router_manager: true }, 'keeps no sessions'],
  ['a session that may change rank', { turns: 2, history: 'session' }, { dp_size: 2 }, 'dp_routing: sticky'],
  ['a streaming session', { turns: 2, history: 'streaming-session' }, { dp_size: 1 }, '--enable-streaming-session'],
])('%s that the server cannot serve is refused', async (_name, workload, settings, message) => {
  const { url } = await mock(undefined, { '/server_info': settings });
  const workloads = { w: { input: 12, output: 3, ...workload } };
  const text = JSON.stringify({
    version: 1,
    ...planFor({ protocol: 'sglang', url, proxy: false }, [load], { workloads }),
  });
  const { plan, planFiles } = await prepare(loadPlan(join(scratch({ 'plan.yaml': text }), 'plan.yaml')));
  const [part] = plan.phases[0].points[0].parts;
  const info = await newFleet().up(part.server);
  await info.identify();
  expect(() => checkFit(part, info, planFiles)).toThrow(message);
});

test("vLLM's ranks are read from its metrics, and sticky routing is refused where none are told", async () => {
  const metrics = [0, 1, 2].map((rank) => `vllm:num_requests_running{engine="${rank}",model_name="m"} 0\n`).join('');
  const factsOf = async (routes) => {
    const info = await newFleet().up(serverAt(await mock(undefined, routes), { sticky: true }));
    return info.facts({ model: true, ranks: true });
  };
  const vllm = { ...listing('vllm'), '/metrics': (_call, response) => response.end(metrics) };
  expect((await factsOf(vllm)).ranks).toEqual([3]);
  await expect(factsOf(listing('local'))).rejects.toThrow('did not tell how many data-parallel ranks');
});

test.each([
  ['refuses limits under 16', ({ max_tokens }) => max_tokens >= 16, {}, [1, 16]],
  ['refuses limits under 100', ({ max_tokens }) => max_tokens >= 100, {}, [1, 16, 200]],
  ['has min_tokens in its body', ({ max_tokens, min_tokens = 0 }) => max_tokens >= min_tokens, { min_tokens: 50 }, [1]],
  [
    'has its limit renamed in its body',
    (body) => !('max_tokens' in body),
    { max_tokens: null, max_completion_tokens: 200 },
    [1],
  ],
])('preflight finds a request for a server that %s', async (_name, takes, body, limits) => {
  const server = await mock((call, response) =>
    takes(call.body) ? sendStream(response) : sendJson(response, 400, { error: 'no' }),
  );
  const workloads = { w: { input: 12, output: 200 } };
  const run = await runPlan(planFor({ protocol: 'openai-chat', url: server.url, body }, [load], { workloads }));
  expect(run.code, run.stderr).toBe(0);
  expect(server.posts.map(({ body }) => body.max_tokens ?? body.max_completion_tokens)).toEqual([...limits, 200, 200]);
  expect(server.posts.at(-1).body.min_tokens).toBe(body.min_tokens);
});

test('advice names "ending: lenient" when the failure does, and only then', () => {
  const adviceOn = (message) =>
    explain('It failed', { url: 'http://a', message, httpStatus: 200, garbled: true }).split('\n')[1];
  expect(adviceOn('no end marker, which ending: lenient allows')).toContain('set "ending: lenient"');
  expect(adviceOn('the reply ended in the middle of a frame')).toContain('Check that "protocol"');
});
