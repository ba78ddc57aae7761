import { expect, test } from 'vitest';
import { ok, summed, times, trial } from '../metrics/support';

const RECORDS = 1_000_000;
const PARTS = 4000;

/** A request each millisecond, with times that all differ. */
function* varied(turns) {
  const record = ok(0);
  for (let index = 0; index < RECORDS; index++) {
    const ms = (scale) => Math.round(((index * 0.618034 * scale) % 1) * 1e4 + 1e4) / 1000;
    const delays = { ttft_ms: ms(9), tpot_ms: ms(11), e2e_ms: ms(13), lag_ms: ms(15), itl_ms: [1, 3, 5, 7].map(ms) };
    yield Object.assign(record, delays, { due_ms: index, sent_ms: index, turn: index % turns });
  }
}

test.for([
  ['as a whole', 1, 1],
  ['in 4,000 windows', PARTS, 1],
  ['in 4,000 turns', 1, PARTS],
])('a million records are summed up %s in under 600 MiB', { timeout: 600_000 }, ([, windows, turns]) => {
  const scrapes = times(PARTS + 1, (round) => ({ url: 'u', at_ms: 250 * round, values: { DCGM_FI_DEV_GPU_UTIL: 50 } }));
  const point = summed(
    trial(() => varied(turns), { sending: RECORDS, scrapes }),
    {
      window_ms: RECORDS / windows,
      checks: [['ttft.p99 < 1s', { window: 'each' }]],
    },
  );
  expect([point.metrics.itl.n, point.by.window.length, point.by.turn.length]).toEqual([4 * RECORDS, windows, turns]);
  expect(process.resourceUsage().maxRSS / 1024).toBeLessThan(600);
});
