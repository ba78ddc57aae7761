import { expect, test } from 'vitest';
import { EXPANDING, GRID, HEAVY, validateCapped } from './bombs';
import { parse, problemsOf } from './support';

test.each(Object.keys(EXPANDING))('a plan past a limit is refused: %s', (name) => {
  const [plan, words] = EXPANDING[name];
  expect(problemsOf(plan)).toMatchObject([{ line: expect.any(Number), message: expect.stringContaining(words) }]);
});

test.each([EXPANDING.merges, HEAVY.bytes])('the refusal comes in little memory and time: %#', async (plan, words) => {
  expect(await validateCapped(plan, 5)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
});

test.each([
  ['deadline', (time) => ({ deadline: time })],
  ['wait', (time) => ({ phases: [{ wait: time }] })],
  ['interval', (time) => ({ server: { metrics: { interval: time } } })],
])('a time that no timer can hold is refused: %s', (key, planAt) => {
  expect(() => parse(planAt('2147483647ms'))).not.toThrow();
  expect(problemsOf(planAt('2147483648ms'))).toMatchObject([
    { message: `"${key}" must be at most 596h31m`, excerpt: expect.stringContaining(`${key}: 2147483648ms`) },
  ]);
});

test('a sweep of 10,000 points loads in little memory and time', async () => {
  expect(await validateCapped(GRID, 15)).toMatchObject({ code: 0, stdout: expect.stringContaining('10,000 points') });
});
