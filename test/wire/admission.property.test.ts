import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runs } from '../support/fuzz';
import { broken, interrupt, steady, takes, trial, whole } from './virtual';

const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const upTo = (max) => fc.integer({ min: 1, max });
const defined = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));
const rate = upTo(60).map((perSecond) => steady(perSecond).rate);
const stage = fc.oneof(
  fc.record({ concurrency: upTo(6), durationMs: upTo(400) }),
  fc.record({ rate, concurrency: maybe(upTo(6)), durationMs: upTo(400) }),
);
const shape = fc.oneof(
  fc.record({ concurrency: upTo(6), users: maybe(upTo(8)), spreadMs: fc.nat(300) }),
  fc.record({ rate, concurrency: maybe(upTo(6)), arrival: fc.constantFrom('poisson', 'constant') }),
  fc.record({
    rate,
    concurrency: maybe(upTo(6)),
    pace: fc.constant('turns'),
    order: fc.constantFrom('fifo', 'random'),
    sessions: upTo(8),
  }),
  fc.record({ stages: fc.array(stage, { minLength: 1, maxLength: 3 }) }),
);
const stops = fc
  .record({ requests: maybe(upTo(30)), sessions: maybe(upTo(12)), durationMs: maybe(upTo(900)) })
  .filter((keys) => Object.keys(defined(keys)).length > 0);
const extras = fc.record({ drainMs: maybe(fc.nat(200)), maxErrors: maybe(fc.record({ count: fc.nat(5) })) });
const reply = fc.oneof(
  { weight: 5, arbitrary: upTo(300).map(takes) },
  fc.constantFrom(whole('', { status: 503 }), [[0, broken('connection')]], []),
);
const situation = fc.record({
  load: fc.tuple(stops, shape, extras).map((parts) => Object.assign({}, ...parts.map(defined))),
  replies: fc.array(reply, { minLength: 1, maxLength: 9 }),
  turns: maybe(upTo(3)),
  think: fc.nat(100),
  threads: upTo(4),
  hopMs: fc.constantFrom(0, 3),
  stopAt: fc.option(fc.nat(600), { freq: 2 }),
  retries: maybe(fc.constant({ count: 2, waitMs: 30, withinMs: Infinity, onAny: false })),
});

function capAt({ stages = [], concurrency = Infinity }, ms) {
  let untilMs = 0;
  for (const level of stages) {
    untilMs += level.durationMs;
    if (ms < untilMs) return level.concurrency ?? Infinity;
  }
  return concurrency;
}

test('no load hangs, overshoots, or loses or repeats a request', { timeout: 0 }, async () => {
  const holds = async ({ load, replies, turns, think, stopAt, retries, ...crew }) => {
    const { records, calls } = await trial(({ index }) => replies[index % replies.length], {
      ...crew,
      load,
      workload: defined({ turns, think }),
      server: { timeoutMs: 500, retries },
      events: stopAt === null ? [] : [[stopAt, interrupt]],
    });
    const sent = records.filter((record) => record.attempts > 0);
    const durationMs = Math.min(
      load.durationMs ?? Infinity,
      load.stages?.reduce((sum, level) => sum + level.durationMs, 0) ?? Infinity,
    );
    expect(new Set(records.map(({ session, turn }) => `${session} ${turn}`)).size).toBe(records.length);
    expect(sent.reduce((sum, record) => sum + record.attempts, 0)).toBe(calls.length);
    expect(sent.length).toBeLessThanOrEqual(load.requests ?? Infinity);
    expect(records.filter((record) => record.session >= (load.sessions ?? Infinity))).toEqual([]);
    expect(sent.filter((record) => record.sent_ms < record.due_ms || record.wait_ms < 0)).toEqual([]);
    expect(
      calls.filter(
        (call) => call.closedAt === undefined || call.at > Math.min(durationMs + crew.hopMs, stopAt ?? Infinity),
      ),
    ).toEqual([]);
    // A retry keeps the place that it took under an earlier stage's cap.
    if (!(retries && load.stages)) {
      const over = (call) =>
        call.open > Math.max(...[0, 1, 2, 3].map((back) => capAt(load, call.at - Math.min(back, crew.hopMs))));
      expect(calls.filter(over)).toEqual([]);
    }
    const undisturbed = durationMs === Infinity && stopAt === null && !load.maxErrors && load.drainMs === undefined;
    if (undisturbed && !load.sessions) expect(sent).toHaveLength(load.requests);
    if (undisturbed && !load.requests) expect(records).toHaveLength(load.sessions * (turns ?? 1));
  };
  await fc.assert(fc.asyncProperty(situation, holds), runs(600));
});
