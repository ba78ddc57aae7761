// What a figure leaves out buys no pass, and costs a healthy server none. In virtual time, so every figure is exact.
import { describe, expect, test } from 'vitest';
import { DONE, delta, usage } from '../support/frames';
import { head, stream, times, whole } from '../wire/virtual';
import { judged } from './judged';

const WORD = delta({ content: ' w' });
const ending = (count, reason = 'length') => delta({}, reason) + usage(8, count) + DONE;
/** The first token after 50 ms, and the others 10 ms apart. */
const healthy = ({ body: { max_tokens: count } }, ttftMs = 50) =>
  stream([...times(count, (token) => [ttftMs + 10 * token, WORD]), [ttftMs + 10 * (count - 1), ending(count)]]);
const everyOther = (answer) => (call) => (call.index % 2 ? answer : healthy(call));
const HALF_HANG = everyOther([]);
const BUFFERED = stream([[140, WORD.repeat(10) + ending(10)]]);
const EMPTY = stream([[5, ending(0, 'stop')]]);
const STEADY = { rate: 20, arrival: 'constant', duration: '10s' };

/** `answers` is one server's, or the old one's and the new one's. */
async function run(answers, assertions, { workload, server, options, slo, ...phase } = {}) {
  const entry = { protocol: 'openai-chat', url: 'http://127.0.0.1:1', ...server };
  const two = !Array.isArray(answers) && answers.old;
  const plan = {
    version: 1,
    slo,
    servers: two ? { old: entry, new: entry } : { new: entry },
    baseline: two ? { server: 'old' } : undefined,
    workloads: { chat: { input: 8, output: 10, ...workload } },
    phases: [{ run: 'chat', ...STEADY, ...(two && { sweep: { server: ['old', 'new'] }, repeat: 3 }), ...phase }],
    assertions,
  };
  const { summary } = await judged(plan, (name) => ({ answer: two ? answers[name] : answers }), options);
  const point = summary.points.at(-1);
  const results = summary.assertions.filter(({ implied }) => !implied);
  const codes = point?.warnings.map(({ code }) => code);
  return { summary, point, codes, results, verdicts: results.map(({ verdict }) => verdict) };
}
const CLOSED = { rate: undefined, arrival: undefined };

describe('requests that the server left waiting', () => {
  test('and that were cancelled fail a limit that their age had broken', async () => {
    const cancel = { share: '100%', after: '300ms' };
    const checks = ['ttft.p99 < 100ms', 'ttft.p99 < 1s', 'ttft.p25 < 100ms', 'slo_rate >= 90%', 'unanswered_rate < 1%'];
    const { verdicts, results, codes } = await run(HALF_HANG, checks, { workload: { cancel }, slo: { ttft: '100ms' } });
    expect(verdicts).toEqual(['fail', 'inconclusive', 'pass', 'fail', 'fail']);
    expect(results.map(({ value }) => value)).toEqual([300, 50, 50, 0.5, 0.5]);
    expect(codes).toContain('unanswered');
  });

  test('in the middle of a reply are not outvoted by replies that were cancelled before they could stall', async () => {
    const stalls = [
      [0, head(200)],
      [50, WORD],
      [60, WORD],
    ];
    const mostStall = (call) => (call.index % 4 ? stalls : healthy(call));
    const cutOff = { drain: '200ms', workload: { cancel: { share: '60%', after: '65ms' } } };
    const checks = ['tpot.p50 < 20ms', 'decode_tps.p50 > 50'];
    expect((await run(mostStall, checks, cutOff)).verdicts).toEqual(['inconclusive', 'inconclusive']);
    expect((await run(healthy, checks, cutOff)).verdicts).toEqual(['pass', 'pass']);
  });

  test('and that the drain cut off leave every kind of figure open', async () => {
    const checks = [
      'success_rate >= 99.9%',
      'error_rate <= 1%',
      'retry_rate <= 1%',
      'tpot.p99 < 1s',
      'itl.p90 < 1s',
      'e2e.mean < 1h',
      'decode_tps.p5 > 1',
      'output_tokens.min >= 10',
      'elapsed < 1h',
    ];
    const { summary, verdicts, results } = await run(HALF_HANG, checks, { drain: '3s' });
    expect([summary.verdict, ...verdicts]).toEqual(times(10, () => 'inconclusive'));
    expect(results[0]).toMatchObject({ value: 1, bounds: { low: 0.5, high: 1, left_out: { unanswered: 100 } } });
    expect(results[0].explanation).toMatch(/100 requests went unanswered.*anything from 50% to 100%/);
  });

  test('are no better than a baseline, and no worse than one that has them', async () => {
    const checks = ['success_rate >= baseline - 1pp', 'tpot.p95 <= baseline + 50%'];
    const worse = await run({ old: healthy, new: HALF_HANG }, checks, { drain: '3s' });
    expect(worse.verdicts).toEqual(['inconclusive', 'inconclusive']);
    const slower = (call) => healthy(call, 100);
    const doubted = await run({ old: HALF_HANG, new: slower }, ['tpot.p95 <= baseline - 50%'], { drain: '3s' });
    expect(doubted.verdicts).toEqual(['inconclusive']);
  });

  test('in a closed loop that fell silent', async () => {
    const dies = (call) => (call.at < 2000 ? healthy(call) : []);
    const checks = ['success_rate >= 99%', 'ttft.p95 < 100ms', 'tpot.p95 < 50ms', 'e2e.p95 < 1s'];
    const { verdicts } = await run(dies, checks, { ...CLOSED, concurrency: 4, duration: '12s', drain: '1s' });
    expect(verdicts).toEqual(['inconclusive', 'fail', 'inconclusive', 'fail']);
  });

  test('in the middle of a stream', async () => {
    const stalls = everyOther([
      [0, head(200)],
      [50, WORD],
      [60, WORD],
    ]);
    const { verdicts } = await run(stalls, ['ttft.p99 < 100ms', 'tpot.p99 < 1s', 'itl.max < 1s'], { drain: '3s' });
    expect(verdicts).toEqual(['pass', 'inconclusive', 'fail']);
  });

  test.each([
    ['behind the cap', healthy, { rate: 200, concurrency: 4 }],
    ['at the cap, paced by turns', healthy, { rate: 200, concurrency: 4, pace: 'turns', sessions: 5000 }],
    ["in the server's own queue", (call) => healthy(call, 50 + call.at / 2), { drain: '0s' }],
  ])('%s', async (_, answer, phase) => {
    const workload = phase.pace && { turns: 2 };
    const { verdicts, codes } = await run(answer, ['success_rate >= 99.9%'], { ...phase, workload });
    expect([verdicts, codes]).toEqual([['inconclusive'], expect.arrayContaining(['unanswered'])]);
  });

  test('until they timed out still count in a latency', async () => {
    const checks = ['error_rate <= 60%', 'ttft.p99 < 1s', 'ttft.p99 < 5s', 'ttft.p25 < 1s'];
    const { verdicts } = await run(HALF_HANG, checks, { server: { timeout: '2s' } });
    expect(verdicts).toEqual(['pass', 'fail', 'inconclusive', 'pass']);
  });

  test('keep a load from holding in a search', async () => {
    const capped = (call) => (call.open > 4 ? [] : healthy(call));
    const search = { concurrency: { min: 1, max: 16 }, holds: ['error_rate <= 1%'] };
    const { summary } = await run(capped, [], { ...CLOSED, search, duration: '2s', drain: '0s' });
    expect(summary.searches[0]).toMatchObject({ capacity: 4, limit: 'server' });
  });
});

test('first tokens that `cancel` hides leave the TTFT open, and nothing else', async () => {
  const spread = (call) => healthy(call, 20 * (1 + (call.index % 50)));
  const workload = { cancel: { share: '100%', after: '300ms' } };
  const { verdicts } = await run(spread, ['ttft.p90 < 500ms', 'ttft.p5 < 500ms', 'error_rate <= 1%'], { workload });
  expect(verdicts).toEqual(['inconclusive', 'pass', 'pass']);
});

test.each([
  ['no drain', { drain: '0s' }],
  ['no drain, on a ramp', { drain: '0s', rate: { from: 1, to: 200 } }],
  ['no drain, and long-tailed outputs', { drain: '0s', workload: { output: { median: 20, p99: 2000 } } }],
  ['no drain, and no streaming', { drain: '0s', server: { stream: false } }],
  ['users behind a cap', { ...CLOSED, users: 50, concurrency: 4, drain: '0s' }],
  ['a cancel after the first token', { workload: { cancel: { share: '50%', after: '80ms' } } }],
  ['a cancel before it', { workload: { cancel: { share: '30%', after: '10ms' } } }],
])('a healthy server passes with %s', async (_, phase) => {
  const message = { message: { content: ' w'.repeat(10) }, finish_reason: 'stop' };
  const answer = phase.server ? whole({ choices: [message] }, { at: 140 }) : healthy;
  const checks = ['success_rate >= 99.9%', 'e2e.p95 < 1m', 'unanswered_rate == 0', 'slo_rate >= 80%'];
  const { summary, point } = await run(answer, checks, { ...phase, slo: { ttft: '200ms' } });
  expect(point.counts.ok).toBeLessThan(point.counts.total);
  expect(summary.verdict).toBe('pass');
});

describe('replies that could not be timed', () => {
  test('pass only a limit that their whole time meets', async () => {
    const checks = ['tpot.p50 < 12ms', 'tpot.p99 < 16ms', 'decode_tps.p5 > 60', 'decode_tps.p5 > 70', 'itl.p99 < 1s'];
    const { verdicts, point, codes } = await run(BUFFERED, checks);
    expect(verdicts).toEqual(['inconclusive', 'pass', 'pass', 'inconclusive', 'inconclusive']);
    expect([point.metrics.tpot.p50, point.metrics.itl.p50, codes]).toEqual([null, null, ['not_streamed']]);
  });

  test('and likewise an slo', async () => {
    const under = (tpot) => run(BUFFERED, ['slo_rate >= 99%', 'goodput >= 15'], { slo: { tpot } });
    expect((await under('16ms')).verdicts).toEqual(['pass', 'pass']);
    expect((await under('12ms')).verdicts).toEqual(['inconclusive', 'inconclusive']);
  });

  test('are not hidden by those that could', async () => {
    const slow = everyOther(stream([[9000, WORD.repeat(10) + ending(10)]]));
    expect((await run(slow, ['tpot.p95 < 20ms', 'itl.p95 < 20ms', 'tpot.p25 < 20ms'])).verdicts).toEqual([
      'inconclusive',
      'inconclusive',
      'pass',
    ]);
  });

  test('decide nothing against a baseline, unless they are too few to matter', async () => {
    const against = async (answer) =>
      (await run({ old: healthy, new: answer }, ['tpot.p50 <= baseline + 90%'])).verdicts;
    expect(await against(BUFFERED)).toEqual(['inconclusive']);
    expect(await against((call) => (call.index === 7 ? BUFFERED : healthy(call)))).toEqual(['pass']);
  });

  test('end a search without a capacity', async () => {
    const search = { rate: { min: 5, max: 40 }, holds: ['tpot.p50 < 12ms'] };
    const { summary } = await run(BUFFERED, [], { rate: undefined, search });
    expect(summary).toMatchObject({ verdict: 'inconclusive', searches: [{ capacity: null, limit: 'unmeasured' }] });
  });

  test('a reply that ends while it still reasons has no time to its answer', async () => {
    const thinks = everyOther(stream([[50, delta({ reasoning: ' w' }) + ending(1)]]));
    expect((await run(thinks, ['time_to_answer.p90 < 1s', 'ttft.p90 < 1s'])).verdicts).toEqual([
      'inconclusive',
      'pass',
    ]);
  });
});

describe('replies that are empty or withheld', () => {
  test('meet no limit on TTFT', async () => {
    const checks = ['slo_rate >= 99%', 'ttft.p90 < 1s'];
    const { verdicts, point, codes } = await run(everyOther(EMPTY), checks, { slo: { ttft: '1s' } });
    expect([verdicts, point.metrics.slo_rate.value]).toEqual([['fail', 'inconclusive'], 0.5]);
    expect(codes).toContain('no_output');
  });

  test('give no throughput, whatever they claim', async () => {
    const { verdicts, codes } = await run(stream([[5, ending(200)]]), ['output_throughput >= 100']);
    expect([verdicts, codes]).toEqual([['no_data'], expect.arrayContaining(['counts_disagree', 'no_output'])]);
  });

  test('are counted by their finish reason', async () => {
    const reasons = ['content_filter', 'tired'];
    const answer = (call) => (call.index < 2 ? stream([[5, WORD + ending(1, reasons[call.index])]]) : healthy(call));
    const { point, codes } = await run(answer, [], { requests: 8 });
    expect(point).toMatchObject({ counts: { ok: 7, stream_error: 1 } });
    expect(point.finish_reasons).toEqual({ content_filter: 1, tired: 1, length: 6 });
    expect(codes).toContain('unknown_finish_reason');
  });
});

describe('errors that only a baseline limits', () => {
  const REFUSED = whole('', { status: 500 });
  const CHECKS = ['error_rate <= baseline + 1pp'];

  test('are limited by the allowance when the baseline is being recorded', async () => {
    const verdictWith = async (answer) => (await run(answer, CHECKS, { options: { baseline: false } })).summary.verdict;
    expect(await verdictWith(REFUSED)).toBe('fail');
    expect(await verdictWith((call) => (call.index === 7 ? REFUSED : healthy(call)))).toBe('pass');
  });

  test('never pass when every request fails', async () => {
    expect((await run({ old: REFUSED, new: REFUSED }, CHECKS)).summary.verdict).toBe('fail');
  });
});
