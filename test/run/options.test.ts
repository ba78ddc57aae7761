import { expect, test } from 'vitest';
import { mock } from '../support/mock';
import { runner, runPlan, warningCodes } from '../support/runner';
import { planFor, read } from './support';

test('`interleave: false` and a file that ends early, then `report --format` and `compare --json --html`', async () => {
  const server = await mock();
  const phases = [
    { run: 'w', requests: 1, repeat: 2, interleave: false, sweep: { concurrency: [1, 2] } },
    { run: 'listed', duration: '1h' },
  ];
  const workloads = { w: { input: 12, output: 3 }, listed: { file: 'prompts.txt' } };
  const files = { 'prompts.txt': 'one\ntwo\nthree\n' };
  const run = await runPlan(planFor(server.entry, phases, { workloads }), { files, args: ['--workers', '1'] });
  expect(run.code, run.stderr).toBe(0);
  expect(run.records.slice(0, 4).map(({ params, trial }) => `${params.concurrency}.${trial}`)).toEqual([
    '1.0',
    '1.1',
    '2.0',
    '2.1',
  ]);
  expect(warningCodes(run.summary.points[2])).toContain('file_ended');

  const cwd = run.folder;
  const keyed = await runner(['report', 'out', '--format', 'vllm'], { cwd });
  const lines = keyed.stdout.trimEnd().split('\n');
  expect(lines.map((line) => JSON.parse(line).total_output_tokens)).toEqual([6, 6, 9]);

  const compared = await runner(['compare', 'out', 'out/summary.json', '--json', '--html', 'page.html'], { cwd });
  expect(JSON.parse(compared.stdout).points.map(({ trials }) => trials[0])).toEqual([2, 2, 1]);
  expect(read(cwd, 'page.html')).toContain('two runs compared');
});
