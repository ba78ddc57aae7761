// What a release has stored must open in every later one. Never record these again: add a folder for each new format.
import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT, readResults, runner, runPlan, scratch } from '../support/runner';

const FIXTURES = join(ROOT, 'test/fixtures');

/** Later releases may add fields and reword sentences, but must give every figure that was stored. */
const figuresOf = (summary) =>
  JSON.parse(JSON.stringify(summary, (key, value) => (key === 'message' || key === 'explanation' ? undefined : value)));

describe.each(readdirSync(FIXTURES).filter((name) => name.startsWith('format-')))('%s', (format) => {
  test.each([
    ['completed', 'pass', 8],
    ['killed', 'interrupted', 4],
  ])('the %s run opens, and its records give the summary that was stored', async (name, verdict, requests) => {
    const directory = scratch();
    cpSync(join(FIXTURES, format, name), directory, { recursive: true });
    const stored = readResults(directory).summary;
    rmSync(join(directory, 'summary.json'));
    expect((await runner(['report', directory])).code).toBe(0);
    const { summary } = readResults(directory);
    expect(summary).toMatchObject(figuresOf(stored));
    expect(summary.verdict).toBe(verdict);
    expect(summary.points.reduce((sum, point) => sum + point.counts.ok, 0)).toBe(requests);
  });

  test('its baseline still gates a run of the same plan', async () => {
    const plan = readFileSync(join(FIXTURES, format, 'completed/plan.yaml'), 'utf8');
    const args = ['--baseline', join(FIXTURES, format, 'baseline.json')];
    const [same, longer] = await Promise.all([
      runPlan(plan, { args }),
      runPlan(plan.replace('output: 4', 'output: 8'), { args }),
    ]);
    expect([same.code, longer.code]).toEqual([0, 1]);
    expect(same.summary.warnings).toMatchObject([{ code: 'method_changed' }]);
  });
});
