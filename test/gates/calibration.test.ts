import { expect, test } from 'vitest';
import { calibrate } from '../../bench/calibration';

test('a short calibration meets every target', () => {
  const lines = calibrate(200);
  expect(lines).toHaveLength(5);
  expect(lines.filter(({ met }) => !met)).toEqual([]);
});
