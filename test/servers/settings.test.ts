// The settings that are kept of each engine, to explain a change in speed.
import { expect, test } from 'vitest';
import { simulate } from '../simulator/support';
import { mock } from '../support/mock';
import { listing, newFleet, serverAt } from './support';

async function identified(server) {
  const info = await newFleet().up(serverAt(server));
  await info.identify();
  return info;
}

const vllmWith = (metrics) =>
  mock(undefined, { ...listing('vllm'), '/version': { version: '1' }, '/metrics': metrics });
const cacheInfo = (labels: string) => (_call, response) =>
  response.end(
    [0, 1].map((rank) => `vllm:cache_config_info{block_size="16",engine="${rank}",${labels}} 1.0\n`).join(''),
  );

test("vLLM's cache settings are kept by name, and only as numbers and short words", async () => {
  const labels = [
    'num_gpu_blocks="500",enable_prefix_caching="False",gpu_memory_utilization="0.9",sliding_window="None"',
    'cache_dtype="redis://user:word@host"',
    'other="x\\",kv_offloading_size=\\"1"',
  ];
  const info = await identified(await vllmWith(cacheInfo(labels.join())));
  expect(info.settings).toEqual({
    block_size: 16,
    num_gpu_blocks: 500,
    enable_prefix_caching: false,
    gpu_memory_utilization: 0.9,
    sliding_window: null,
  });
  expect(info.kvTokens).toBe(8000);
});

test.each([
  ['no count of blocks', cacheInfo('num_gpu_blocks="None"')],
  ['Mamba layers', cacheInfo('num_gpu_blocks="500",mamba_page_size_padded="1024"')],
  ['no /metrics', undefined],
  ['a /metrics that never answers', () => {}],
])('vLLM with %s is identified, and tells no size of its cache', async (_name, metrics) => {
  const info = await identified(await vllmWith(metrics));
  expect([info.engine, info.version, info.kvTokens, info.problem]).toEqual(['vllm', '1', undefined, undefined]);
});

test.each(['vllm', 'sglang'] as const)("%s's KV cache is that of all its ranks", async (engine) => {
  const info = await identified(await simulate({ engine, kv_tokens: 1600, dp_size: 2 }));
  expect(info.kvTokens).toBe(3200);
});
