// The built package's API, called as a script would call it.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { planWith, textOf } from '../plan/support';
import { mock, sendJson } from '../support/mock';
import { ROOT, runPlan as runCommand, scratch } from '../support/runner';

const api = await import(pathToFileURL(join(ROOT, 'dist/api.js')).href);
const { loadPlan, readRun, runPlan } = api;

const talk = (...texts) => ({ conversations: texts.map((value, at) => ({ from: at % 2 ? 'gpt' : 'human', value })) });
const FILES = { 'chats.json': JSON.stringify([talk('one', 'a', 'two', 'b'), talk('three', 'c')]) };
const FROM_FILE = { workload: { input: undefined, file: 'chats.json' }, phase: { requests: undefined } };

/** A plan in a folder of its own, and a run directory beside it. */
function written(server, parts = {}) {
  const plan = { server: server.entry, max_lag: '30s', ...parts };
  const folder = scratch({ ...FILES, 'plan.yaml': textOf(plan) });
  return { plan: planWith(plan), folder, path: join(folder, 'plan.yaml'), out: join(folder, 'out') };
}

test('it exports three functions', () => {
  expect(Object.keys(api).sort()).toEqual(['loadPlan', 'readRun', 'runPlan']);
});

test('a ShareGPT file runs as it does through the command, however often the plan is run', async () => {
  const server = await mock();
  const { plan, path, out } = written(server, FROM_FILE);
  const loaded = loadPlan(path);
  const runs = [await runPlan(loaded, { out }), await runPlan(loaded, { out: `${out}-again` })];
  const command = await runCommand(plan, { files: FILES });

  const asked = server.posts.map(({ body }) => body.messages.at(-1).content);
  expect(asked).toEqual(Array(3).fill(['one', 'two', 'three']).flat());
  for (const { summary, manifest } of runs) {
    expect([summary.verdict, summary.points[0].counts.ok]).toEqual(['pass', 3]);
    // The outline holds the hash of the traffic, by which baselines are matched.
    expect(manifest.outline).toEqual(command.manifest.outline);
  }
});

test.for([1, 3])('"turns: %i" beside a file of conversations is refused by both', async (turns) => {
  const server = await mock();
  const { plan, path, out } = written(server, { ...FROM_FILE, workload: { ...FROM_FILE.workload, turns } });
  const refusal = 'holds conversations with their own turns';
  await expect(runPlan(loadPlan(path), { out })).rejects.toThrow(refusal);
  expect(await runCommand(plan, { files: FILES })).toMatchObject({ code: 2, stderr: expect.stringContaining(refusal) });
  expect(server.posts).toEqual([]);
});

test('one object can hold the options of both calls, and readRun gives back what the run gave', async () => {
  const server = await mock();
  const { path, out } = written(server, { vars: { n: 1 }, phase: { requests: '${n}' } });
  const events = [];
  const options = { set: ['n=4'], seed: 7, out, workers: 2, onEvent: (event) => events.push(event.type) };
  const run = await runPlan(loadPlan(path, options), options);
  expect([server.posts.length, events[0], run.directory]).toEqual([4, 'started', out]);
  expect(run.manifest).toMatchObject({ seed: 7, workers: 2, status: 'completed' });

  const { summary, records } = readRun(out);
  expect(summary).toEqual(run.summary);
  expect([...records(summary.points[0], 0)].map(({ output_tokens }) => output_tokens)).toEqual([3, 3, 3, 3]);
});

test('two runs at once each get a directory', async () => {
  const { path, folder } = written(await mock());
  process.chdir(folder);
  onTestFinished(() => process.chdir(ROOT));
  const plan = loadPlan(path);
  const runs = await Promise.all([runPlan(plan), runPlan(plan)]);
  expect(new Set(runs.map(({ directory }) => directory)).size).toBe(2);
  expect(runs.map(({ summary }) => summary.points[0].counts.ok)).toEqual([1, 1]);
});

test('a run that fails, or is interrupted, resolves with its verdict', async () => {
  const failing = written(await mock((_call, response) => sendJson(response, 500, {})));
  expect((await runPlan(loadPlan(failing.path), { out: failing.out })).summary.verdict).toBe('fail');

  const interrupt = new AbortController();
  const { path, out } = written(await mock(() => interrupt.abort()));
  expect((await runPlan(loadPlan(path), { out, signal: interrupt.signal })).summary.verdict).toBe('interrupted');
});

test('bad input is refused before anything is sent', async () => {
  const server = await mock();
  const { path, folder, out } = written(server);
  expect(() => loadPlan(written(server, { phase: { rat: 1 } }).path)).toThrow(/plan\.yaml:\d+: .*"rat"/);
  await expect(runPlan(loadPlan(path), { out: folder })).rejects.toThrow('must be new or empty');
  for (const workers of [0, 1.5, 257])
    await expect(runPlan(loadPlan(path), { out, workers })).rejects.toThrow('from 1 to 256');
  expect(() => readRun(folder)).toThrow("not a run's directory");
  expect(server.posts).toEqual([]);
});

test('"salt" fixes the generated text, which is otherwise new in every run', async () => {
  const server = await mock();
  const { path, out } = written(server);
  for (const [index, salt] of ['a', 'a', 'b', undefined].entries())
    await runPlan(loadPlan(path, { salt }), { out: `${out}-${index}` });
  const [first, ...others] = server.posts.map(({ body }) => body.messages[0].content);
  expect(others.map((text) => text === first)).toEqual([true, false, false]);
});

test('"only" runs one phase, and "simulate" sends it to the simulator', async () => {
  const server = await mock();
  const phases = ['first', 'second'].map((name) => ({ name, run: 'chat', requests: 1 }));
  const { path, out } = written(server, { phases, workload: { output: 2 } });
  const plan = loadPlan(path, { only: 'second', simulate: true });
  const { summary } = await runPlan(plan, { out });
  expect([plan.name, plan.path]).toEqual(['plan', path]);
  expect(summary).toMatchObject({ simulated: true, points: [{ phase: 'second', counts: { ok: 1 } }] });
  expect([...server.posts, ...server.gets]).toEqual([]);
});

test('"baseline: false" records a baseline, and a path judges against it', async () => {
  const checked = {
    baseline: 'missing.json',
    assertions: ['output_tokens.mean <= baseline + 10%'],
    phase: { repeat: 5 },
  };
  const { path, out } = written(await mock(), checked);
  await expect(runPlan(loadPlan(path), { out })).rejects.toThrow('no such baseline');
  const recorded = await runPlan(loadPlan(path, { baseline: false }), { out });
  const judged = await runPlan(loadPlan(path, { baseline: join(out, 'summary.json') }), { out: `${out}-next` });
  const compares = ({ summary }) => JSON.stringify(summary.assertions).includes('baseline + 10%');
  expect([recorded, judged].map(compares)).toEqual([false, true]);
  expect(judged.summary.verdict).toBe('pass');
});

test('a run gives what was scraped during a trial', async () => {
  const server = await mock(undefined, { '/gauges': (_call, response) => response.end('queue_depth 7\n') });
  const { path, out } = written(server, { server: { ...server.entry, metrics: [`${server.url}/gauges`] } });
  const { summary, scrapes } = await runPlan(loadPlan(path), { out });
  expect([...scrapes(summary.points[0], 0)][0].values).toEqual({ queue_depth: 7 });
});
