// A probe measures the steady state of the load that it is named for. The server can do 20 requests a second.
import { describe, expect, test } from 'vitest';
import { capacityHeadline } from '../../src/report/capacity';
import { renderMarkdown } from '../../src/report/markdown';
import { renderText } from '../../src/report/text';
import { run } from './support';

const SLO = ['slo_rate >= 95%'];
const ERRORS = ['error_rate <= 1%'];
const textOf = (summary) => renderText({ ...summary, name: 'plan' }, { color: false, width: 1000 });
const measuredIn = ({ start, written }) => written.filter(({ due_ms }) => due_ms >= start.settle_ms);

/** What a long plain run at a share of the capacity has within the SLO. */
async function sloRateAt(load, workload) {
  const { point } = await run({ ...load, duration: '8m', settle: '2m' }, { workload });
  return point.metrics.slo_rate.value;
}

describe('conversations', () => {
  const slow = { turns: 4, think: { min: '15s', max: '25s' } };
  const brisk = { turns: 4, think: { min: '1s', max: '3s' } };

  test('whose pauses are longer than a probe are measured with all their turns, in sessions a second', async () => {
    const phase = { pace: 'sessions', duration: '15s', search: { rate: { min: 1, max: 16 }, holds: SLO } };
    const { search, trials, summary } = await run(phase, { workload: slow });
    // Four turns each: 5 sessions a second is all that the server can do.
    expect(search.capacity).toBeLessThan(5);
    expect(await sloRateAt({ pace: 'sessions', rate: 0.85 * search.capacity }, slow)).toBeGreaterThan(0.95);
    expect(await sloRateAt({ pace: 'sessions', rate: 1.2 * search.capacity }, slow)).toBeLessThan(0.95);
    const atCapacity = trials.filter(({ start }) => start.probe === search.capacity).flatMap(measuredIn);
    expect(atCapacity.filter(({ turn }) => turn === 3).length / atCapacity.length).toBeCloseTo(0.25, 1);

    expect(search.unit).toBe('sessions/s');
    const [, sessions, requests] = /serves ([\d.]+) sessions\/s \(.*; ([\d.]+) req\/s\)/.exec(textOf(summary));
    expect(requests / sessions).toBeCloseTo(4, 0);
  });

  test.each(['concurrency', 'users'])('searched by %s start apart, and are counted as users', async (key) => {
    const { search, trials } = await run(
      { duration: '10s', search: { [key]: { min: 4, max: 256 }, holds: SLO } },
      { workload: brisk },
    );
    expect(search).toMatchObject({ unit: 'users', limit: 'server' });
    const atShare = (share) => sloRateAt({ users: Math.round(share * search.capacity), spread: '8s' }, brisk);
    expect(await atShare(0.85)).toBeGreaterThan(0.95);
    expect(await atShare(1.2)).toBeLessThan(0.95);
    expect(trials.at(-1).written.filter(({ due_ms }) => due_ms === 0)).toHaveLength(1);
  });

  test('that end at a count of sessions are measured for as long as that many take', async () => {
    const phase = { pace: 'sessions', sessions: 40, search: { rate: { min: 1, max: 16 }, holds: SLO } };
    const { search, trials } = await run(phase, { workload: slow });
    expect(search.capacity).toBeGreaterThan(3);
    expect(search.capacity).toBeLessThan(5);
    for (const trial of trials) expect(measuredIn(trial).filter(({ turn }) => turn === 0)).toHaveLength(40);
  });

  test("settle for the plan's own time, if it has one", async () => {
    const phase = { duration: '10s', settle: '4s', search: { users: { min: 4, max: 8 }, holds: SLO } };
    const { trials } = await run(phase, { workload: slow });
    for (const { start, end } of trials) expect([start.settle_ms, end.sending_ms]).toEqual([4000, 10_000]);
  });

  test('that cannot settle in ten minutes decide nothing', async () => {
    const phase = { pace: 'sessions', duration: '10s', search: { rate: { min: 1, max: 16 }, holds: SLO } };
    const { search, summary, trials } = await run(phase, { workload: { turns: 3, think: '8m' } });
    expect(search).toMatchObject({ capacity: null, limit: 'unsettled', loads: [{ load: 1, holds: null }] });
    expect(trials.map(({ start }) => start.settle_ms)).toEqual([600_000]);
    expect(renderMarkdown({ ...summary, name: 'plan' })).toMatch(/\| 1 \| \? \| undecided \|/);
    expect(summary.verdict).toBe('inconclusive');
  });

  test('paced by turns are in turns a second, and say when they were mostly first turns', async () => {
    const phase = { pace: 'turns', sessions: 5000, duration: '10s', search: { rate: { min: 4, max: 64 }, holds: SLO } };
    const { search } = await run(phase, { workload: brisk });
    expect(search).toMatchObject({ unit: 'turns/s', warnings: [{ code: 'not_steady' }] });
    expect(capacityHeadline(search)).toMatch(/turns\/s.*were first turns, against 25%/);
  });
});

describe('a load that was not delivered does not hold', () => {
  test('behind a cap', async () => {
    const { search } = await run({
      concurrency: 2,
      duration: '10s',
      search: { rate: { min: 1, max: 80 }, holds: ERRORS },
    });
    // Two at a time, of 400 ms each.
    expect(search.capacity).toBeGreaterThan(4);
    expect(search.capacity).toBeLessThan(5.6);
    expect(search.loads.at(-1)).toMatchObject({
      holds: false,
      reason: expect.stringMatching(/never sent, since "concurrency: 2" was full/),
    });
  });

  test.each([
    ['too few requests', { requests: 4 }, 4],
    ['too few users behind the cap', { users: 3, duration: '5s' }, 3],
  ])('with %s', async (_, load, most) => {
    const { search, summary } = await run({ ...load, search: { concurrency: { min: 1, max: 256 }, holds: SLO } });
    expect(search).toMatchObject({ capacity: most, at_least: true, limit: 'undelivered', unit: 'concurrent requests' });
    expect(summary.verdict).toBe('inconclusive');
    expect(textOf(summary)).toContain(`No more than ${most} were in flight`);
  });

  test('with too few sessions to pick turns from', async () => {
    const phase = { pace: 'turns', sessions: 4, duration: '10s', search: { rate: { min: 1, max: 64 }, holds: ERRORS } };
    const { search } = await run(phase, { workload: { turns: 100, think: '1s' } });
    // Each of the four is busy or thinking for 1.4 s at a time.
    expect(search.limit).toBe('undelivered');
    expect(search.capacity).toBeLessThan(4 / 1.4);
  });

  test('to users whom the server leaves waiting from the start', async () => {
    const server = { slots: 999, hangs: ({ open }) => open > 8 };
    const { search } = await run(
      { duration: '20s', drain: '1s', search: { users: { min: 4, max: 64 }, holds: SLO } },
      { server },
    );
    expect(search).toMatchObject({ capacity: 8, limit: 'server' });
  });

  test('and such users keep a plain run with "settle" from passing', async () => {
    const server = { slots: 999, hangs: ({ index }) => index < 4 };
    const { summary } = await run({ concurrency: 8, duration: '20s', settle: '2s', drain: '1s' }, { server });
    expect(summary.verdict).toBe('inconclusive');
    expect(textOf(summary)).toContain('4 were sent while the load settled');
  });
});

describe('a queue that is still growing does not hold', () => {
  test.each(['300ms', '0s', undefined])('with a drain of %s, and a check on errors alone', async (drain) => {
    const { search } = await run({ duration: '10s', drain, search: { rate: { min: 5, max: 400 }, holds: ERRORS } });
    expect(search.limit).toBe('server');
    expect(search.capacity).toBeGreaterThan(15);
    expect(search.capacity).toBeLessThan(23);
  });

  test.each([
    [{ share: '100%', after: '1s' }, 1000],
    [{ share: '100%', after: { min: '500ms', max: '1500ms' } }, 500],
    [{ share: '50%', after: '500ms' }, Infinity],
  ])('nor one that %j hides', async (cancel, patience) => {
    const phase = { duration: '10s', search: { rate: { min: 5, max: 320 }, holds: ERRORS } };
    const { search } = await run(phase, { workload: { cancel }, server: { patience } });
    expect(search.capacity).toBeGreaterThan(15);
    expect(search.capacity).toBeLessThan(24);
  });

  test.each([{ requests: 40 }, { duration: '3s' }])(
    'but a server that is only filling up with long replies does: %j',
    async (load) => {
      const phase = { ...load, search: { rate: { min: 10, max: 40 }, holds: ['ttft.p50 < 1s'] } };
      const { search } = await run(phase, { server: { slots: 999, rest: 5000 } });
      expect(search).toMatchObject({ capacity: 40, limit: 'max' });
    },
  );

  test('and replies that all outlast their probe decide nothing', async () => {
    const phase = { duration: '3s', drain: '0s', search: { rate: { min: 10, max: 40 }, holds: ['ttft.p50 < 1s'] } };
    const { search, summary } = await run(phase, { server: { slots: 999, rest: 5000 } });
    expect(search).toMatchObject({ capacity: null, limit: 'unmeasured' });
    expect(textOf(summary)).toContain('a longer "duration" or "drain"');
  });
});

test.each([{}, { arrival: 'gamma', burstiness: 0.2 }, { arrival: 'uniform' }, { arrival: 'constant' }])(
  'each probe has just the arrivals that its rate calls for: %j',
  async (arrival) => {
    const { trials } = await run({ ...arrival, duration: '2s', search: { rate: { min: 0.7, max: 32 }, holds: SLO } });
    for (const trial of trials) {
      const { probe, settle_ms } = trial.start;
      expect(measuredIn(trial).length).toBe(Math.ceil(2 * probe));
      expect((measuredIn(trial).length * 1000) / (trial.end.sending_ms - settle_ms)).toBeCloseTo(probe, 3);
    }
  },
);

describe('too few samples', () => {
  const search = { rate: { min: 1, max: 64 }, holds: ['ttft.p99 < 150ms'] };

  test('do not stop the climb, and the reported load says that it lacks them', async () => {
    const phase = { duration: '2s', search: { ...search, rate: { min: 1, max: 2 } } };
    const [alone, checked] = [await run(phase), await run(phase, { assertions: ['capacity >= 2'] })];
    expect(alone.search).toMatchObject({ capacity: 2, enough_samples: false, warnings: [{ code: 'few_samples' }] });
    expect(textOf(alone.summary)).toContain(
      '"ttft.p99 < 150ms" needs 100 samples, and the 3 probes at 2 req/s had 12.',
    );
    expect([alone.summary.verdict, checked.summary.assertions[0].verdict]).toEqual(['inconclusive', 'inconclusive']);
  });

  test('are made up with further probes, where a few more will do', async () => {
    const found = await run({ duration: '1s', arrival: 'constant', search });
    expect(found.search).toMatchObject({ limit: 'server', enough_samples: true });
    expect(found.search.at_capacity.metrics.ttft.n).toBeGreaterThanOrEqual(100);
    expect(found.search.loads.find(({ load }) => load === found.search.capacity).probes).toBeGreaterThan(3);
  });
});

test('a server that fails nine requests in ten has no capacity, and every report says why', async () => {
  const phase = { duration: '10s', search: { rate: { min: 4, max: 64 }, holds: SLO } };
  const { search, summary } = await run(phase, { server: { fails: ({ index }) => index % 10 > 0 } });
  expect(search).toMatchObject({ capacity: 0, replicas: null, at_capacity: null, interval: null });
  expect(summary.verdict).toBe('pass');
  const markdown = renderMarkdown({ ...summary, name: 'plan' });
  expect(markdown).not.toContain('✅');
  for (const text of [textOf(summary), markdown])
    expect(text).toMatch(/The capacity is 0.*was 10%[\s\S]*out of memory/);
});

test('a load that missed by chance, under one that holds, says so', async () => {
  const phase = { duration: '5s', search: { rate: { min: 2, max: 8 }, holds: SLO } };
  // Each of the three probes at 4 a second loses 2 of its 20 requests: too few to be sure of.
  let trial = 0;
  const server = () => {
    const unlucky = [1, 2, 3].includes(trial++);
    return { fails: ({ index }) => unlucky && (index === 10 || index === 11) };
  };
  const { search, summary } = await run(phase, { server });
  expect(search.loads.map(({ holds, reason }) => [holds, reason])).toEqual([
    [true, undefined],
    [true, expect.stringMatching(/was 90%.*chance/)],
    [true, undefined],
  ]);
  expect(textOf(summary)).toContain('yes, outvoted');
});

test('confirm keeps within its time, and leaves each load one verdict', async () => {
  const phase = { duration: '5s', search: { rate: { min: 4, max: 64 }, holds: SLO, confirm: '4m' } };
  const { search, trials } = await run(phase);
  const long = trials.filter(({ start }) => start.confirming).map(({ end }) => end.sending_ms);
  expect(long).toHaveLength(5);
  expect(long.reduce((a, b) => a + b)).toBeGreaterThan(235_000);
  expect(long.reduce((a, b) => a + b)).toBeLessThanOrEqual(240_000.01);
  expect(search.loads.map(({ holds }) => holds)).toEqual(search.loads.map(({ load }) => load <= search.capacity));
  expect(search.at_capacity.metrics.slo_rate.value).toBeGreaterThanOrEqual(0.95);
  expect(search.interval[0]).toBeLessThan(search.capacity);
  expect(search.interval[1]).toBeGreaterThan(search.capacity);
});
