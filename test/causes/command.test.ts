// A cause, from the plan to every report. The effects are large, so that a busy machine cannot outweigh them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasLlamaServer, startLlamaServer } from '../support/llama-server';
import { runner, runPlan } from '../support/runner';

const simulated = (settings) => ({
  protocol: 'openai-chat',
  metrics: { interval: '100ms' },
  simulate: { ttft: '10ms', itl: '25ms', decode_slowdown: 0, ...settings },
});
const WORKLOADS = { chat: { input: 300, output: 20, ignore_eos: true } };
const read = ({ directory }, name) => readFileSync(join(directory, name), 'utf8');
const unwrapped = (text) => text.replace(/\s+/g, ' ');

test('a failed gate says in every report what got slower, why, what differs and what to try', async () => {
  const run = await runPlan({
    noise: '2%',
    baseline: { server: 'old' },
    servers: { old: simulated({ kv_tokens: 16_000 }), new: simulated({ kv_tokens: 800 }) },
    workloads: WORKLOADS,
    phases: [{ run: 'chat', sweep: { server: ['old', 'new'] }, concurrency: 8, requests: 24 }],
    assertions: ['ttft.p50 <= baseline + 10%', 'engine.waiting <= 2', 'engine.queue_time <= baseline + 100%'],
  });
  expect(run.code, run.stderr).toBe(1);
  expect(
    run.summary.assertions.filter(({ verdict }) => verdict === 'fail').map(({ check, cause }) => [check, cause?.kind]),
  ).toEqual([
    ['ttft.p50 <= baseline + 10%', 'kv_cache'],
    ['engine.waiting <= 2', undefined],
    ['engine.queue_time <= baseline + 100%', undefined],
  ]);
  for (const text of [run.stdout, read(run, 'summary.md'), read(run, 'junit.xml'), read(run, 'report.html')].map(
    unwrapped,
  )) {
    expect(text).toContain('waiting for room in the KV cache');
    expect(text).toContain('The KV cache holds 800 tokens, against 16,000.');
    expect(text).toContain('num_gpu_blocks');
    expect(text).toContain('--gpu-memory-utilization');
  }
  expect(unwrapped(run.stdout)).toMatch(/Mean time old new change .*Queue [\d.]+ms [\d.]+m?s \+/);
  const [head, , row] = read(run, 'summary.csv')
    .split('\n')
    .map((line) => line.split(','));
  expect(row[head.indexOf('engine_running')]).toBe('2');
  const before = read(run, 'summary.json');
  await runner(['report', run.directory]);
  expect(read(run, 'summary.json')).toBe(before);
});

test('compare gives the cause of a point that got worse, and none where nothing did', async () => {
  const phases = [{ run: 'chat', concurrency: 4, requests: 12 }];
  const [old, slower] = [
    await runPlan({ servers: { main: simulated({}) }, workloads: WORKLOADS, phases }),
    await runPlan({ servers: { main: simulated({ itl: '75ms' }) }, workloads: WORKLOADS, phases }),
  ];
  const { stdout } = await runner(['compare', old.directory, slower.directory]);
  expect(unwrapped(stdout)).toMatch(/engine\.decode_time .*Cause: decoding\. This is for \w+\.p50\. At equal load/);
  expect((await runner(['compare', old.directory, old.directory])).stdout).not.toContain('Cause');
});

const search = (settings, args?) =>
  runPlan(
    {
      noise: '2%',
      servers: { main: simulated(settings) },
      workloads: WORKLOADS,
      phases: [
        { run: 'chat', requests: 16, search: { concurrency: { min: 2, max: 8 }, holds: ['ttft.mean < 500ms'] } },
      ],
      assertions: ['capacity >= 8', 'capacity >= baseline - 10%'],
    },
    { args },
  );

test("a search names what limits it, and what changed since its baseline's", async () => {
  const old = await search({}, ['--no-baseline']);
  expect([old.code, old.summary?.searches[0].cause], old.stderr).toEqual([0, undefined]);
  const run = await search({ max_batch: 3, itl: '40ms' }, ['--baseline', old.directory]);
  const [{ cause, loads, bracket }] = run.summary.searches;
  expect(cause.kind).toBe('batch_limit');
  expect(loads.filter((load) => load.cause).map(({ load }) => load)).toEqual([bracket[1]]);
  expect(run.summary.assertions.map((result) => result.cause.kind)).toEqual(['batch_limit', 'batch_limit']);
  expect(run.summary.assertions[1].cause.evidence[0]).toMatch(
    /^The baseline held at \d concurrent requests, and this run failed/,
  );
  expect(unwrapped(run.stdout)).toMatch(/Cause: waiting for a place in the batch\. .*--max-num-seqs.*, as above\./);
});

test("an engine's gauge needs metrics, and cannot be selected by turn", async () => {
  const plan = (server, assertion) => ({
    servers: { main: server },
    workloads: WORKLOADS,
    phases: [{ run: 'chat', requests: 1 }],
    assertions: [assertion],
  });
  const bare = { protocol: 'openai-chat', simulate: true };
  const runs = await Promise.all([
    runPlan(plan(bare, 'engine.waiting <= 2')),
    runPlan(plan(simulated({}), { check: 'engine.waiting <= 2', where: { turn: 0 } })),
    runPlan(plan(bare, 'engine.queue < 1s')),
    runPlan(plan(bare, 'engine.queue_time < 1s')),
  ]);
  expect(runs.map(({ code }) => code)).toEqual([2, 2, 2, 1]);
  expect(runs[0].stderr).toContain('"engine.waiting" needs "metrics" on the server');
  expect(runs[2].stderr).toContain('engine.queue_time');
  expect(runs[3].summary.assertions[0].verdict).toBe('no_data');
});

describe.skipIf(!hasLlamaServer)('on llama-server', () => {
  test('fewer slots are a batch limit', async () => {
    const servers = await Promise.all(
      [8, 1].map((slots) => startLlamaServer(['--parallel', `${slots}`, '--ctx-size', '8192'])),
    );
    try {
      const [old, later] = servers.map(({ url }) => ({ protocol: 'openai-chat', url, metrics: true }));
      const run = await runPlan({
        noise: '2%',
        baseline: { server: 'old' },
        servers: { old, new: later },
        workloads: { chat: { input: 16, output: 300, ignore_eos: true } },
        phases: [{ run: 'chat', sweep: { server: ['old', 'new'] }, concurrency: 8, requests: 24 }],
        assertions: ['ttft.p50 <= baseline + 10%'],
      });
      const { cause } = run.summary.assertions.find(({ baseline }) => baseline);
      expect(cause).toMatchObject({ kind: 'batch_limit', advice: expect.stringContaining('--parallel') });
      expect(cause.settings).toContainEqual({ key: 'total_slots', old: 8, current: 1 });
    } finally {
      await Promise.all(servers.map(({ stop }) => stop()));
    }
  });
});
