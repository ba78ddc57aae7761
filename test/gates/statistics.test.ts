import { expect, test } from 'vitest';
import {
  binomialTail,
  estimateMean,
  holm,
  intervalOf,
  pBelowZero,
  subtract,
  tQuantile,
} from '../../src/gates/statistics';

// The usual printed table of Student's t, at 0.95, 0.975, 0.99 and 0.999.
test.each([
  [1, 6.314, 12.706, 31.821, 318.309],
  [2, 2.92, 4.303, 6.965, 22.327],
  [4, 2.132, 2.776, 3.747, 7.173],
  [9, 1.833, 2.262, 2.821, 4.297],
  [19, 1.729, 2.093, 2.539, 3.579],
  [100, 1.66, 1.984, 2.364, 3.174],
  [Infinity, 1.645, 1.96, 2.326, 3.09],
])('t quantiles with %d degrees of freedom', (df, ...published) => {
  for (const [index, probability] of [0.95, 0.975, 0.99, 0.999].entries()) {
    expect(tQuantile(probability, df)).toBeCloseTo(published[index], 3);
  }
});

test("Welch's test gives the known result on Student's sleep data", () => {
  const difference = subtract(
    estimateMean([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]),
    estimateMean([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]),
  );
  expect(difference.df).toBeCloseTo(17.776, 3);
  expect(2 * pBelowZero(difference)).toBeCloseTo(0.07939, 5);
  expect(intervalOf(difference, 0.025)).toEqual([expect.closeTo(-3.36548, 4), expect.closeTo(0.20548, 4)]);
});

test('binomial tails', () => {
  expect(binomialTail(0, 20, 0.01)).toBe(1);
  expect(binomialTail(1, 20, 0.01)).toBeCloseTo(1 - 0.99 ** 20, 7);
  expect(binomialTail(8, 10, 0.5)).toBeCloseTo(56 / 1024, 7);
});

test("Holm's method steps down, and stops at the first test that is not significant", () => {
  const significant = (ps, family) =>
    [
      ...holm(
        ps.map((p) => ({ p, weight: 1 })),
        family,
        0.05,
      ),
    ].map(({ p }) => p);
  expect(significant([0.01, 0.04, 0.03, 0.005], 4)).toEqual([0.005, 0.01]);
  expect(significant([0.04, 0.02], 2)).toEqual([0.02, 0.04]);
  expect(significant([0.04, 0.02], 3)).toEqual([]);
});
