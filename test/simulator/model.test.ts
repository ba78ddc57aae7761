import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolveConfig } from '../../src/simulator/config';
import { PrefixCache } from '../../src/simulator/model/cache';
import { TokenContext } from '../../src/simulator/model/context';
import { Generation } from '../../src/simulator/model/job';
import { Scheduler } from '../../src/simulator/model/scheduler';
import { tokenize } from '../../src/simulator/model/tokens';
import { keyOf, randomFrom } from '../../src/util/random';
import { ids } from './support';

const BASE = { ttft: '100ms', itl: '10ms', prefill_speed: 1000, decode_slowdown: 0 };
const scheduler = (settings = {}, seed = 1) =>
  new Scheduler(resolveConfig({ ...BASE, ...settings }), randomFrom(keyOf(seed)));
const job = (prompt: number[], output: number) => new Generation(new TokenContext(16).append(prompt), output, 'length');

function run(engine: Scheduler, jobs: Generation[], gap = 0) {
  for (const [index, each] of jobs.entries()) engine.submit(each, index * gap);
  engine.advance(1e9);
  return jobs;
}

test('the first token waits for the uncached prefill, and the rest come an itl apart', () => {
  const [cold, warm] = run(scheduler(), [job(ids(160), 5), job(ids(200), 5)], 1000);
  expect(cold).toMatchObject({ cachedTokens: 0, firstTokenAt: 260, endedAt: 300 });
  expect(warm).toMatchObject({ cachedTokens: 160, firstTokenAt: 1140, endedAt: 1180 });
});

test('prompts are read one at a time, and a burst shares its prefix', () => {
  const jobs = run(scheduler(), [job(ids(160), 1), job(ids(170), 1), job(ids(50, 999), 1)]);
  expect(jobs.map((each) => each.firstTokenAt)).toEqual([260, 270, 320]);
});

test('a repeated prompt still computes its last page', () => {
  expect(run(scheduler(), [job(ids(64), 1), job(ids(64), 1)])[1].cachedTokens).toBe(48);
});

test.each([
  [1, 10],
  [2, 20],
  [3, 30],
])('%i requests in a batch of 3 decode at %i ms a token', (count, itl) => {
  const engine = scheduler({ max_batch: 3, decode_slowdown: 2, prefill_speed: 'unlimited' });
  const jobs = run(
    engine,
    ids(count).map((i) => job([i], 11)),
  );
  expect(jobs.map((each) => each.endedAt)).toEqual(jobs.map(() => 100 + 10 * itl));
});

test('past the batch requests queue, past the queue they are refused, and an abort frees a place', () => {
  const engine = scheduler({ max_batch: 1, max_queue: 1 });
  const jobs = [job(ids(5000), 2), job([7], 2), job([8], 2)];
  expect(jobs.map((each) => engine.submit(each, 0))).toEqual([true, true, false]);
  engine.abort(jobs[0], 30);
  engine.advance(1e9);
  expect(jobs[1]).toMatchObject({ firstTokenAt: 131, endedAt: 141 });
  expect(engine.cache.match(jobs[0].context.pages)).toBe(0);
});

test('latency is flat below capacity and climbs past it', () => {
  // Four places, each held for 200 ms: 20 requests a second.
  const lastTtft = (rate: number) => {
    const jobs = ids(200).map((i) => job([i], 11));
    const last = run(scheduler({ max_batch: 4, prefill_speed: 'unlimited' }), jobs, 1000 / rate)[199];
    return last.firstTokenAt - last.arrivedAt;
  };
  expect([5, 10, 20, 40].map(lastTtft)).toEqual([100, 100, 100, 100 + 49 * 100]);
});

test('times do not depend on when the clock is read, even below a millisecond', () => {
  const engine = scheduler({ itl: '250us' });
  const long = job([1], 4001);
  engine.submit(long, 0);
  for (let now = 0; now < 2000; now += 7.3) engine.advance(now);
  expect(long.endedAt).toBe(1101);
});

test('jitter stays in its bounds and follows the seed', () => {
  const ttfts = (seed: number) => {
    const jobs = ids(100).map((i) => job([i], 1));
    run(scheduler({ jitter: 0.2, prefill_speed: 'unlimited' }, seed), jobs, 1000);
    return jobs.map((each) => each.firstTokenAt - each.arrivedAt);
  };
  expect(ttfts(1)).toEqual(ttfts(1));
  expect(ttfts(1)).not.toEqual(ttfts(2));
  expect(Math.min(...ttfts(1))).toSatisfy((ms) => ms >= 80 && ms < 85);
  expect(Math.max(...ttfts(1))).toSatisfy((ms) => ms > 115 && ms <= 120);
});

test('the cache agrees with a plain list of prefixes in order of use', () => {
  const sequences = fc.array(fc.array(fc.nat(2), { maxLength: 8 }), { maxLength: 60, size: 'max' });
  const agrees = (capacity: number, all: number[][]) => {
    const cache = new PrefixCache(capacity);
    let held: string[] = [];
    for (const pages of all) {
      const prefixes = pages.map((_, i) => pages.slice(0, i + 1).join());
      expect(cache.match(pages)).toBe(prefixes.filter((prefix) => held.includes(prefix)).length);
      cache.store(pages);
      held = [...new Set([...prefixes, ...held])].slice(0, capacity);
    }
  };
  fc.assert(fc.property(fc.nat(30), sequences, agrees), { seed: 1, numRuns: 200 });
});

test('a word is a token, whatever the script or the space around it', () => {
  expect(tokenize('  héllo\n\n世界\tfox a ')).toEqual(tokenize('héllo 世界 fox a'));
  expect(new Set(tokenize('héllo 世界 fox Fox a')).size).toBe(5);
  expect(tokenize(' \n')).toHaveLength(0);
});

test('a duration without a unit is refused by name', () => {
  expect(() => resolveConfig({ itl: '20' })).toThrow('itl: "20" is not a duration');
});

test('with prefill_stall, reading a prompt holds up the requests that are decoding', () => {
  // The first decodes from 110 ms on. The second arrives at 205 ms, and is read for 80 ms.
  const ends = [0, 0.5, 1].map((prefill_stall) =>
    run(scheduler({ prefill_stall }), [job(ids(10), 21), job(ids(80, 999), 1)], 205),
  );
  expect(ends.map(([first]) => first.endedAt)).toEqual([310, 350, 390]);
  expect(ends.map(([, second]) => second.firstTokenAt)).toEqual([385, 385, 385]);
});

test('a prompt that does not fit in kv_tokens waits, although the batch has room', () => {
  const [first, second] = run(scheduler({ kv_tokens: 150 }), [job(ids(100), 11), job(ids(100, 999), 1)]);
  expect([first.endedAt, second.prefillAt]).toEqual([300, 300]);
});

test('when outputs fill kv_tokens, the newest request is preempted, read again, and gives the same reply', () => {
  const jobs = () => [job(ids(10), 60), job(ids(10, 999), 60)];
  const engine = scheduler({ kv_tokens: 100, cache_size: 0 });
  const [first, second] = run(engine, jobs());
  expect([first.preemptions, second.preemptions, engine.tally.preemptions, engine.tokensInUse]).toEqual([0, 1, 1, 0]);
  expect(second.output).toEqual(run(scheduler(), jobs())[1].output);
  // It had 40 tokens. Once the first has ended, its 50 are read, the next comes after the ttft, and 19 follow.
  expect([first.endedAt, second.firstTokenAt, second.endedAt]).toEqual([700, 120, 700 + 50 + 100 + 190]);
});

test('under any limit on memory, every request ends with all its tokens, and the batch stays within it', () => {
  const requests = fc.array(fc.record({ input: fc.integer({ min: 1, max: 60 }), output: fc.nat(40) }), {
    maxLength: 12,
  });
  fc.assert(
    fc.property(requests, fc.integer({ min: 100, max: 300 }), fc.nat(30), (sizes, kv_tokens, gap) => {
      const engine = scheduler({ kv_tokens, prefill_stall: 1, max_batch: 5 });
      const jobs = sizes.map(({ input, output }, index) => job(ids(input, 1000 * index), output));
      for (const [index, each] of jobs.entries()) engine.submit(each, index * gap);
      while (engine.nextDue < Infinity) {
        engine.advance(engine.nextDue);
        expect(engine.tokensInUse).toBeLessThanOrEqual(kv_tokens);
      }
      expect(jobs.map((each) => [each.state, each.output.length])).toEqual(sizes.map(({ output }) => ['done', output]));
    }),
    { seed: 1, numRuns: 100 },
  );
});
