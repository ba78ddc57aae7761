// Output that cannot be written, and a reader that leaves early.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mock, sendJson } from '../support/mock';
import { runner, runPlan, startPlan } from '../support/runner';
import { planFor } from './support';

const inShell = (line) => ['bash', '-c', line, 'bash'];
const FULL = inShell('exec "$@" > /dev/full');
const planOn = (server) => planFor(server.entry, [{ run: 'w', requests: 2 }]);

function expectLost({ code, stderr }, reason) {
  expect([code, stderr.match(/The output could not be written: \w+/g)]).toEqual([
    3,
    [`The output could not be written: ${reason}`],
  ]);
}

test.for([['--json'], []])('a run whose output is lost is an error, and keeps its results: %j', async (args) => {
  const passing = await runPlan(planOn(await mock()), { args, wrap: FULL });
  expectLost(passing, 'ENOSPC');
  expect([passing.summary.verdict, passing.records.length]).toEqual(['pass', 2]);

  const broken = await mock((_call, response) => sendJson(response, 500, {}));
  expectLost(await runPlan(planOn(broken), { args, wrap: FULL }), 'ENOSPC');
});

test('so is every other command', async () => {
  const { folder: cwd } = await runPlan(planOn(await mock()));
  const commands = [
    'validate plan.yaml',
    'report out --json',
    'report out --format vllm',
    'compare out out',
    'resume out --json',
    'init --out new.yaml',
    'cluster slurm plan.yaml --shards 1 --out shared',
    '--help',
    '--version',
  ];
  for (const command of commands) expectLost(await runner(command.split(' '), { cwd, wrap: FULL }), 'ENOSPC');
});

test('output and reports that fit only in part are errors', async () => {
  const { folder: cwd } = await runPlan(planOn(await mock()));
  const wrap = inShell('ulimit -f 1 && exec "$@" > cut.json');
  expectLost(await runner(['resume', 'out', '--json'], { cwd, wrap }), 'EFBIG');
  expect(statSync(join(cwd, 'cut.json')).size).toBe(1024);

  const report = await runner(['report', 'out'], { cwd, wrap: inShell('ulimit -f 1 && exec "$@"') });
  expect(report).toMatchObject({ code: 3, stderr: expect.stringContaining('were not rewritten: EFBIG') });
});

test('a step summary that cannot be written is named', async () => {
  const run = await runPlan(planOn(await mock()), { env: { GITHUB_STEP_SUMMARY: '/dev/full' } });
  expect(run).toMatchObject({ code: 3, stderr: expect.stringContaining('GITHUB_STEP_SUMMARY (/dev/full): ENOSPC') });
});

test.for([['--json'], []])('a reader that has gone changes nothing: %j', async (args) => {
  const run = startPlan(planOn(await mock()), { args });
  run.child.stdout.destroy();
  const { code, stderr, summary } = await run.ended;
  expect([code, summary.verdict]).toEqual([0, 'pass']);
  expect(stderr).not.toMatch(/EPIPE|could not/);
});
