import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readRun } from '../../src/results/open';
import { expectCutShort, expectTidy, planFor, resume } from '../run/support';
import { mock, sendStream } from '../support/mock';
import { readResults, runner, scratch, start, startPlan, until } from '../support/runner';

const PHASES = [
  { warmup: 'w', requests: 2 },
  { run: 'w', requests: 10, repeat: 2, sweep: { concurrency: [1, 2] }, before: [{ flush: 'main' }] },
];
/** With the four flushes. */
const CALLS = 46;

/** A kill comes after some call to the server, so that the moments are spread over the run on any machine. */
const moment = fc.record({ calls: fc.integer({ min: 0, max: CALLS }), delayMs: fc.integer({ min: 0, max: 60 }) });
const moments = fc.sample(fc.noBias(fc.tuple(moment, moment)), { seed: 7, numRuns: 50 });

test.each(moments)('a run killed at %j reports and resumes to the right totals', async (first, second) => {
  const server = await mock((_call, response) => setTimeout(() => sendStream(response), 10));
  const run = startPlan(planFor({ ...server.entry, engine: 'sglang' }, PHASES));
  const { folder, directory } = run;
  const kill = async ({ child, ended }, { calls, delayMs }) => {
    const target = server.posts.length + calls;
    const reached = () => server.posts.length >= target && existsSync(join(directory, 'manifest.json'));
    await until(() => reached() || child.exitCode !== null);
    await sleep(delayMs);
    child.kill('SIGKILL');
    await ended;
    const { manifest, summary } = readRun(directory);
    const verdict = manifest.status === 'completed' ? 'pass' : 'interrupted';
    expect([summary.verdict, readResults(directory).summary?.verdict ?? verdict]).toEqual([verdict, verdict]);
    for (const trial of summary.points.flatMap(({ trials }) => trials).filter(({ complete }) => complete))
      expect(trial.counts.ok).toBe(10);
  };
  await kill(run, first);
  expect((await runner(['report', 'out'], { cwd: folder })).code).toBe(0);
  if (second.calls < 10) await kill(start(['resume', 'out'], { cwd: folder }), second);

  const { code, summary, records } = await resume(run);
  expect([code, summary.verdict, summary.points.map(({ counts }) => counts.total)]).toEqual([0, 'pass', [20, 20]]);
  const keys = new Set(records.map(({ params, trial, session }) => `${params.concurrency} ${trial} ${session}`));
  expect([records.length, keys.size]).toEqual([40, 40]);
  const prompts = server.posts.flatMap(({ body }) => body?.messages[0].content ?? []);
  expect(new Set(prompts).size).toBe(prompts.length);
  expectTidy(directory);
});

test('a kill loses no request that ended more than a second before', async () => {
  const server = await mock();
  const run = startPlan(planFor(server.entry, [{ run: 'w', rate: 20, arrival: 'constant', duration: '1h' }]));
  await until(() => server.posts.length >= 60);
  const killedAt = performance.now();
  run.child.kill('SIGKILL');
  const old = server.posts.filter(({ at }) => at < killedAt - 1000);
  expect((await run.ended).records.length).toBeGreaterThanOrEqual(old.length);
});

test('a disk that fills leaves an honest directory, which resumes once there is room', async ({ skip }) => {
  const disk = scratch();
  const mount = (options) => spawnSync('mount', ['-t', 'tmpfs', '-o', options, 'tmpfs', disk]).status === 0;
  skip(!mount('size=1500k'), 'mounting a small disk needs root');
  onTestFinished(() => void spawnSync('umount', [disk]));
  const server = await mock();
  const rest = { save: ['prompts'], workloads: { w: { input: 2000, output: 3 } } };
  const directory = join(disk, 'out');
  const { ended } = startPlan(planFor(server.entry, [{ run: 'w', requests: 200 }], rest), {
    args: ['--out', directory],
  });
  const run = { ...(await ended), ...readResults(directory) };
  expectCutShort(run, 3);
  expect(run.manifest.error).toContain('ENOSPC');
  expect(mount('remount,size=20m')).toBe(true);
  const resumed = await resume({ folder: disk, directory });
  expect([resumed.code, resumed.records.length]).toEqual([0, 200]);
});
