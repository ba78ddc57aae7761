// The command against a real llama-server, whose own counters say what was really sent.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { freePort, hasLlamaServer, startLlamaServer } from '../support/llama-server';
import { readResults, runner, runPlan, scratch, warningCodes } from '../support/runner';
import { column, expectPass, runScenario, sum } from './support';

const ONE_THREAD = { args: ['--workers', '1'] };

async function serverWith(flags) {
  const server = await startLlamaServer(flags);
  onTestFinished(server.stop);
  return server;
}

async function counters({ url }) {
  const text = await (await fetch(`${url}/metrics`)).text();
  const read = (name) => Number(text.match(new RegExp(`^llamacpp:${name} (.+)$`, 'm'))[1]);
  return { uncached: read('prompt_tokens_total'), output: read('tokens_predicted_total') };
}

describe.skipIf(!hasLlamaServer)('llama-server', () => {
  let llama: Awaited<ReturnType<typeof startLlamaServer>>;
  beforeAll(async () => {
    llama = await startLlamaServer(['--cache-ram', '0']);
  });
  afterAll(() => llama?.stop());

  test('chat and completions, streamed and not, have the token totals that the server counted', async () => {
    const server = (protocol, stream) => ({ protocol, stream, url: llama.url, preflight: false, metrics: true });
    const servers = {
      chat: server('openai-chat', true),
      completions: server('openai-completions', true),
      'whole-chat': server('openai-chat', false),
      'whole-completions': server('openai-completions', false),
    };
    const before = await counters(llama);
    const run = await runPlan(
      {
        servers,
        workloads: { w: { input: { min: 20, max: 80 }, output: { min: 4, max: 24 }, ignore_eos: true } },
        phases: [{ run: 'w', requests: 12, concurrency: 3, sweep: { server: Object.keys(servers) } }],
      },
      ONE_THREAD,
    );
    const after = await counters(llama);

    expectPass(run);
    expect(run.summary).toMatchObject({ simulated: false });
    expect(run.summary.setting.servers[0]).toMatchObject({ engine: 'llama.cpp', model: 'tiny' });
    const { points } = run.summary;
    expect(points.map(({ counts, metrics }) => [counts.ok, metrics.e2e.n, metrics.ttft.n])).toEqual([
      [12, 12, 12],
      [12, 12, 12],
      [12, 12, 0],
      [12, 12, 0],
    ]);
    const ours = points.map(({ metrics }) => ({
      uncached: metrics.input_tokens.sum - metrics.cached_tokens.sum,
      output: metrics.output_tokens.sum,
    }));
    expect(sum(column(ours, 'uncached'))).toBe(after.uncached - before.uncached);
    expect(sum(column(ours, 'output'))).toBe(after.output - before.output);
    expect(points.map((point) => point.server['llamacpp:tokens_predicted_total'].increase)).toEqual(
      column(ours, 'output'),
    );
  });

  test('prompts of 1, 100 and 4,080 tokens, as text and as ids, are counted as exactly that', async () => {
    const run = await runPlan(
      {
        vars: { send: 'text', input: 1 },
        tokenizer: llama.tokenizerPath,
        servers: { main: { protocol: 'openai-completions', url: llama.url } },
        workloads: { w: { send: '${send}', input: '${input}', output: 1 } },
        phases: [{ run: 'w', requests: 1, sweep: { send: ['text', 'ids'], input: [1, 100, 4080] } }],
      },
      ONE_THREAD,
    );
    expectPass(run);
    expect(column(run.records, 'input_tokens')).toEqual([1, 100, 4080, 1, 100, 4080]);
    expect(column(run.records, 'token_source')).toEqual(Array(6).fill('server'));
  });

  test('a primed prefix and earlier turns are cached, and a flush forgets them', async () => {
    const url = llama.url;
    const shared = { run: 'shared', server: 'completions', requests: 1 };
    const prime = { prime: 'shared', server: 'completions' };
    const flush = { flush: 'completions' };
    const run = await runPlan(
      {
        tokenizer: llama.tokenizerPath,
        servers: { completions: { protocol: 'openai-completions', url }, chat: { protocol: 'openai-chat', url } },
        workloads: {
          shared: { prefix: 300, input: 20, output: 2 },
          talk: { turns: 3, input: 40, output: 10, ignore_eos: true },
        },
        phases: [
          { ...shared, name: 'primed', before: [flush, prime] },
          { ...shared, name: 'flushed', before: [prime, flush] },
          { run: 'talk', name: 'completions', server: 'completions', sessions: 1 },
          { run: 'talk', name: 'chat', server: 'chat', sessions: 1 },
        ],
      },
      ONE_THREAD,
    );
    expectPass(run);
    const of = (phase, key) =>
      column(
        run.records.filter((record) => record.phase === phase),
        key,
      );
    expect([of('primed', 'input_tokens'), of('primed', 'cached_tokens')]).toEqual([[320], [300]]);
    expect([of('flushed', 'input_tokens'), of('flushed', 'cached_tokens')]).toEqual([[320], [0]]);
    // Nothing that the server tells shows that its cache in host memory is off.
    expect([run.summary, ...run.summary.points].flatMap(warningCodes)).toContain('not_cold');
    expect(of('completions', 'input_tokens')).toEqual([40, 90, 140]);
    for (const phase of ['completions', 'chat']) {
      const [input, cached] = [of(phase, 'input_tokens'), of(phase, 'cached_tokens')];
      for (const turn of [1, 2]) {
        expect(input[turn]).toBeGreaterThanOrEqual(input[turn - 1] + 50);
        expect(cached[turn]).toBeGreaterThanOrEqual(input[turn - 1]);
      }
    }
  });

  test('embeds and reranks in batches', async () => {
    const [embedder, reranker] = await Promise.all([
      serverWith(['--embeddings', '--pooling', 'mean']),
      serverWith(['--reranking']),
    ]);
    const vars = { embeddings_url: embedder.url, rerank_url: reranker.url, batch: [1, 4], passage: 30, requests: 3 };
    const run = await runScenario('retrieval', vars, ONE_THREAD.args);
    expectPass(run);
    expect(column(run.records, 'token_source')).toEqual(Array(12).fill('server'));
    const [one, four, onePair, fourPairs] = run.summary.points.map(({ metrics }) => metrics.input_tokens.sum);
    // Its /metrics leave embeddings out. Each built-in word is one token of this model.
    expect([one, four]).toEqual([3 * 30, 3 * 4 * 30]);
    // A pair is the query's 16 tokens, a passage, and the model's own separators.
    expect(onePair).toBeGreaterThanOrEqual(3 * (16 + 30));
    expect(fourPairs).toBe(4 * onePair);
  });

  test('runner init writes a plan that passes as it is', async () => {
    const cwd = scratch();
    expect(await runner(['init', llama.url], { cwd })).toMatchObject({ code: 0 });
    expect(readFileSync(join(cwd, 'plan.yaml'), 'utf8')).toMatch(/model: "tiny"/);
    const args = ['plan.yaml', '--out', 'out', '--set', 'input=16', '--set', 'output=4', ...ONE_THREAD.args];
    const run = { ...(await runner(args, { cwd })), ...readResults(join(cwd, 'out')) };
    expectPass(run);
    expect(run.records.length).toBeGreaterThan(0);
    expect(new Set(column(run.records, 'output_tokens'))).toEqual(new Set([4]));
  });

  test('a plan launches it for each slot count, and leaves none running', async () => {
    const port = await freePort();
    const vars = { gguf: llama.modelPath, port, threads: 1, slots: [1, 4], clients: [1, 4], requests_per_client: 2 };
    const run = await runScenario('llama-slots', vars, ONE_THREAD.args);
    expectPass(run);
    expect(run.summary.points.map(({ params, counts }) => [params.slots, params.concurrency, counts.ok])).toEqual([
      [1, 1, 2],
      [1, 4, 8],
      [4, 1, 2],
      [4, 4, 8],
    ]);
    const log = readFileSync(join(run.directory, 'server-llama.log'), 'utf8');
    expect(log.match(/n_slots = \d+/g)).toEqual(['n_slots = 1', 'n_slots = 4']);
    const queued = run.summary.points.map((point) => warningCodes(point).includes('queued_in_server'));
    expect(queued).toEqual([false, true, false, false]);
    await expect(fetch(`http://127.0.0.1:${port}/health`)).rejects.toThrow();
  });
});
