import { describe, expect, test } from 'vitest';
import { judge } from '../../src/gates/judge';
import { needsMoreTrials } from '../../src/gates/repeats';
import { baselineProblems, baselineWarnings } from '../../src/gates/stored-baseline';
import { keyOf, randomFrom, randomNormal } from '../../src/util/random';
import { check, figures, measured, NEW, OLD, outline, phase, point, reading, summary, trial } from './summaries';

const P95 = 'ttft.p95 <= baseline + 5%';
const STORED = { baseline: { kind: 'stored' } };
const steady = (value, count = 5) => Array(count).fill(value);
const trialsOf = (values, name = 'ttft.p95', rest = () => ({})) =>
  values.map((value, index) => trial(index, { [name]: value }, rest(index, value)));

function against(text, old, current, { plan = {}, repeat, oldTrial, newTrial, copies = 1 } = {}) {
  const checks = Array.from({ length: copies }, () => check(text));
  const name = text.split(' ')[0];
  const stored = plan.baseline ? summary([point(NEW, trialsOf(old, name, oldTrial))]) : null;
  const points = [point(NEW, trialsOf(current, name, newTrial))];
  if (!stored) points.unshift(point(OLD, trialsOf(old, name, oldTrial)));
  const whole = outline(
    [
      phase(
        points.map(({ params }) => params),
        checks,
        { repeat },
      ),
    ],
    plan,
  );
  const results = judge({
    outline: whole,
    points: points.map((each) => measured(each, checks, current[0])),
    searches: [],
    stored,
  });
  expect(results.map(({ params }) => params)).toEqual(steady(NEW, copies));
  return { ...results[0], more: needsMoreTrials(whole, 'main', points, stored) };
}

describe('intervals', () => {
  // Student's sleep data, plus 10: the mean difference is 1.58, with standard errors of 0.38896 and 0.84909.
  const old = [10.7, 8.4, 9.8, 8.8, 9.9, 13.4, 13.7, 10.8, 10, 12];
  const current = [11.9, 10.8, 11.1, 10.1, 9.9, 14.4, 15.5, 11.6, 14.6, 13.4];
  const near = (...ends) => ends.map((end) => expect.closeTo(end, 3));

  test('pairs trials that met the same traffic', () => {
    expect(against('ttft.p95 <= baseline + 2.5ms', old, current)).toMatchObject({
      verdict: 'pass',
      limit: 13.25,
      baseline: { paired: true, trials: [10, 10], change: expect.closeTo(1.58), interval: near(0.867, 2.293) },
    });
    expect(against('ttft.p95 <= baseline + 0.8ms', old, current).verdict).toBe('fail');
    expect(against('ttft.p95 >= baseline + 0.8ms', old, current).verdict).toBe('pass');
  });

  test("uses Welch's method on other traffic", () => {
    expect(
      against('ttft.p95 <= baseline + 2.5ms', old, current, { newTrial: () => ({ traffic: 'other' }) }),
    ).toMatchObject({
      verdict: 'inconclusive',
      baseline: { paired: false, interval: near(0.1066, 3.0534) },
    });
  });

  test('takes ratios on a log scale', () => {
    // Log ratios of 0, ln 2 and 2 ln 2: a mean of ln 2, give or take 2.920 ln 2 / √3.
    const reach = 2 ** (2.92 / Math.sqrt(3));
    expect(against(P95, [10, 20, 30], [10, 40, 120]).baseline).toMatchObject({
      change: expect.closeTo(1),
      interval: near(2 / reach - 1, 2 * reach - 1),
    });
  });

  test('corrects a failure for the checks and the looks', () => {
    // t = 2.52 on 9 degrees of freedom: p = 0.0164.
    const text = 'ttft.p95 <= baseline + 0.6ms';
    expect(against(text, old, current, { copies: 3 }).verdict).toBe('fail');
    expect(against(text, old, current, { copies: 4 })).toMatchObject({
      verdict: 'inconclusive',
      explanation: expect.stringContaining('among 4 checks'),
    });
    expect(against(text, old, current, { repeat: { min: 5, max: 20 } }).verdict).toBe('fail');
    expect(against(text, old, current, { repeat: { min: 5, max: 40 } }).verdict).toBe('inconclusive');
  });

  test('says how many more trials would decide', () => {
    // The margin is 0.42 and the deviation 1.23: t × 1.23 / √n falls under it at n = 26.
    const { explanation } = against('ttft.p95 <= baseline + 2ms', old, current);
    expect(explanation).toContain('It is +1.58ms over 10 pairs of trials, with an interval of +0.867ms to +2.29ms.');
    expect(explanation).toMatch(/About 1[6-9] more trials/);
  });
});

test.each([
  [P95, steady(100), steady(105), 'pass'],
  ['ttft.p95 < baseline + 5%', steady(100), steady(105), 'fail'],
  ['error_rate <= baseline + 1pp', steady(0), steady(0), 'pass'],
  ['error_rate <= baseline + 5%', steady(0), steady(0), 'pass'],
  ['error_rate <= baseline + 5%', steady(0), [0.1, 0.11, 0.09, 0.1, 0.1], 'fail'],
  ['goodput >= baseline - 5%', [20, 21, 19], [0, 0, 0], 'fail'],
  ['goodput >= baseline - 5%', [0, 0, 0], [20, 21, 19], 'pass'],
  [P95, steady(100), steady(null), 'no_data'],
  [P95, steady(null), steady(100), 'no_data'],
  [P95, steady(100), [100, null, null, null, 100], 'inconclusive'],
  [P95, [100, 100], [900, 900], 'inconclusive'],
])('%s from %j to %j is %s', (text, old, current, verdict) => {
  const result = against(text, old, current);
  expect(result.verdict).toBe(verdict);
  expect(JSON.stringify(result, (_key, value) => (typeof value === 'number' ? `${value}` : value))).not.toMatch(
    /NaN|Infinity|undefined/,
  );
});

test('noise decides single trials, and widens the interval against a stored run', () => {
  // 1.645 × √2 × 1% is 2.33% on a log scale.
  const plan = { noise: 0.01 };
  expect([102.5, 103, 107, 108].map((value) => against(P95, [100], [value], { plan }).verdict)).toEqual([
    'pass',
    'inconclusive',
    'inconclusive',
    'fail',
  ]);
  expect(against(P95, steady(100), steady(103), { plan }).verdict).toBe('pass');
  expect(against(P95, steady(100), steady(103), { plan: STORED }).verdict).toBe('pass');
  expect(against(P95, steady(100), steady(103), { plan: { ...plan, ...STORED } })).toMatchObject({
    verdict: 'inconclusive',
    explanation: expect.stringContaining('"noise" leaves too little room'),
  });
});

test('an invalid trial on either side leaves a latency undecided, but not an error rate', () => {
  const invalid = (index) => ({ valid: index !== 2 });
  for (const options of [{ oldTrial: invalid }, { newTrial: invalid }]) {
    expect(against(P95, steady(100), steady(200), options).verdict).toBe('inconclusive');
    expect(against('error_rate <= baseline + 1pp', steady(0), steady(0.5), options).verdict).toBe('fail');
  }
});

test('a trial that was cut short is left out', () => {
  const newTrial = (index) => ({ complete: index < 4 });
  expect(against(P95, steady(100), [100, 100, 100, 100, 900], { newTrial })).toMatchObject({
    verdict: 'pass',
    baseline: { trials: [4, 4] },
  });
});

test('a percentile on too few samples can fail but not pass', () => {
  const newTrial = (_index, value) => figures({ 'ttft.p95': value, 'ttft.n': 3 });
  expect(against(P95, steady(100), steady(100), { newTrial }).explanation).toContain('5 more requests');
  expect(against(P95, steady(100), steady(200), { newTrial }).verdict).toBe('fail');
});

test('a side gains nothing by leaving its slow requests unfinished', () => {
  const cut = (_index, value) => figures({ 'ttft.p95': value }, 20);
  const verdict = (value, options) => against(P95, steady(100), steady(value), options).verdict;
  expect(verdict(100, { newTrial: cut })).toBe('inconclusive');
  expect(verdict(200, { newTrial: cut })).toBe('fail');
  expect(verdict(200, { oldTrial: cut })).toBe('inconclusive');
  expect(verdict(100, { oldTrial: cut, newTrial: cut })).toBe('pass');
});

test("a server's series is compared by trial", () => {
  const scraped = (_index, increase) => ({ server: { 'a:b': { increase } } });
  const options = { oldTrial: scraped, newTrial: scraped };
  expect(against('server.a:b.increase <= baseline + 2', [1, 2, 3], [9, 10, 11], options)).toMatchObject({
    verdict: 'fail',
    value: 10,
    limit: 4,
  });
});

test('each window is held against the same window, at the same rate', () => {
  const asked = check(P95, { window: 'each' });
  const side = (params, ...values) => {
    const groups = values.map((value, window) => ({ window, ...figures({ 'ttft.p95': value }) }));
    const readings = values.map((value, window) => reading(asked, value, { where: { window } }));
    return {
      summary: point(
        params,
        trialsOf(steady(1), 'ttft.p95', () => ({ groups })),
        { by: { window: groups } },
      ),
      readings,
    };
  };
  const points = [
    side({ ...OLD, rate: 1 }, 10, 10),
    side({ rate: 2, ...OLD }, 100, 200),
    side({ ...NEW, rate: 2 }, 100, 300),
  ];
  const plan = outline([
    phase(
      points.map((each) => each.summary.params),
      [asked],
    ),
  ]);
  expect(judge({ outline: plan, points, searches: [], stored: null })).toMatchObject([
    { where: { window: 0 }, verdict: 'pass', baseline: { value: 100 } },
    { where: { window: 1 }, verdict: 'fail', baseline: { value: 200 } },
  ]);
  expect(judge({ outline: plan, points: points.slice(2), searches: [], stored: null })[0].verdict).toBe('inconclusive');
});

describe('repeats', () => {
  const repeat = { min: 5, max: 20 };
  const wavering = (count) => Array.from({ length: count }, (_, index) => (index % 2 ? 100 : 110));

  test('stop only at a look', () => {
    const more = (values) => against(P95, steady(100, values.length), values, { repeat }).more;
    expect([4, 5, 6, 10, 11, 20].map((count) => more(steady(100, count)))).toEqual([
      true,
      false,
      true,
      false,
      true,
      false,
    ]);
    expect([5, 10, 20].map((count) => more(wavering(count)))).toEqual([true, true, false]);
  });

  test('stop when more trials cannot help', () => {
    expect(against(P95, steady(100), wavering(5), { repeat, newTrial: () => ({ valid: false }) }).more).toBe(false);
    expect(against(P95, steady(100, 10), wavering(5), { repeat, plan: STORED }).more).toBe(true);
    expect(against(P95, steady(100), wavering(5), { repeat, plan: STORED })).toMatchObject({
      more: false,
      explanation: expect.stringContaining('record it with more'),
    });
  });

  test('a phase that stops early is decided at the end, whatever the other phases show', () => {
    const checks = [check(P95)];
    const plan = outline(['a', 'b', 'c'].map((name) => phase([OLD, NEW], checks, { name, repeat })));
    const early = new Set();
    for (let seed = 0; seed < 100; seed++) {
      const random = randomFrom(keyOf(seed));
      const points = plan.phases.flatMap(({ name }) => {
        const sides = [OLD, NEW].map((params) => point(params, [], { phase: name }));
        const levels = [100, 100 + 10 * random()];
        do {
          for (const [index, { trials }] of sides.entries()) {
            trials.push(trial(trials.length, { 'ttft.p95': levels[index] + 2 * randomNormal(random) }));
          }
        } while (needsMoreTrials(plan, name, sides, null));
        return sides.map((side) => measured(side, checks));
      });
      for (const { baseline, verdict } of judge({ outline: plan, points, searches: [], stored: null })) {
        if (baseline.trials[0] < 20) early.add(verdict);
      }
    }
    expect(early).toEqual(new Set(['pass', 'fail']));
  });
});

test('a stored baseline is checked before the run', () => {
  const stored = summary([point({ rate: 8, shape: { in: 1, out: 2 } }, trialsOf(steady(100)))]);
  const params = { shape: { out: 2, in: 1 }, rate: 8 };
  const plan = (asked, at = params, rest = {}) => outline([phase([at], [asked], rest)], STORED);
  const problems = (...args) => baselineProblems(plan(...args), stored).join();
  expect(problems(check(P95))).toBe('');
  expect(problems(check('ttft.p95 < 1s'), { rate: 9 })).toBe('');
  expect(problems(check(P95), { rate: 9 })).toContain('no point for phase "main" at rate=9');
  expect(problems(check('ttft.p97 <= baseline'))).toContain('has no ttft.p97');
  expect(problems(check(P95, { turn: 2 }))).toContain('no figures where {"turn":2}');
  expect(problems(check('capacity >= baseline'), params, { search: { key: 'rate' } })).toContain('no search over rate');
  expect(baselineWarnings(plan(check(P95)), stored)).toEqual([]);
  expect(baselineWarnings(plan(check(P95), params, { workload_hash: 'other' }), stored)).toMatchObject([
    { code: 'baseline_changed' },
  ]);
});
