// TensorRT-LLM, Dynamo and TGI, as mocks that follow their source.
import { describe, expect, test } from 'vitest';
import { DONE, delta, event, mock, sendJson, sendStream, usage } from '../support/mock';
import { runPlan } from '../support/runner';
import { listing, newFleet, paths, serverAt } from './support';

const load = { run: 'w', requests: 4, concurrency: 1 };

function run(server, { phases = [load], workload = {}, args = [], assertions = [] } = {}) {
  const servers = { main: { protocol: 'openai-chat', ...server } };
  const workloads = { w: { input: 100, output: 4, ...workload } };
  return runPlan({ servers, workloads, phases, assertions }, { args: ['--workers', '1', ...args] });
}

const figures = ({ point }) =>
  Object.fromEntries(
    Object.entries<{ value: number | null }>(point.engine ?? {}).flatMap(([name, { value }]) =>
      value === null ? [] : [[name, value]],
    ),
  );
const ignored = ({ point }) =>
  point.warnings.filter(({ code }) => code === 'ignored_setting').map(({ message }) => message);

/** A Prometheus route. Each request so far has added its value to each of `histograms`. */
function series(
  served: () => number,
  histograms: Record<string, number>,
  rest: (count: number) => string[] = () => [],
) {
  return (_call, response) => {
    const count = served();
    const sums = Object.entries(histograms).map(
      ([name, each]) => `${name}_sum ${each * count}\n${name}_count ${count}`,
    );
    response.end(`${[...sums, ...rest(count)].join('\n')}\n`);
  };
}

/** Two tokens to a frame, which only the running count shows. */
function countedStream({ body }, response) {
  const limit = body.max_tokens;
  const frame = (completion_tokens, fields, finish_reason = null) =>
    event({
      choices: [{ index: 0, delta: fields, finish_reason }],
      usage: body.stream_options.continuous_usage_stats ? { prompt_tokens: 100, completion_tokens } : undefined,
    });
  let text = frame(0, { role: 'assistant' });
  for (let sent = 2; sent < limit; sent += 2) text += frame(sent, { content: ' a b' });
  sendStream(response, text + frame(limit, { content: ' a b' }, 'length') + usage(100, limit) + DONE);
}

describe('TensorRT-LLM', () => {
  async function trtllm(resets = false) {
    const times = {
      time_to_first_token: 0.0003,
      request_queue_time: 0.0001,
      request_prefill_time: 0.0002,
      request_decode_time: 0.5,
    };
    const server = await mock(
      (call, response) =>
        call.path === '/reset_prefix_cache'
          ? sendJson(response, resets ? 200 : 404, {})
          : countedStream(call, response),
      {
        ...listing('tensorrt_llm'),
        '/version': { version: '1.3.0' },
        '/metrics': [{ numActiveRequests: 1 }],
        '/prometheus/metrics': series(
          () => server.posts.length,
          Object.fromEntries(Object.entries(times).map(([name, seconds]) => [`trtllm_${name}_seconds`, seconds])),
          (count) => [
            `trtllm_kv_cache_reused_blocks_total ${count}`,
            `trtllm_kv_cache_missed_blocks_total ${3 * count}`,
            'trtllm_num_requests_running{pid="7"} 1',
            'trtllm_model_config_info{model="/home/a/model",dtype="auto",max_model_len="4096",pid="7"} 1.0',
            'trtllm_kv_cache_config_info{enable_block_reuse="True",pid="7"} 1.0',
          ],
        ),
      },
    );
    return server;
  }

  test('is identified and scraped on its own route, and its JSON statistics are left alone', async () => {
    const server = await trtllm();
    const result = await run({ url: server.url, metrics: true }, { workload: { ignore_eos: true } });
    expect(result.code, result.stderr).toBe(0);
    expect(result.summary.setting.servers[0]).toMatchObject({
      engine: 'tensorrt-llm',
      version: '1.3.0',
      context_limit: 4096,
    });
    expect(result.summary.setting.servers[0].settings).toEqual({
      dtype: 'auto',
      max_model_len: 4096,
      enable_block_reuse: true,
    });
    expect(result.records.map(({ frame_tokens }) => frame_tokens)).toEqual(Array(4).fill([2, 2]));
    expect(figures(result)).toMatchObject({
      queue_time: 0.1,
      prefill_time: 0.2,
      decode_time: 500,
      cache_hit_rate: 0.25,
    });
    expect(server.gets.map(({ path }) => path)).not.toContain('/metrics');
  });

  test('is flushed where the build can be, and otherwise says what to do', async () => {
    const [able, unable] = [await trtllm(true), await trtllm()];
    const phases = [{ flush: 'main' }, load];
    expect((await run({ url: able.url }, { phases })).code).toBe(0);
    expect(paths(able)).toContain('/reset_prefix_cache');
    expect(await run({ url: unable.url }, { phases })).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('restart the server'),
    });
  });

  test('ignores an adapter that is named as the model', async () => {
    expect(ignored(await run({ url: (await trtllm()).url }, { workload: { lora: 'a' } }))).toEqual([
      expect.stringContaining('lora_request'),
    ]);
  });
});

describe('Dynamo', () => {
  async function dynamo() {
    const served = () => front.posts.length;
    const own = {
      time_to_first_token_seconds: 0.0001,
      request_duration_seconds: 0.3001,
      input_sequence_tokens: 100,
      cached_tokens: 40,
    };
    const front = await mock(countedStream, {
      ...listing('nvidia'),
      '/metrics': series(
        served,
        Object.fromEntries(Object.entries(own).map(([name, each]) => [`dynamo_frontend_${name}`, each])),
        () => ['dynamo_frontend_model_context_length{model="m"} 2048', 'dynamo_frontend_queued_requests{model="m"} 5'],
      ),
    });
    const times = { 'vllm:request_queue_time_seconds': 0.00002, 'vllm:request_decode_time_seconds': 0.25 };
    const worker = await mock(undefined, { '/metrics': series(served, times, () => ['vllm:num_requests_running 0']) });
    return { front, worker };
  }

  test("gives its front end's view, and its workers' own once they are scraped", async () => {
    const { front, worker } = await dynamo();
    const alone = await run({ url: front.url, metrics: true });
    expect(alone.summary.setting.servers[0], alone.stderr).toMatchObject({ engine: 'dynamo', context_limit: 2048 });
    expect(figures(alone)).toEqual({ decode_time: 300, cache_hit_rate: 0.4, outside_time: expect.any(Number) });
    const both = await run({ url: front.url, metrics: [front.url, worker.url] });
    expect(figures(both)).toMatchObject({ queue_time: 0.02, decode_time: 250 });
  });

  test('cannot be flushed', async () => {
    const { front } = await dynamo();
    const { code, stderr } = await run({ url: front.url }, { phases: [{ flush: 'main' }, load] });
    expect([code, stderr]).toEqual([3, expect.stringMatching(/"main" cannot be flushed.\n.*no route/)]);
    const named = await run({ url: front.url, engine: 'dynamo' }, { phases: [load, { flush: 'main' }] });
    expect([named.code, named.stderr]).toEqual([
      2,
      expect.stringMatching(/plan.yaml:\d+: this server cannot be flushed/),
    ]);
  });
});

describe('TGI', () => {
  const info = {
    model_id: 'a/b',
    router: 'text-generation-router',
    version: '3.3.6',
    max_input_tokens: 200,
    max_total_tokens: 400,
  };

  async function tgi(routes = listing('a/b', ['a/b'])) {
    const reply = ({ path, body }, response) => {
      const count = Math.min(3, body.max_tokens);
      const text = (finish_reason, more?) =>
        event({ id: '', choices: [{ index: 0, text: ' a', finish_reason }], ...more });
      const last = text('eos_token', { usage: { prompt_tokens: 100, completion_tokens: count } });
      const chat = (reason?) => delta({ role: 'assistant', content: ' a' }, reason);
      const frames = path.includes('chat')
        ? chat().repeat(count - 1) + chat('stop') + usage(100, count)
        : text('').repeat(count - 1) + last;
      sendStream(response, frames + DONE);
    };
    const times = { tgi_request_queue_duration: 0.0002, tgi_request_inference_duration: 1 };
    const server = await mock(reply, {
      ...routes,
      '/info': info,
      '/metrics': series(() => server.posts.length, times),
    });
    return server;
  }

  test.each(['openai-chat', 'openai-completions'])('serves %s, and tells only its queue time', async (protocol) => {
    const result = await run({ protocol, url: (await tgi()).url, metrics: true });
    expect(result.summary.setting.servers[0], result.stderr).toMatchObject({
      engine: 'tgi',
      version: '3.3.6',
      context_limit: 400,
    });
    expect(result.records.map(({ status, output_tokens }) => [status, output_tokens])).toEqual(
      Array(4).fill(['ok', 3]),
    );
    expect(figures(result)).toEqual({ queue_time: 0.2 });
  });

  test('names its model without a list, and has a limit of its own for prompts', async () => {
    const { url } = await tgi({} as never);
    expect((await run({ url })).summary.setting.servers[0]).toMatchObject({ engine: 'tgi', model: 'a/b' });
    expect(await run({ url }, { workload: { input: 201 } })).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('takes prompts of up to 200'),
    });
  });

  test('cannot force a length, which is refused if the plan names it and warned of otherwise', async () => {
    const { url } = await tgi();
    const workload = { ignore_eos: true, output: 3 };
    expect(await run({ url, engine: 'tgi' }, { workload })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('cannot force'),
    });
    expect(ignored(await run({ url }, { workload }))).toEqual([expect.stringContaining('ignores "ignore_eos"')]);
  });
});

test.each([
  [
    "a hosted model of NVIDIA's",
    { ...listing('nvidia'), '/metrics': (_call, response) => response.end('requests_total 1\n') },
  ],
  ['Text Embeddings Inference', { '/info': { model_id: 'a/b', version: '1.8.0', max_concurrent_requests: 512 } }],
  [
    'a gateway in front of several servers',
    { ...listing('team', ['a', 'b']), '/info': { router: 'text-generation-router' } },
  ],
])('%s is taken for none of them', async (_name, routes) => {
  const info = await newFleet().up(serverAt(await mock(undefined, routes)));
  await info.identify();
  expect(info.engine).toBeUndefined();
});

test.each(['tensorrt-llm', 'dynamo', 'tgi'])(
  "--simulate puts the simulator's default in the place of %s",
  async (engine) => {
    const { url, gets, posts } = await mock();
    const result = await run(
      { url, engine, metrics: [`${url}/prometheus/metrics`] },
      { phases: [{ flush: 'main' }, load], args: ['--simulate'], assertions: ['engine.decode_time > 0ms'] },
    );
    expect(result.code, result.stdout + result.stderr).toBe(0);
    expect(result.summary.setting.servers[0]).toMatchObject({ engine: 'vllm', simulated: true });
    expect([...gets, ...posts]).toEqual([]);
  },
);
