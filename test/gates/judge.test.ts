import { describe, expect, test } from 'vitest';
import { judge } from '../../src/gates/judge';
import { verdictOf } from '../../src/gates/verdict';
import { check, NEW, OLD, outline, phase, point, reading, searched, summary, trial } from './summaries';

function fixed(text, value, rest = {}, valid = true) {
  const asked = check(text);
  const points = [{ summary: point({}, [trial(0, {}, { valid })]), readings: [reading(asked, value, rest)] }];
  return judge({ outline: outline([phase([{}], [asked])], { baseline: null }), points, searches: [], stored: null })[0];
}

describe('a fixed limit', () => {
  test.each([
    ['ttft.p99 < 500ms', 499, 100, 'pass'],
    ['ttft.p99 < 500ms', 500, 100, 'fail'],
    ['ttft.p99 <= 500ms', 500, 100, 'pass'],
    ['ttft.p99 < 500ms', 499, 99, 'inconclusive'],
    ['ttft.p99 < 500ms', 501, 5, 'fail'],
    ['ttft.p99 < 500ms', null, 0, 'no_data'],
    ['decode_tps.p5 > 20', 30, 19, 'inconclusive'],
    ['ttft.n == 0', 0, 0, 'pass'],
  ])('%s at %s on %d samples is %s', (text, value, n, verdict) => {
    expect(fixed(text, value, { n }).verdict).toBe(verdict);
  });

  test.each([
    ['ttft.p50 < 1s', 5, 'inconclusive'],
    ['goodput > 10', 5, 'inconclusive'],
    ['error_rate == 0', 0.1, 'fail'],
    ['output_tokens.min >= 5', 5, 'pass'],
    ['lag.max < 10ms', 900, 'fail'],
  ])('on an invalid trial, %s at %d is %s', (text, value, verdict) => {
    expect(fixed(text, value, {}, false).verdict).toBe(verdict);
  });

  test('explains itself', () => {
    const worst = [{ trial: 0, session: 7, turn: 1, status: 'unfinished', value: 9000 }];
    const rest = { n: 400, outside: 6, overdue: 1, interval: [480, 700], worst };
    expect(fixed('ttft.p99 < 500ms', 500.04, rest).explanation).toBe(
      'ttft.p99 is 500.04ms, and must be under 500ms. 6 of 400 samples were beyond the limit, 1 of them cut off. ' +
        'Its 90% interval is 480ms to 700ms, so another run could fall on either side of the limit. ' +
        'Worst requests: 21bf7-7.1 (9000ms, unfinished).',
    );
    expect(fixed('ttft.p99 < 500ms', 1, { n: 60 }).explanation).toContain('40 more requests');
  });
});

describe('capacity', () => {
  const search = { key: 'rate', min: 1, max: 200, precision: 0.05, holds: [] };
  const of = (text, found, rest = {}, stored = null) => {
    const plan = outline([phase([{}], [check(text)], { search })], { baseline: { kind: 'stored' }, ...rest });
    return judge({ outline: plan, points: [], searches: [found], stored })[0];
  };
  const runner = (load, failed = null) => searched(load, failed, { limit: 'runner' });

  test.each([
    ['capacity >= 30', searched(37.5, 39), 'pass'],
    ['capacity >= 38', searched(37.5, 39), 'fail'],
    ['capacity >= 1', searched(0, 1), 'fail'],
    ['capacity >= 30', runner(40), 'pass'],
    ['capacity >= 50', runner(40), 'inconclusive'],
    ['capacity >= 70', runner(40, 64), 'fail'],
    ['capacity <= 50', runner(40), 'inconclusive'],
    ['capacity <= 30', runner(40), 'fail'],
    ['capacity == 50', runner(40), 'inconclusive'],
    ['capacity >= 1', runner(null), 'inconclusive'],
    ['capacity >= 300', searched(200, null, { limit: 'max' }), 'inconclusive'],
  ])('case %#: %s', (text, found, verdict) => {
    expect(of(text, found).verdict).toBe(verdict);
  });

  test.each([
    [searched(100, 104), searched(100, 104), 0.02, 'pass'],
    [searched(100, 104), searched(100, 104), null, 'inconclusive'],
    [searched(100, 104), searched(80, 83), 0.02, 'inconclusive'],
    [searched(100, 104), searched(60, 62), 0.02, 'fail'],
    [searched(100, 104), searched(0, 1), 0.02, 'fail'],
    [searched(100, 104), runner(60), 0.02, 'inconclusive'],
    [searched(100, 104), runner(100), 0.02, 'pass'],
    [runner(100), searched(100, 104), 0.02, 'inconclusive'],
    [runner(100), searched(60, 62), 0.02, 'fail'],
    [runner(100), runner(100), 0.02, 'inconclusive'],
  ])('against a baseline, case %#', (old, current, noise, verdict) => {
    const result = of('capacity >= baseline - 20%', current, { noise }, summary([], { searches: [old] }));
    expect(result).toMatchObject({ verdict, value: current.capacity, limit: 80, baseline: { value: 100 } });
  });

  test('against another search of the same run', () => {
    const plan = outline([phase([OLD, NEW], [check('capacity >= baseline - 20%')], { search })], { noise: 0.02 });
    const searches = [searched(100, 104, { params: OLD }), searched(50, 52, { params: NEW })];
    expect(judge({ outline: plan, points: [], searches, stored: null })).toMatchObject([
      { params: NEW, verdict: 'fail', baseline: { change: expect.closeTo(-0.5) } },
    ]);
  });
});

test("the run's verdict", () => {
  const good = point({}, [trial(0, {})]);
  const invalid = point({}, [trial(0, {}, { valid: false })]);
  const result = (verdict) => ({ phase: 'main', params: {}, verdict });
  const limited = searched(40, null, { limit: 'runner' });
  expect(verdictOf([good], [], [result('pass')])).toBe('pass');
  expect(verdictOf([invalid], [], [result('pass')])).toBe('inconclusive');
  expect(verdictOf([good], [], [result('inconclusive')])).toBe('inconclusive');
  expect(verdictOf([invalid], [], [result('inconclusive'), result('no_data')])).toBe('fail');
  expect(verdictOf([{ ...good, warnings: [{ code: 'max_errors' }] }], [], [])).toBe('fail');
  expect(verdictOf([], [searched(9, 10, { probes: [invalid] })], [])).toBe('pass');
  expect(verdictOf([], [limited], [])).toBe('inconclusive');
  expect(verdictOf([], [limited], [result('pass')])).toBe('pass');
});
