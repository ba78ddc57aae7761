import { describe, expect, test } from 'vitest';
import { exactly } from '../../src/core/spread';
import { broken, countBy, interrupt, pluck, S, steady, takes, times, trial, whole } from './virtual';

const failing = whole('', { status: 500 });
const stage = (name, durationMs, keys) => ({ name, durationMs, ...keys });

describe.each([1, 4])('on %i threads', (threads) => {
  const run = (answer, load, setting = {}) => trial(answer, { threads, load, ...setting });

  test('a queue behind the cap is wait, not latency', async () => {
    const { records } = await run(takes(500), { ...steady(10), requests: 8, concurrency: 1 });
    expect(pluck(records, 'wait_ms')).toEqual(times(8, (index) => 400 * index));
    for (const record of records)
      expect(record).toMatchObject({ e2e_ms: 500, lag_ms: 0, due_ms: 100 * record.session });
  });

  test('one request every 3 s, and a prompt end', async () => {
    const { calls, endedMs } = await run(takes(10), { ...steady(1 / 3), requests: 6 });
    expect(calls.map((call) => Math.round(call.at))).toEqual(times(6, (index) => 3000 * index));
    expect(endedMs).toBeCloseTo(15_010);
  });

  test.each([1, 2])('conversations grow at concurrency %i', async (concurrency) => {
    const { calls, peak } = await run(
      takes(10),
      { sessions: 4, concurrency },
      { workload: { turns: 3 }, server: { headers: { s: '{{session}}' } } },
    );
    const lengths = {};
    for (const { headers, body } of calls) lengths[headers.s] = [...(lengths[headers.s] ?? []), body.messages.length];
    expect([Object.values(lengths), peak]).toEqual([times(4, () => [1, 3, 5]), concurrency]);
  });

  test('the cap holds exactly, and is used, whichever thread is slow', async () => {
    const { peak, statuses, calls } = await run(({ index }) => takes(index % 4 ? 10 : 900), {
      ...steady(1000),
      requests: 200,
      concurrency: 6,
    });
    expect([peak, statuses]).toEqual([6, { ok: 200 }]);
    expect(new Set(pluck(calls.slice(6), 'open'))).toEqual(new Set([6]));
  });

  test('what is queued when the time runs out is not_sent', async () => {
    const { statuses, calls, result } = await run(takes(450), { ...steady(10), durationMs: 1000, concurrency: 1 });
    expect([statuses, pluck(calls, 'at'), result.sendingMs]).toEqual([{ ok: 3, not_sent: 7 }, [0, 450, 900], 1000]);
  });

  test('stages raise and lower the concurrency with no drain between', async () => {
    const stages = [
      stage('low', 1000, { concurrency: 2 }),
      stage('high', 1000, { concurrency: 6 }),
      stage('after', 1000, { concurrency: 1 }),
    ];
    const { calls, records } = await run(takes(300), { stages });
    expect(countBy(calls, 'at')).toEqual({
      0: 2,
      300: 2,
      600: 2,
      900: 2,
      1000: 4,
      1200: 2,
      1300: 4,
      1500: 2,
      1600: 4,
      1800: 2,
      1900: 4,
      2200: 1,
      2500: 1,
      2800: 1,
    });
    expect(countBy(records, 'stage')).toEqual({ low: 8, high: 22, after: 3 });
  });

  test('stages of rates, one of them silent', async () => {
    const stages = [stage('a', 1000, steady(2)), stage('quiet', 1000, steady(0)), stage('b', 1000, steady(4))];
    expect(pluck((await run(takes(5000), { stages, arrival: 'constant' })).calls, 'at')).toEqual([
      0, 500, 2000, 2250, 2500, 2750,
    ]);
  });

  test('users start spread out, think, and share a smaller cap', async () => {
    const workload = { turns: 2, think: 1000 };
    const { records } = await run(takes(100), { users: 4, spreadMs: 400, sessions: 4 }, { workload });
    expect(pluck(records, 'sent_ms')).toEqual([0, 1100, 100, 1200, 200, 1300, 300, 1400]);
    expect(records[1]).toMatchObject({ think_ms: 1000, think_actual_ms: 1000 });
    const capped = await run(takes(100), { users: 4, concurrency: 1, sessions: 4 }, { workload });
    expect([capped.peak, pluck(capped.records, 'wait_ms')]).toEqual([1, [0, 0, 100, 0, 200, 0, 300, 0]]);
  });

  test('`sessions`, `requests` and `duration`: whichever comes first', async () => {
    const sent = async (load) => {
      const { calls, result } = await run(takes(100), { concurrency: 2, ...load }, { workload: { turns: 3 } });
      return [calls.length, result.sendingMs];
    };
    expect(await sent({ sessions: 2, durationMs: 60_000 })).toEqual([6, 200]);
    expect(await sent({ sessions: 100, durationMs: 450 })).toEqual([10, 450]);
    expect(await sent({ sessions: 100, requests: 7 })).toEqual([7, 300]);
    expect(await sent({ requestsPerUser: 4 })).toEqual([8, 300]);
  });

  test('the drain runs from the last send of all', async () => {
    const { records } = await run(takes(250), { ...steady(10), requests: 8, drainMs: 100 });
    expect(pluck(records, 'status')).toEqual([...times(6, () => 'ok'), 'unfinished', 'unfinished']);
  });

  test('`pace: turns` in order goes round the sessions', async () => {
    const { records } = await run(
      takes(10),
      { ...steady(10), pace: 'turns', order: 'fifo', sessions: 3 },
      { workload: { turns: 3 } },
    );
    expect(pluck(records, 'sent_ms')).toEqual([0, 300, 600, 100, 400, 700, 200, 500, 800]);
  });

  test('`pace: turns` at random mixes old sessions with new, one turn an arrival', async () => {
    const { records, calls } = await run(
      takes(10),
      { ...steady(10), pace: 'turns', sessions: 20 },
      { workload: { turns: 3 } },
    );
    expect(pluck(calls, 'at')).toEqual(times(60, (index) => 100 * index));
    expect(countBy(records, 'turn')).toEqual({ 0: 20, 1: 20, 2: 20 });
    expect(calls.slice(0, 20).some((call) => call.body.messages.length > 1)).toBe(true);
  });

  test('`pace: turns` skips an arrival that finds no session, or no room', async () => {
    const load = { ...steady(10), pace: 'turns', order: 'fifo' };
    for (const keys of [{ sessions: 1 }, { sessions: 9, concurrency: 1, requests: 3 }]) {
      const { calls, result } = await run(takes(250), { ...load, ...keys }, { workload: { turns: 3 } });
      expect([pluck(calls, 'at'), result.skippedArrivals]).toEqual([[0, 300, 600], 4]);
    }
  });

  test('max_errors as a count, and as a share', async () => {
    const counted = await run(failing, { requests: 100, maxErrors: { count: 3 } });
    expect([counted.calls.length, counted.result.tooManyErrors]).toEqual([4, true]);
    const answer = ({ index }) => (index % 4 ? takes(10) : failing);
    const shared = await run(answer, { requests: 100, maxErrors: { share: 0.2 } });
    expect([shared.calls.length, shared.result.tooManyErrors]).toEqual([20, true]);
    expect((await run(answer, { requests: 100, maxErrors: { share: 0.3 } })).result.tooManyErrors).toBe(false);
  });

  test('errors after the last send count against max_errors', async () => {
    const answer = ({ index }) => (index === 0 ? takes(1) : [[500, broken('connection')]]);
    const { result } = await run(answer, { requests: 4, concurrency: 4, maxErrors: { count: 2 } });
    expect(result.tooManyErrors).toBe(true);
  });

  test('a dead server does not make a closed loop spin', async () => {
    expect((await run([[0, broken('connection')]], { durationMs: 1000 })).statuses).toEqual({ connection_error: 50 });
  });

  test('an interrupt cancels what is open, and accounts for the queue', async () => {
    const { statuses, endedMs, calls } = await run(
      S,
      { ...steady(10), durationMs: 60_000, concurrency: 2 },
      { events: [[550, interrupt]] },
    );
    expect([statuses, endedMs, pluck(calls, 'closedAt')]).toEqual([{ cancelled: 2, not_sent: 4 }, 550, [550, 550]]);
  });

  test.each([{ concurrency: 3 }, steady(10)])('a stop before the start sends nothing: %j', async (load) => {
    const { records, calls } = await run(S, { ...load, durationMs: 60_000 }, { before: interrupt });
    expect([records, calls]).toEqual([[], []]);
  });

  test('`cancel` hangs up at its time, and spares a reply that ended first', async () => {
    const cancelling = (ms) => run(S, { requests: 1 }, { workload: { cancel: { share: 1, afterMs: exactly(ms) } } });
    const { record, calls } = await cancelling(510);
    expect(record).toMatchObject({ status: 'cancelled', e2e_ms: 510, output_tokens: 16 });
    expect(calls[0]).toMatchObject({ aborted: true, closedAt: 510 });
    expect((await cancelling(1300)).statuses).toEqual({ ok: 1 });
  });

  test.each([{ concurrency: 4 }, steady(50), { ...steady(50), pace: 'turns' }])(
    'machines split the sessions: %j',
    async (load) => {
      for (const index of [0, 1]) {
        const { records } = await run(
          takes(10),
          { ...load, sessions: 6 },
          { workload: { turns: 2 }, shard: { index, count: 2 } },
        );
        expect(pluck(records, 'session')).toEqual([0, 0, 2, 2, 4, 4].map((session) => session + index));
      }
    },
  );

  test('a machine with no share of the cap ends', async () => {
    expect((await run(S, { users: 4, concurrency: 1, requests: 10 }, { shard: { index: 1, count: 2 } })).calls).toEqual(
      [],
    );
  });
});

test('200 a second for 50 s does not drift, however slow the replies', async () => {
  const { records } = await trial(takes(5000), { load: { ...steady(200), durationMs: 50_000 } });
  expect(pluck(records, 'sent_ms')).toEqual(times(10_000, (index) => 5 * index));
});

test('a pause of the runner is lag, and moves no due time', async () => {
  const pause = (_, time) => {
    time.now += 1000;
  };
  const { records } = await trial(takes(10), { load: { ...steady(4), requests: 8 }, events: [[100, pause]] });
  expect(pluck(records, 'lag_ms')).toEqual([0, 850, 600, 350, 100, 0, 0, 0]);
  expect(pluck(records, 'due_ms')).toEqual(times(8, (index) => 250 * index));
});
