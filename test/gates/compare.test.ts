import { expect, test } from 'vitest';
import { compareRuns } from '../../src/gates/compare';
import { point, searched, summary, trial } from './summaries';

const NAMES = ['ttft.p50', 'e2e.p50', 'goodput', 'error_rate'];
const runOf = (rows, rest = {}) =>
  summary([
    point(
      { rate: 8 },
      rows.map((row, index) => trial(index, Object.fromEntries(NAMES.map((name, at) => [name, row[at]])), rest)),
    ),
  ]);
const old = runOf(Array(3).fill([100, 100, 20, 0.02]));
const rows = [
  [110, 99, 30, 0.05],
  [110, 100, 30, 0.06],
  [110, 101, 30, 0.07],
];

test('says which metrics are better, worse or unclear', () => {
  const [compared] = compareRuns(old, runOf(rows)).points;
  expect(compared).toMatchObject({ trials: [3, 3], paired: true, notes: [] });
  // 4.303 × 0.01 / √3 is 0.0248.
  const interval = [expect.closeTo(0.0152, 4), expect.closeTo(0.0648, 4)];
  expect(compared.metrics).toMatchObject([
    { metric: 'ttft.p50', old: 100, current: 110, change: expect.closeTo(0.1), direction: 'worse' },
    { metric: 'e2e.p50', direction: 'unclear' },
    { metric: 'goodput', change: expect.closeTo(0.5), direction: 'better' },
    { metric: 'error_rate', scale: 'difference', interval, direction: 'worse' },
  ]);
});

test('gives no interval on too few trials, or on invalid ones', () => {
  for (const current of [runOf(rows.slice(1)), runOf(rows, { valid: false })]) {
    const [{ metrics, notes }] = compareRuns(old, current).points;
    expect(metrics[0]).toMatchObject({ change: expect.closeTo(0.1), interval: null, direction: 'unclear' });
    expect(notes).toHaveLength(1);
  }
});

test('compares searches by their brackets, and lists what has no match', () => {
  const before = summary([point({ rate: 1 }, [])], { searches: [searched(100, 104)] });
  const compare = (search) => compareRuns(before, summary([], { searches: [search] }));
  expect(compare(searched(80, 83)).searches).toMatchObject([{ change: expect.closeTo(-0.2), direction: 'worse' }]);
  expect(compare(searched(104, 108)).searches[0].direction).toBe('unclear');
  expect(compare(searched(80, null, { limit: 'runner' })).searches[0].direction).toBe('unclear');
  expect(compare(searched(120, null, { limit: 'max' })).searches[0].direction).toBe('better');
  expect(compare(searched(8, 9, { key: 'concurrency' })).unmatched).toEqual({
    old: [
      { phase: 'main', params: { rate: 1 } },
      { phase: 'main', params: {} },
    ],
    current: [{ phase: 'main', params: {} }],
  });
});

test('lists what differed', () => {
  const on = (version, settings, cores) => {
    const servers = [{ name: 'main', urls: ['http://a'], version, settings }];
    return { ...old, setting: { ...old.setting, servers, machine: { ...old.setting.machine, cores } } };
  };
  const plans = { old: { seed: 1, phases: [{ rate: 8 }] }, current: { phases: [{ rate: 9 }], seed: 1 } };
  // An earlier release kept fewer settings, so one that the old run lacks is no difference.
  expect(
    compareRuns(on('1', { slots: null }, 8), { ...on('2', { slots: 4, block_size: 16 }, 16), simulated: true }, plans)
      .differences,
  ).toEqual([
    { area: 'plan', key: 'phases[0].rate', old: 8, current: 9 },
    { area: 'server', key: 'main.version', old: '1', current: '2' },
    { area: 'server', key: 'main.settings.slots', old: null, current: 4 },
    { area: 'machine', key: 'cores', old: 8, current: 16 },
    { area: 'runner', key: 'simulated', old: false, current: true },
  ]);
  expect(compareRuns(old, old).differences).toEqual([]);
});
