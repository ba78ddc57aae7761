import { expect, test } from 'vitest';
import { calibrateGates, calibrateRankings } from '../../bench/calibration';
import { conversationCase, erlangCase, searchExperiments } from '../../bench/search-calibration';

test('a short calibration of the gates meets every target', () => {
  const lines = calibrateGates(200);
  expect(lines).toHaveLength(4);
  expect(lines.filter(({ met }) => !met)).toEqual([]);
});

test('a short calibration of the ranking meets every target', () => {
  const lines = calibrateRankings(200);
  expect(lines).toHaveLength(7);
  expect(lines.filter(({ met }) => !met)).toEqual([]);
});

test.each([
  ['single requests', erlangCase, 0.1],
  ['users', (random) => conversationCase(random, 'users'), 0.15],
  ['sessions', (random) => conversationCase(random, 'rate'), 0.15],
])('a search of %s with confirm comes near the truth, and its interval holds it', (name, draw, within) => {
  const [, confirmed] = searchExperiments(name, draw, 20);
  expect(confirmed.filter(({ error }) => Math.abs(error) <= within).length).toBeGreaterThanOrEqual(18);
  expect(confirmed.filter(({ covered }) => covered).length).toBeGreaterThanOrEqual(17);
});
