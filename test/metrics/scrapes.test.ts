import { expect, test } from 'vitest';
import { ok, singles, summed, trial } from './support';

/** A round each second from just before the trial. A null value is a failed scrape. */
function rounds(url, values) {
  return values.map((each, index) => ({
    url,
    at_ms: 1000 * index,
    ...(each ? { values: each } : { error: 'refused' }),
  }));
}

const series = (name, values) => values.map((value) => (value === null ? null : { [name]: value }));
const scraped = (scrapes) => trial([ok(0)], { sending: 4000, scrapes });
const of = (name, ...urls) =>
  summed(scraped(urls.flatMap((values, url) => rounds(`u${url}`, series(name, values))))).server[name];

test("a gauge's mean leaves out the idle server before and after", () => {
  expect(of('running', [0, 4, 8, 6, 0])).toEqual({ max: 8, mean: 6, increase: 0 });
  expect(of('running', [null, 4, 8, 6, 0])).toMatchObject({ mean: 6 });
});

test('a gauge that was never scraped under load is unknown, and a counter is not', () => {
  expect(of('running', [0, 0])).toMatchObject({ max: null, mean: null });
  expect(of('requests_total', [5, 12])).toMatchObject({ max: 12, increase: 7 });
});

test('a counter that appears late was 0, and one that falls began again', () => {
  const late = rounds('u', [{ up: 1 }, { up: 1 }, { up: 1, preempted_total: 3 }, { up: 1, preempted_total: 4 }]);
  expect(summed(scraped(late)).server.preempted_total.increase).toBe(4);
  const point = summed(scraped(rounds('u', series('tokens_total', [100, 150, 20, 30]))));
  expect(point.server.tokens_total.increase).toBe(80);
  expect(point.warnings.map(({ code }) => code)).toContain('server_restarted');
});

test('a failed scrape warns, and at either end leaves the increase unknown', () => {
  expect(of('n_total', [1, null, 9]).increase).toBe(8);
  expect(of('n_total', [1, 1, null]).increase).toBeNull();
  expect(of('n_total', [1, 2, 3], [null, 5, 5]).increase).toBeNull();
  const { warnings } = summed(scraped(rounds('u', [{ up: 1 }, null])));
  expect(warnings).toContainEqual({
    code: 'scrape_failed',
    message: '1 of 2 scrapes failed. The first, of u: refused',
  });
});

test('several URLs add up, but for shares, in the rounds that all answered', () => {
  expect(of('running', [0, 1, 9, 3, 0], [0, 5, null, 1, 0])).toMatchObject({ max: 6, mean: 5 });
  expect(of('kv_cache_usage_perc', [0, 0.2, 0], [0, 0.6, 0]).max).toBe(0.4);
  expect(of('n_total', [0, 1, 2], [10, 20, 30]).increase).toBe(22);
});

test('settle takes its part of a step, and repeats add their increases', () => {
  const scrapes = rounds('u', series('n_total', [0, 100, 110, 120, 130, 500]));
  expect(summed(scraped(scrapes), { settle_ms: 1500 }).server.n_total.increase).toBe(25);
  expect(summed([scraped(scrapes), scraped(scrapes)]).server.n_total.increase).toBe(1000);
  expect(summed([scraped(scrapes), scraped([])]).server.n_total.increase).toBeNull();
});

test('GPU figures come from an exporter, and energy from power where it has no counter', () => {
  const gpu = (make) => singles(summed(scraped(rounds('u', [0, 1, 2, 3].map(make)))));
  const gauges = (round) => ({ DCGM_FI_DEV_GPU_UTIL: [0, 80, 90, 0][round], DCGM_FI_DEV_FB_USED: 1000 + round });
  const counted = gpu((round) => ({ ...gauges(round), DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION: 34_000 * round }));
  expect(counted).toMatchObject({ gpu_utilization: 0.85, gpu_memory: 1003, joules_per_token: 2 });
  expect(gpu(() => ({ DCGM_FI_DEV_POWER_USAGE: 170 })).joules_per_token).toBe(4);
  const stale = gpu((round) => ({ DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION: round < 2 ? 0 : 9e6 }));
  expect(stale).toMatchObject({ gpu_utilization: null, gpu_memory: null, joules_per_token: null });
});
