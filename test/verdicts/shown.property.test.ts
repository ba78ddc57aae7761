// A change that is shown follows from the two values beside it, and is one that could happen.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareRuns } from '../../src/gates/compare';
import { judge } from '../../src/gates/judge';
import { check, measured, NEW, OLD, outline, phase, point, summary, trial } from '../gates/summaries';
import { runs } from '../support/fuzz';

const values = fc.array(fc.oneof({ weight: 9, arbitrary: fc.integer({ min: 1, max: 900 }) }, fc.constant(0)), {
  minLength: 1,
  maxLength: 6,
});
const pointOf = (params, all) =>
  point(
    params,
    all.map((value, index) => trial(index, { 'ttft.p95': value })),
  );

function expectAgreement(old, current, { scale, change, interval }) {
  if (change === null) return expect([scale, old]).toEqual(['ratio', 0]);
  expect(change).toBeCloseTo(scale === 'ratio' ? current / old - 1 : current - old, 6);
  if (!interval) return;
  expect(interval[0]).toBeGreaterThanOrEqual(scale === 'ratio' ? -1 : -old);
  expect(Math.min(Math.max(change, interval[0]), interval[1])).toBeCloseTo(change, 6);
}

test('in a check against a baseline, and in a comparison', { timeout: 0 }, () => {
  const agree = (old, current, allowance) => {
    const checks = [check(`ttft.p95 <= baseline + ${allowance}`)];
    const points = [pointOf(OLD, old), pointOf(NEW, current)].map((each) => measured(each, checks));
    const [result] = judge({ outline: outline([phase([OLD, NEW], checks)]), points, searches: [], stored: null });
    expectAgreement(result.baseline.value, result.value, result.baseline);
    const [row] = compareRuns(summary([pointOf({}, old)]), summary([pointOf({}, current)])).points[0].metrics;
    expectAgreement(row.old, row.current, row);
  };
  fc.assert(fc.property(values, values, fc.constantFrom('5%', '20ms'), agree), runs(300));
});
