import { expect, test } from 'vitest';
import { DEFAULT_WORKLOAD } from '../../src/core/defaults';
import { draw, drawCount, exactly } from '../../src/core/spread';
import { keyOf, randomFrom } from '../../src/util/random';
import { Mix } from '../../src/workload/mix';
import { buildPool } from '../../src/workload/pool';
import { Prefixes } from '../../src/workload/prefix';

const DRAWS = 30_000;
const UNBOUNDED = { min: -Infinity, max: Infinity };

/** Each from a stream of its own, as sessions draw. */
const drawn = (make) => Array.from({ length: DRAWS }, (_, session) => make(randomFrom(keyOf(1, session))));

function expectShares(values, expected) {
  for (const [picks, share] of expected) {
    const margin = 4 * Math.sqrt((share * (1 - share)) / DRAWS);
    expect(Math.abs(values.filter(picks).length / DRAWS - share), String(picks)).toBeLessThanOrEqual(margin);
  }
}

const is = (wanted) => (value) => value === wanted;
const under = (limit) => (value) => value < limit;

test('a uniform count takes both of its ends, evenly', () => {
  const values = drawn((random) => drawCount({ kind: 'uniform', min: 1, max: 4 }, random));
  expectShares(values, [
    [is(0), 0],
    [is(1), 0.25],
    [is(4), 0.25],
    [is(5), 0],
  ]);
});

test('a normal value has its mean and spread, and stops at its bounds', () => {
  const values = drawn((random) => draw({ kind: 'normal', mean: 100, sd: 10, ...UNBOUNDED, max: 120 }, random));
  expectShares(values, [
    [under(100), 0.5],
    [under(90), 0.1587],
    [is(120), 0.0228],
    [under(120.001), 1],
  ]);
});

test('a log-normal value has its median and p99', () => {
  const values = drawn((random) => draw({ kind: 'lognormal', median: 600, p99: 4000, ...UNBOUNDED }, random));
  expectShares(values, [
    [under(600), 0.5],
    [under(4000), 0.99],
    [under(90), 0.01],
  ]);
});

test('a choice follows its weights', () => {
  const values = drawn((random) => drawCount({ kind: 'choice', values: [1, 2, 3], weights: [3, 0, 1] }, random));
  expectShares(values, [
    [is(1), 0.75],
    [is(2), 0],
  ]);
});

test.for([
  [0, [1 / 3, 1 / 3, 1 / 3]],
  [1, [6 / 11, 3 / 11, 2 / 11]],
  [2, [36 / 49, 9 / 49, 4 / 49]],
])('prefixes with a Zipf exponent of %d are drawn by rank', ([zipf, shares]) => {
  const workload = { ...DEFAULT_WORKLOAD, name: 'w', prefix: { tokens: exactly(32), groups: 3, zipf } };
  const prefixes = new Prefixes({ workload, pool: buildPool({ form: 'text' }) }, 1, 'salt');
  expectShares(
    drawn((random) => prefixes.draw(random)),
    shares.map((share, group) => [is(prefixes.of(group)), share]),
  );
});

test.for([
  [[3, 1], 8, [6, 2]],
  [[0.5, 0.3, 0.2], 10, [5, 3, 2]],
  [[Math.PI, 1], 1000, [759, 241]],
])('a mix of %j holds its weights in %d sessions, and numbers each part from 0', ([weights, sessions, counts]) => {
  const mix = new Mix(weights, keyOf(1));
  const positions = Array.from({ length: sessions }, (_, session) => mix.positionOf(session));
  for (const [part, count] of counts.entries()) {
    const ordinals = positions.filter((seat) => seat.part === part).map((seat) => seat.ordinal);
    expect(ordinals).toEqual([...new Array(count).keys()]);
  }
});

test("a mix can use a file that is shorter than a part's share of one block, and never overruns it", () => {
  const mix = new Mix([99, 1], keyOf(1));
  expect([50, 99, 150].map((rows) => mix.sessionsWithin(0, rows))).toEqual([50, 100, 151]);
  expect([50, 100, 151].map((sessions) => mix.most(0, sessions))).toEqual([50, 99, 150]);
});
