import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectCutShort, planFor, read } from '../run/support';
import { mock } from '../support/mock';
import { readLines, runPlan, scratch, startPlan, until } from '../support/runner';
import { freePort, isRunning, newFleet, serverAt } from './support';

const SCRIPT = join(import.meta.dirname, 'launched-server.js');
const pidsIn = (folder) => readLines(join(folder, 'pids'));
const allEnded = (folder) => until(() => !pidsIn(folder).some(isRunning));

async function entryFor(mode, launch = {}) {
  const port = await freePort();
  const command = [process.execPath, SCRIPT, String(port), mode];
  return { protocol: 'openai-chat', url: `http://127.0.0.1:${port}`, launch: { command, ...launch } };
}

/** As a checked plan holds it. */
async function serverFor(directory, mode, fields = {}) {
  const entry = await entryFor(mode);
  const launch = { ...entry.launch, env: {}, directory, timeoutMs: 60_000, exclusive: false, ...fields };
  return serverAt(entry, { name: mode, launch });
}

test('a swept variable restarts the server, whose log is kept without secrets', async () => {
  const entry = await entryFor(`\${mode}`, { env: { HF_TOKEN: 'hf-hidden-1234' } });
  const phase = { run: 'w', requests: 1, sweep: { mode: ['one', 'two'], concurrency: [1, 2] } };
  const run = await runPlan(planFor(entry, [phase], { vars: { mode: '' }, save: ['replies'] }));
  expect([run.code, run.records.map(({ reply }) => reply)]).toEqual([0, ['one', 'one', 'two', 'two']]);
  expect(run.summary.points.map(({ model }) => model)).toEqual(['one', 'one', 'two', 'two']);
  expect(read(run.directory, 'server-main.log').match(/^starting.*/gm)).toEqual([
    'starting as one with ***',
    'starting as two with ***',
  ]);
  expect(run.manifest.servers.map(({ model }) => model)).toEqual(['one', 'two']);
  await allEnded(run.folder);
});

test('a server that dies under load stops its trial, and the error has the end of its log', async () => {
  const run = await runPlan(planFor({ ...(await entryFor('fragile')), preflight: false }, [{ run: 'w', requests: 2 }]));
  expectCutShort(run, 3);
  expect(run.manifest.error).toMatch(/ended with exit code 7\. The end of its log:\n.*starting.*\n {2}out of memory$/);
  expect(run.point.trials[0].complete).toBe(false);
  await allEnded(run.folder);
});

test('a server that dies in preflight is reported by its log too', async () => {
  const run = await runPlan(planFor(await entryFor('fragile'), [{ run: 'w', requests: 2 }]));
  expect([run.code, run.manifest.error]).toEqual([3, expect.stringMatching(/exit code 7.*out of memory/s)]);
});

test.each([
  ['SIGINT', 'stuck'],
  ['SIGKILL', 'deaf'],
])('%s leaves no process of a %s server', async (signal, mode) => {
  const run = startPlan(planFor(await entryFor(mode), [{ run: 'w', requests: 1 }, { wait: '1h' }]));
  await until(() => (mode === 'stuck' ? pidsIn(run.folder).length === 2 : run.output.stdout.includes('waiting')));
  expect(pidsIn(run.folder).map(isRunning)).toEqual([true, true]);
  run.child.kill(signal);
  const ended = await run.ended;
  if (signal === 'SIGINT') expectCutShort(ended, 130);
  await allEnded(run.folder);
});

test('an exclusive server stops the others, each time that it is used', async () => {
  const [folder, fleet] = [scratch(), newFleet()];
  const [shared, alone] = [await serverFor(folder, 'shared'), await serverFor(folder, 'alone', { exclusive: true })];
  const leaders = () =>
    pidsIn(folder)
      .filter((_pid, index) => index % 2 === 0)
      .map(isRunning);
  await fleet.up(alone);
  const displaced = await fleet.up(shared);
  expect(leaders()).toEqual([true, true]);
  await fleet.up(alone);
  expect(leaders()).toEqual([true, false]);
  expect(() => fleet.checkStillUp(displaced)).toThrow('leave "exclusive" out');
});

test('a launch that fails says why, and leaves nothing running', async () => {
  const [folder, fleet] = [scratch(), newFleet()];
  const up = async (mode, fields?) => fleet.up(await serverFor(folder, mode, fields));
  await expect(up('broken')).rejects.toThrow(/exit code 7.*out of memory/s);
  await expect(up('stuck', { timeoutMs: 300 })).rejects.toThrow(/was not ready at .* within 300ms/);
  await expect(up('one', { command: ['./no-such-program'] })).rejects.toThrow(/ENOENT\.\nCheck that/);
  const launched = pidsIn(folder);
  const taken = { ...(await serverFor(folder, 'one')), urls: [{ url: (await mock()).url }] };
  await expect(fleet.up(taken)).rejects.toThrow('something already answers');
  expect(pidsIn(folder)).toEqual(launched);
  await allEnded(folder);
});

test.each(['empty', 'refusing'])('a server whose list of models is %s while it loads is waited for', async (mode) => {
  const run = await runPlan(planFor(await entryFor(mode), [{ run: 'w', requests: 1 }]));
  expect([run.code, run.point?.model], run.stderr).toEqual([0, mode]);
});

test('an engine that dies behind its front end stops the trial, and the error has the end of the log', async () => {
  const run = await runPlan(
    planFor(await entryFor('hollow'), [{ run: 'w', requests: 1, sweep: { concurrency: [1, 2] } }]),
  );
  expectCutShort(run, 3);
  expect(run.manifest.error).toMatch(/health: HTTP 500\.\nThe end of its log:\n.*\n {2}the engine core has died$/);
  expect(run.summary.points.flatMap(({ trials }) => trials.map(({ complete }) => complete))).toEqual([false]);
  await allEnded(run.folder);
});

test('a proxy that wants credentials is named, and not waited for', async () => {
  const refuse = (_call, response) => response.writeHead(407).end();
  const entry = await entryFor('one');
  const proxy = await mock(refuse, { [`${entry.url}/health`]: refuse });
  const run = await runPlan(planFor({ ...entry, proxy: proxy.url }, [{ run: 'w', requests: 1 }]));
  expect(run.manifest.error).toContain("HTTP 407.\nPut the proxy's credentials");
  await allEnded(run.folder);
});
