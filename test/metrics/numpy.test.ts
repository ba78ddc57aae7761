// Expected values are numpy's: np.mean, np.std(ddof=1), and np.percentile with its default, linear interpolation.
import { expect, test } from 'vitest';
import { ok, summed, trial } from './support';

test.each([
  [[3, 1], { mean: 2.0, sd: Math.SQRT2, p1: 1.02, p25: 1.5, p50: 2.0, p90: 2.8, 'p99.9': 2.998 }],
  [[15, 20, 35, 40, 50], { mean: 32.0, sd: 14.404860291, p1: 15.2, p25: 20.0, p50: 35.0, p90: 46.0, 'p99.9': 49.96 }],
  [
    [7, 7, 7, 900, 2, 41, 41, 13],
    { mean: 127.25, sd: 312.62517493, p1: 2.35, p25: 7.0, p50: 10.0, p90: 298.7, 'p99.9': 893.987 },
  ],
])('the statistics of %j', (values, expected) => {
  const { ttft, itl } = summed(trial(values.map((ms) => ok(0, { ttft_ms: ms, itl_ms: [ms / 1000] })))).metrics;
  for (const [stat, value] of Object.entries(expected)) {
    expect(ttft[stat], stat).toBeCloseTo(value, 7);
    // Gaps lie in a histogram, which is exact for whole microseconds of this size.
    expect(1000 * itl[stat], stat).toBeCloseTo(value, 6);
  }
});
