import { describe, expect, test } from 'vitest';
import { judgeFixedLimit } from '../../src/gates/fixed-limit';
import { failed, measured, ok, summed, times, trial } from './support';

const values = ({ engine }) => Object.fromEntries(Object.entries(engine).map(([name, { value }]) => [name, value]));

/** vLLM's series once it has served `n` of the requests that `ok` makes, each of which the runner saw at 200 ms. */
function vllm(n, gauges = {}) {
  const histogram = (name, seconds) => ({ [`${name}_seconds_sum`]: seconds * n, [`${name}_seconds_count`]: n });
  const series = {
    ...histogram('time_to_first_token', 0.17),
    ...histogram('request_queue_time', 0.05),
    ...histogram('request_prefill_time', 0.1),
    ...histogram('request_decode_time', 0.99),
    prompt_tokens_total: 100 * n,
    prefix_cache_queries_total: 100 * n,
    prefix_cache_hits_total: 40 * n,
    num_preemptions_total: n / 5,
    spec_decode_num_drafts_total: 20 * n,
    spec_decode_num_draft_tokens_total: 60 * n,
    spec_decode_num_accepted_tokens_total: 30 * n,
    num_requests_running: 0,
    num_requests_waiting: 0,
    kv_cache_usage_perc: 0,
    ...gauges,
  };
  return Object.fromEntries(Object.entries(series).map(([name, value]) => [`vllm:${name}`, value]));
}

const BUSY = { num_requests_running: 4, num_requests_waiting: 2, kv_cache_usage_perc: 0.3 };
/** It had served 1,000 requests before the trial. */
const scrapesOf = (served, url = 'a', busy = BUSY) =>
  [vllm(1000), vllm(1000 + served / 2, busy), vllm(1000 + served)].map((values, round) => ({
    url,
    at_ms: 2000 * round - 1,
    values,
  }));
const requests = (fields?) => times(20, (index) => ok(100 * index, fields));

function verdictOf(check, ...trials) {
  const { readings, summary } = measured(trials, { checks: [check] });
  return judgeFixedLimit(readings[0], readings[0].check.limit.value, summary);
}

describe('from scrapes', () => {
  test('means are of the trial alone, and the time outside is the difference of the two TTFTs', () => {
    expect(values(summed(trial(requests(), { scrapes: scrapesOf(20) })))).toEqual({
      queue_time: 50,
      prefill_time: 100,
      decode_time: 990,
      outside_time: expect.closeTo(30, 6),
      prefill_tps: 600,
      running: 4,
      waiting: 2,
      kv_usage: 0.3,
      preemptions: 4,
      cache_hit_rate: 0.4,
      acceptance_rate: 0.5,
      acceptance_length: 2.5,
    });
  });

  test('replicas add up, and the fullest KV cache does not hide in their mean', () => {
    const scrapes = [...scrapesOf(10), ...scrapesOf(10, 'b', { ...BUSY, kv_cache_usage_perc: 1 })];
    expect(values(summed(trial(requests(), { scrapes })))).toMatchObject({ queue_time: 50, running: 8, kv_usage: 1 });
  });

  test('with other traffic on the server, the two TTFTs are not subtracted', () => {
    expect(values(summed(trial(requests(), { scrapes: scrapesOf(30) })))).toMatchObject({
      queue_time: 50,
      outside_time: null,
    });
  });

  test('means that other requests dilute cannot pass, and further choices are not other requests', () => {
    const shared = trial(requests(), { scrapes: scrapesOf(40) });
    expect(summed(shared).warnings.map(({ code }) => code)).toContain('other_traffic');
    expect(['engine.queue_time < 1s', 'engine.waiting < 5'].map((check) => verdictOf(check, shared).verdict)).toEqual([
      'inconclusive',
      'pass',
    ]);
    expect(
      verdictOf('engine.queue_time < 1s', trial(requests({ choices: 2 }), { scrapes: scrapesOf(40) })).verdict,
    ).toBe('pass');
  });

  test('background load is in both TTFTs', () => {
    const records = [...requests(), ...requests({ background: true, measured: false, ttft_ms: 220 })];
    expect(values(summed(trial(records, { scrapes: scrapesOf(40) }))).outside_time).toBeCloseTo(40, 6);
  });

  test('a check cannot pass on one replica of two, or on an idle server that was scraped by mistake', () => {
    const half = trial(requests(), { scrapes: scrapesOf(10) });
    expect(summed(half).warnings.map(({ code }) => code)).toContain('unscraped');
    expect(verdictOf('engine.queue_time < 1s', half)).toMatchObject({
      verdict: 'inconclusive',
      explanation: expect.stringContaining('did not count 10 requests'),
    });
    expect(verdictOf('engine.waiting <= 1', half).verdict).toBe('fail');
    const idle = trial(requests(), { scrapes: scrapesOf(0, 'a', {}) });
    expect(
      ['engine.waiting == 0', 'engine.preemptions == 0', 'engine.queue_time < 1s'].map(
        (check) => verdictOf(check, idle).verdict,
      ),
    ).toEqual(['inconclusive', 'inconclusive', 'no_data']);
  });

  test("requests that timed out are in none of the engine's means, so those cannot pass", () => {
    const records = [...requests(), failed(0, { status: 'timeout', e2e_ms: 3000 })];
    expect(verdictOf('engine.queue_time < 1s', trial(records, { scrapes: scrapesOf(20) })).verdict).toBe(
      'inconclusive',
    );
    expect(verdictOf('engine.queue_time < 1s', trial(requests(), { scrapes: scrapesOf(20) })).verdict).toBe('pass');
  });

  test('under a growing queue, a span has the means of its own requests and not of those that ended in it', () => {
    // Request i falls due at i seconds, queues for i seconds, and ends 2i + 0.5 seconds in.
    const records = times(10, (index) => ok(1000 * index, { e2e_ms: 1000 * index + 500 }));
    const scrapes = times(41, (round) => {
      const ended = Math.min(10, Math.ceil(round / 4));
      const queue = {
        request_queue_time_seconds_count: ended,
        request_queue_time_seconds_sum: (ended * (ended - 1)) / 2,
      };
      return { url: 'a', at_ms: 500 * round, values: vllm(ended, queue) };
    });
    const point = summed(trial(records, { scrapes, sending: 10_000 }), { settle_ms: 4000, window_ms: 3000 });
    expect([point, ...point.by.window].map((figures) => values(figures).queue_time)).toEqual([6500, 5000, 8000]);
  });

  test('a trial whose last scrape failed leaves the point without a mean', () => {
    const broken = [...scrapesOf(20).slice(0, 2), { url: 'a', at_ms: 3999, error: 'refused' }];
    const trials = [
      trial(requests(), { scrapes: scrapesOf(20) }),
      trial(requests(), { scrapes: broken, start: { trial: 1 } }),
    ];
    expect(values(summed(trials))).toMatchObject({ queue_time: null, preemptions: null, outside_time: null });
  });

  test('a peak cannot pass on the trials in which it happened to be seen', () => {
    const beside = (scrapes) => [
      trial(requests(), { scrapes: scrapesOf(20) }),
      trial(requests(), { scrapes, start: { trial: 1 } }),
    ];
    const allFailed = scrapesOf(20).map(({ url, at_ms }) => ({ url, at_ms, error: 'refused' }));
    const cases = [scrapesOf(20), allFailed, scrapesOf(20).toSpliced(1, 1)];
    expect(cases.map((scrapes) => verdictOf('engine.waiting <= 5', ...beside(scrapes)).verdict)).toEqual([
      'pass',
      'inconclusive',
      'no_data',
    ]);
  });

  test('a workload of a mix is not given the figures of the whole server', () => {
    const { by } = summed(trial([...requests(), ...requests({ workload: 'other' })], { scrapes: scrapesOf(40) }));
    expect(by.workload.map(({ engine }) => engine)).toEqual([undefined, undefined]);
    expect(by.url[0].engine.queue_time.value).toBe(50);
  });
});

describe('from replies', () => {
  const timed = (engine, fields = {}) => ({ engine, cached_tokens: 20, ...fields });

  test('each group has its own, and drafts count where there were any', () => {
    const drafts = { drafted: 10, accepted: 4, drafts: 2 };
    const records = [
      ok(0, timed({ queue_ms: 10, prefill_ms: 160, decode_ms: 990, ...drafts })),
      ok(0, timed({ queue_ms: 130, prefill_ms: 40, decode_ms: 1000 }, { turn: 1 })),
    ];
    const point = summed(trial(records));
    expect(values(point)).toMatchObject({
      queue_time: 70,
      prefill_time: 100,
      decode_time: 995,
      outside_time: 30,
      prefill_tps: 800,
    });
    expect(values(point)).toMatchObject({
      cache_hit_rate: 0.2,
      acceptance_rate: 0.4,
      acceptance_length: 3,
      running: null,
      preemptions: null,
    });
    expect(point.by.turn.map((group) => values(group).prefill_tps)).toEqual([500, 2000]);
  });

  test('a mean over some of the replies does not pass for all', () => {
    expect(values(summed(trial([ok(0, timed({ prefill_ms: 10 })), ok(0)]))).prefill_time).toBeNull();
  });

  test('a prompt that may have been cached gives no speed', () => {
    const speed = (fields) => values(summed(trial([ok(0, { engine: { prefill_ms: 10 }, ...fields })]))).prefill_tps;
    expect(
      [
        {},
        { planned_cached_tokens: 64 },
        { planned_cached_tokens: 0, repeated: true },
        { planned_cached_tokens: 0 },
      ].map(speed),
    ).toEqual([null, null, null, 10_000]);
  });
});

test('background load has figures of its own, and is in none of the others', () => {
  const behind = { background: true, measured: false, workload: 'batch' };
  const records = [...requests(), ok(0, { ...behind, ttft_ms: 900 }), failed(10, behind)];
  const point = summed(trial(records), { settle_ms: 1000, cost_per_hour: 1 });
  expect(point.background.counts).toMatchObject({ total: 2, ok: 1, http_error: 1 });
  expect([point.background.metrics.ttft.mean, point.background.metrics.cost.value, point.metrics.ttft.max]).toEqual([
    900,
    null,
    200,
  ]);
  expect(summed(trial(requests())).background).toBeUndefined();
});

test('errors that differ only in a number or an id are one kind, and other HTTP statuses are not', () => {
  const limited = times(39, (index) =>
    failed(index, { error: `HTTP 429: Retry in ${index}.5s (request req_a${index}f)` }),
  );
  const { errors } = summed(trial([...limited, failed(50, { error: 'HTTP 503: Retry in 1.5s (request req_a1f)' })]));
  expect(errors.map(({ count, message }) => [count, message])).toEqual([
    [39, 'HTTP 429: Retry in 0.5s (request req_a0f)'],
    [1, 'HTTP 503: Retry in 1.5s (request req_a1f)'],
  ]);
});

describe('the profile', () => {
  test("a step's time leaves out the gap that another prompt held up", () => {
    // The second prompt is read from 600 ms to 900 ms, and the first reply stands still meanwhile.
    const stalled = [...new Array(20).fill(20), 300, ...new Array(29).fill(30)];
    const first = ok(0, { itl_ms: stalled, e2e_ms: 1770 });
    const second = ok(600, { ttft_ms: 300, itl_ms: new Array(29).fill(30), output_tokens: 30, e2e_ms: 1170 });
    const { profile } = summed(trial([first, second]));
    expect(profile.steps.map(({ streams, ms }) => [streams, ms])).toEqual([
      [1, 20],
      [2, 30],
    ]);
    expect(profile).toMatchObject({ most_streaming: 2, beyond_most_ms: 0, lone_prompts: [{ n: 2, ttft_ms: 250 }] });
  });

  test('of a large trial comes from a sample of all of it', () => {
    const records = function* () {
      for (let index = 0; index < 20_000; index++) yield ok(2000 * index, { ttft_ms: index < 5000 ? 100 : 200 });
    };
    const [lone] = summed(trial(records, { sending: 4e7 })).profile.lone_prompts;
    expect(lone.ttft_ms).toBe(200);
    expect(lone.n).toBeLessThan(4100);
  });
});

test('the worst requests of an SLO check are those that went furthest over a limit, and not the longest', () => {
  const records = [
    ok(0, { session: 1, ttft_ms: 310, e2e_ms: 9000 }),
    ok(0, { session: 2, ttft_ms: 900 }),
    ok(0, { session: 3, tpot_ms: 60 }),
  ];
  const [{ worst }] = measured(trial(records), { checks: ['slo_rate >= 99%'], slo: { ttft: 300, tpot: 30 } }).readings;
  expect(worst).toEqual(
    [2, 3, 1].map((session) => ({ trial: 0, session, turn: 0, status: 'ok', value: session === 1 ? 9000 : 1200 })),
  );
});
