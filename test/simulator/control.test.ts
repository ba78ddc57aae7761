import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { client, ids, simulate } from './support';

const hits = async (server) =>
  (await server.json('/generate', { input_ids: ids(33), sampling_params: { max_new_tokens: 1 } })).meta_info
    .cached_tokens;

test.each([
  ['vllm', 'vllm', '/version'],
  ['sglang', 'sglang', '/server_info'],
  ['llama.cpp', 'llamacpp', '/props'],
  ['ollama', 'library', '/api/version'],
] as const)('%s says what it is', async (engine, owned_by, route) => {
  const server = await simulate({ engine, model: 'mine' });
  expect((await server.json('/v1/models')).data).toMatchObject([{ id: 'mine', owned_by }]);
  for (const path of ['/version', '/server_info', '/props', '/api/version']) {
    expect((await server.get(path)).status).toBe(path === route ? 200 : 404);
  }
});

test.each([
  ['vllm', '/reset_prefix_cache', 'vllm:prefix_cache_hits_total', 32],
  ['sglang', '/flush_cache', 'sglang:cached_tokens_total', 32],
  ['llama.cpp', '/slots/0?action=erase', 'llamacpp:prompt_tokens_total', 67],
] as const)('%s is flushed by %s and counts in %s', async (engine, route, series, total) => {
  const server = await simulate({ engine });
  expect([await hits(server), await hits(server)]).toEqual([0, 32]);
  expect((await server.post(route)).status).toBe(200);
  expect(await hits(server)).toBe(0);
  expect(await server.metric(series)).toBe(total);
});

test('a busy engine refuses a flush, or waits as long as it is told to', async () => {
  const [sglang, vllm] = await Promise.all([simulate({ engine: 'sglang', itl: '1h' }), simulate({ itl: '1h' })]);
  const [hangUp] = await Promise.all([sglang.occupy(), vllm.occupy()]);
  const patient = sglang.post('/flush_cache?timeout=100');
  expect(await vllm.json('/reset_prefix_cache', {})).toEqual({ success: false });
  expect((await sglang.post('/flush_cache')).status).toBe(400);
  expect(await (await sglang.post('/flush_cache?timeout=0.02')).text()).toMatch(/^Timed out/);
  hangUp();
  expect((await patient).status).toBe(200);
});

test('gauges and GPU figures follow the load', async () => {
  const server = await simulate({ itl: '1h', max_batch: 2 });
  const gpu = (name: string) => server.metric(`DCGM_FI_DEV_${name}`, '/dcgm/metrics');
  const read = () => Promise.all(['GPU_UTIL', 'POWER_USAGE', 'FB_USED', 'TOTAL_ENERGY_CONSUMPTION'].map(gpu));
  const idle = await read();
  for (let i = 0; i < 3; i++) await server.occupy();
  expect(await server.metric('vllm:num_requests_running')).toBe(2);
  expect(await server.metric('vllm:num_requests_waiting')).toBe(1);
  const busy = await read();
  expect([idle.slice(0, 2), busy.slice(0, 2)].flat()).toEqual([0, 70, 100, 400]);
  expect([busy[2] > idle[2], busy[3] > idle[3]]).toEqual([true, true]);
});

test('the key guards all but health and metrics', async () => {
  const server = await simulate({ api_key: 'k' });
  const status = async (key: string) =>
    (await server.post('/v1/completions', { prompt: 'a' }, { headers: { authorization: `Bearer ${key}` } })).status;
  expect([await status('k'), await status('j'), (await server.get('/health')).status]).toEqual([200, 401, 200]);
});

test('nodes share nothing, and a taken port is an error', async () => {
  const { nodes } = await simulate({}, { nodes: 2 });
  expect([await hits(nodes[0]), await hits(nodes[1]), await hits(nodes[0])]).toEqual([0, 0, 32]);
  await expect(simulate({}, { port: Number(new URL(nodes[0].url).port) })).rejects.toThrow('EADDRINUSE');
});

test('a reply takes at least as long as the model says', async () => {
  const server = await simulate({ ttft: '30ms', itl: '2ms' });
  const start = performance.now();
  const frames = await server.events('/generate', { text: 'a', sampling_params: { max_new_tokens: 11 } });
  expect(performance.now() - start).toBeGreaterThanOrEqual(50);
  expect(frames[10].meta_info.e2e_latency).toBeCloseTo(0.05, 6);
});

test('the child process outlives signals and ends with its channel', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'simulator-'));
  const outfile = join(folder, 'simulator.mjs');
  await build({ entryPoints: ['src/simulator/process.ts'], outfile, bundle: true, format: 'esm', platform: 'node' });
  const child = fork(outfile, { execArgv: [] });
  onTestFinished(() => {
    child.kill('SIGKILL');
    rmSync(folder, { recursive: true });
  });
  child.send({ settings: {}, nodes: 1, backends: 2 });
  const [{ urls, backends }] = await once(child, 'message');
  child.kill('SIGINT');
  child.kill('SIGTERM');
  expect((await client(urls[0]).json('/workers')).workers).toEqual(backends.map((url) => ({ url })));
  child.disconnect();
  expect(await once(child, 'exit')).toEqual([0, null]);
});
