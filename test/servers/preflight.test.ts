import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkFit } from '../../src/run/check-fit';
import { loadPlan } from '../../src/run/load-plan';
import { prepare } from '../../src/run/prepare';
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
])('%s that the server cannot serve is refused', async (_name, workload, info, message) => {
  const { url } = await mock(undefined, { '/server_info': info });
  const workloads = { w: { input: 12, output: 3, ...workload } };
  const text = JSON.stringify({
    version: 1,
    ...planFor({ protocol: 'sglang', url, proxy: false }, [load], { workloads }),
  });
  const { plan, materials } = await prepare(loadPlan(join(scratch({ 'plan.yaml': text }), 'plan.yaml')));
  const [part] = plan.phases[0].points[0].parts;
  const known = await newFleet().up(part.server);
  await known.identify();
  expect(() => checkFit(part, known, materials)).toThrow(message);
});

test("vLLM's ranks are read from its metrics, and sticky routing is refused where none are told", async () => {
  const metrics = [0, 1, 2].map((rank) => `vllm:num_requests_running{engine="${rank}",model_name="m"} 0\n`).join('');
  const factsOf = async (routes) => {
    const known = await newFleet().up(serverAt(await mock(undefined, routes), { sticky: true }));
    return known.facts({ model: true, ranks: true });
  };
  const vllm = { ...listing('vllm'), '/metrics': (_call, response) => response.end(metrics) };
  expect((await factsOf(vllm)).ranks).toEqual([3]);
  await expect(factsOf(listing('local'))).rejects.toThrow('did not tell how many data-parallel ranks');
});
