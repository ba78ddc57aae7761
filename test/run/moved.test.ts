// A run directory, a plan or a data file that is moved while a run still needs it.
import { cpSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { holderOf, takeLock } from '../../src/store/lock';
import { sendStream } from '../support/mock';
import { readResults, runner, scratch, start, startPlan, until } from '../support/runner';
import { expectTidy, holdingServer, planFor, read, resume } from './support';

/** A run of three trials of one request each, which waits in its second. */
async function waitingRun(rest?, options?) {
  const server = await holdingServer((before) => before === 1);
  const run = startPlan(planFor(server.entry, [{ run: 'w', requests: 1, repeat: 3 }], rest), options);
  await until(() => server.held.length > 0);
  return { ...run, server, goOn: () => sendStream(server.held[0]) };
}

test('a run whose directory is renamed says so, and can be resumed there', async () => {
  const { folder, directory, ended, goOn } = await waitingRun();
  const moved = join(folder, 'moved');
  renameSync(directory, moved);
  goOn();
  expect(await ended).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(
      /^The run's directory, out, was moved or deleted.*\n.*`runner resume` and its new path\.\n$/,
    ),
  });
  expect(await runner(['resume', 'moved'], { cwd: folder })).toMatchObject({ code: 0 });
  expect(readResults(moved).records.map(({ trial }) => trial)).toEqual([0, 1, 2]);
  expectTidy(moved);
});

test('it leaves alone another run that has taken the name', async () => {
  const { folder, directory, ended, goOn, server } = await waitingRun();
  renameSync(directory, join(folder, 'moved'));
  const second = await holdingServer(() => true);
  const plan = read(folder, 'plan.yaml').replace(server.url, second.url);
  start([join(scratch({ 'plan.yaml': plan }), 'plan.yaml'), '--out', 'out'], { cwd: folder });
  await until(() => second.held.length > 0);
  const contents = () => readdirSync(directory).map((name) => [name, read(directory, name)]);
  const before = contents();
  goOn();
  expect(await ended).toMatchObject({ code: 3, stderr: expect.stringContaining('was moved or deleted') });
  expect(contents()).toEqual(before);
});

test.for([
  ['out', "The run's directory, out, was moved or deleted"],
  ['out/requests.jsonl', 'out/requests.jsonl was moved, replaced or deleted'],
])('deleting %s ends the run with exit 3', async ([path, message]) => {
  const { folder, ended, goOn, server } = await waitingRun();
  rmSync(join(folder, path), { recursive: true });
  goOn();
  expect(await ended).toMatchObject({ code: 3, stderr: expect.stringContaining(message) });
  expect(server.chats).toHaveLength(2);
});

test('a lock that has moved is released, though its process lives on', () => {
  const [before, after] = ['before', 'after'].map((name) => join(scratch(), name));
  mkdirSync(before);
  const release = takeLock(before);
  renameSync(before, after);
  expect(holderOf(after)).toContain(`process ${process.pid}`);
  release();
  expect(holderOf(after)).toBeUndefined();
});

test('a resume names the plan and the files that have moved, and its advice works', async () => {
  const files = { 'rows.jsonl': '{"prompt":"one"}\n' };
  const run = await waitingRun({ workloads: { w: { file: 'rows.jsonl' } } }, { files });
  run.child.kill('SIGTERM');
  await run.ended;
  const at = (name) => join(run.folder, name);
  rmSync(at('plan.yaml'));
  renameSync(at('rows.jsonl'), at('elsewhere.jsonl'));

  const { code, stderr } = await resume(run);
  expect([code, ...stderr.trim().split('\n')]).toEqual([
    2,
    expect.stringMatching(
      /plan\.yaml: the run began with this plan, and it is no longer there.*out\/plan\.yaml is a copy/,
    ),
    expect.stringMatching(/rows\.jsonl: the run began with this file, and it is no longer there.*symbolic link/),
  ]);
  cpSync(at('out/plan.yaml'), at('plan.yaml'));
  symlinkSync(at('elsewhere.jsonl'), at('rows.jsonl'));
  const resumed = await resume(run);
  expect([resumed.code, resumed.records.length]).toEqual([0, 3]);
});
