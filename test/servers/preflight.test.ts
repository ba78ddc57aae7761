import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { planFor, read } from '../run/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { runPlan } from '../support/runner';
import { freePort, listing } from './support';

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
