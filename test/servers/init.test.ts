import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { read } from '../run/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { readResults, runner, scratch } from '../support/runner';
import { listing } from './support';

/** It answers every other route as `refuse` says. */
function serving(route: string, refuse, routes = listing('other')) {
  return mock((call, response) => {
    const refusal = call.path === route ? undefined : refuse(call);
    if (refusal) return sendJson(response, ...(refusal as [number, object]));
    if (call.body.input) return sendJson(response, 200, { data: [{ embedding: [1] }] });
    return call.body.stream ? sendStream(response) : sendJson(response, 200, { choices: [{}] });
  }, routes);
}

async function init(url: string) {
  const cwd = scratch();
  const ended = await runner(['init', url], { cwd });
  return { ...ended, cwd, plan: existsSync(join(cwd, 'plan.yaml')) ? parse(read(cwd, 'plan.yaml')) : undefined };
}

const insideOk = () => [200, { error: { message: 'The model does not support this API', code: 400 } }];
const notFound = () => [404, { detail: 'Not Found' }];

test.each([
  ['/v1/embeddings', 'openai-embeddings', insideOk],
  ['/v1/completions', 'openai-completions', insideOk],
  ['/v1/completions', 'openai-completions', () => [400, { error: { message: 'you must provide a chat template' } }]],
  ['/v1/embeddings', 'openai-embeddings', () => [200, { welcome: true }]],
])('a server that serves only %s gets %s', async (route, protocol, refuse) => {
  const { plan, stderr } = await init((await serving(route, refuse)).url);
  expect(plan?.servers.main.protocol, stderr).toBe(protocol);
});

test.each([
  ['/v1/chat/completions', '/v1/chat/completions'],
  ['/v1beta/openai/', '/v1beta/openai/chat/completions'],
  ['/openai/deployments/d?api-version=1', '/openai/deployments/d/chat/completions?api-version=1'],
  ['/openai/deployments/d/embeddings?api-version=1', '/openai/deployments/d/embeddings?api-version=1'],
])('the plan for the pasted URL %s runs', async (given, route) => {
  const { cwd, stderr } = await init((await serving(route, notFound)).url + given);
  expect(stderr).toBe('');
  await runner(['plan.yaml', '--out', 'out', '--workers', '1'], { cwd });
  expect(readResults(join(cwd, 'out')).summary.points.map(({ counts }) => counts.ok)).toEqual([10, 40, 160]);
});

test('the route in a pasted URL chooses among the protocols that a gateway serves', async () => {
  const { url } = await serving('', () => undefined);
  expect((await init(`${url}/v1/embeddings`)).plan.servers.main.protocol).toBe('openai-embeddings');
});

test('a server that refuses max_tokens and small limits gets chat, with the other field', async () => {
  const refuse = ({ body }) =>
    body.max_completion_tokens >= 16 ? undefined : [400, { error: { message: "Unsupported parameter: 'max_tokens'" } }];
  const { plan } = await init((await serving('', refuse)).url);
  expect(plan.servers.main).toMatchObject({ protocol: 'openai-chat', output_field: 'max_completion_tokens' });
});

test('no plan is written for a busy server, one that serves nothing, or a URL with a key', async () => {
  const busy = await serving('/v1/embeddings', () => [429, { error: 'slow down' }]);
  const useless = await serving('', insideOk);
  for (const [url, code, message] of [
    [busy.url, 3, `${busy.url}/v1/chat/completions: HTTP 429`],
    [useless.url, 3, `${useless.url}/v1/chat/completions: HTTP 200: The model does not support`],
    [`${busy.url}?api-key=hidden-1234`, 2, 'a key in its query'],
  ] as const) {
    expect(await init(url)).toMatchObject({ code, plan: undefined, stderr: expect.stringContaining(message) });
  }
});

const prometheus = (text: string) => (_call, response) => response.end(`${text} 0\n`);

test.each([
  ['vllm', { '/metrics': prometheus('vllm:num_requests_running') }, /^ {4}metrics: true/m],
  ['tensorrt_llm', { '/prometheus/metrics': prometheus('trtllm_request_success_total') }, /^ {4}metrics: true/m],
  ['a gateway', { '/metrics': prometheus('sglang_num_running_reqs') }, /^ {4}metrics: true/m],
  ['vllm', { '/metrics': prometheus('python_gc_objects_total') }, /^ {4}# metrics: true .* has vLLM's series$/m],
  ['sglang', {}, /^ {4}# metrics: true .* SGLang is started with --enable-metrics$/m],
  ['llamacpp', {}, /^ {4}# metrics: true .* llama-server is started with --metrics$/m],
  ['a gateway', {}, /^ {4}# metrics: \[http/m],
])('metrics are turned on only where %s has its series (%#)', async (owner, routes, line) => {
  const { cwd, stderr } = await init((await serving('', () => undefined, { ...listing(owner), ...routes })).url);
  expect(stderr).toBe('');
  expect(read(cwd, 'plan.yaml')).toMatch(line);
});
