import { readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readRun } from '../../src/results/open';
import { mock } from '../support/mock';
import { runner, runPlan } from '../support/runner';
import { expectTidy, linesOf, planFor, read } from './support';

const REPORTS = ['summary.json', 'summary.csv', 'summary.md', 'junit.xml', 'report.html'];

test('`report` rebuilds what a run with every kind of record wrote, and names a damaged line', async () => {
  const simulate = { ttft: '1ms', itl: '0ms', dp_size: 2 };
  const run = await runPlan(
    {
      servers: { main: { protocol: 'sglang', simulate, dp_routing: 'sticky', metrics: true } },
      save: ['prompts', 'replies', 'reply_hash', 'meta'],
      slo: { ttft: '1m' },
      workloads: {
        talk: { input: 16, output: 4, turns: 2, history: 'session', send: 'ids' },
        shared: { input: 16, output: 4, prefix: 64 },
      },
      phases: [
        { run: 'talk', sessions: 2, repeat: 2, sweep: { concurrency: [1, 2] }, before: [{ flush: 'main' }] },
        { prime: 'shared' },
        { run: 'shared', requests: 4, search: { concurrency: { min: 1, max: 2 }, holds: ['error_rate == 0'] } },
      ],
      assertions: [{ check: 'server.sglang:prompt_tokens_total.increase > 0', phase: 'talk' }],
    },
    { args: ['--json'] },
  );
  const { directory, folder } = run;
  const written = REPORTS.map((name) => read(directory, name));
  expect([run.code, run.stdout]).toEqual([0, written[0]]);
  expect(run.stderr).toContain('Phase 1 of 3');
  for (const log of ['sessions', 'metrics']) expect(linesOf(directory, log).length).toBeGreaterThan(7);
  expect(
    run.all
      .filter(({ phase }) => phase === 'prime-shared')
      .map(({ dp_rank }) => dp_rank)
      .sort(),
  ).toEqual([0, 1]);
  expect(run.summary.searches[0].probes[0].metrics.cached_tokens.min).toBe(64);
  expectTidy(directory);

  for (const name of REPORTS) rmSync(join(directory, name));
  expect((await runner(['report', 'out'], { cwd: folder })).code).toBe(0);
  for (const [index, name] of REPORTS.entries()) expect(read(directory, name) === written[index], name).toBe(true);

  const path = join(directory, 'requests.jsonl');
  writeFileSync(path, read(directory, 'requests.jsonl').replace('\n{', '\n?'));
  expect(() => readRun(directory)).toThrow('requests.jsonl:2: this line is damaged');
  truncateSync(path, 10);
  expect(() => readRun(directory)).toThrow('has been cut short');
});

test('piped output is plain with one summary, and a used directory is refused', async () => {
  const server = await mock();
  const plan = planFor(server.entry, [{ run: 'w', requests: 2 }], { assertions: ['output_tokens.max < 3'] });
  const { code, stdout, stderr, folder, directory } = await runPlan(plan, { env: { FORCE_COLOR: '1' } });
  expect([code, stderr]).toEqual([1, '']);
  expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  expect(stdout.match(/^FAIL/gm)).toHaveLength(1);
  const files = readdirSync(directory);
  const again = await runner(['plan.yaml', '--out', 'out'], { cwd: folder });
  expect([again.code, readdirSync(directory), server.posts.length]).toEqual([2, files, 2]);
});
