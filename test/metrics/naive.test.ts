// The summary against the plainest fold that could give it: keep every record, and filter.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keyOf, randomFrom } from '../../src/util/random';
import { ok, singles, summed, times, trial } from './support';

const sum = (values) => values.reduce((total, value) => total + value, 0);
const over = (part, whole) => (whole > 0 ? part / whole : null);
const SENDING = 3000;
const SLO = { ttft: 400, e2e: 900 };

function percentile(values, p) {
  const sorted = values.toSorted((a, b) => a - b);
  const place = ((sorted.length - 1) * p) / 100;
  const weight = place % 1;
  return sorted[Math.floor(place)] * (1 - weight) + sorted[Math.ceil(place)] * weight;
}

function expectNear(actual, expected, label, tolerance = 1e-9) {
  if (expected === null) expect(actual, label).toBeNull();
  else expect(Math.abs((actual ?? NaN) - expected), label).toBeLessThanOrEqual(tolerance * Math.abs(expected) + 1e-9);
}

function expectDistribution(actual, values, label, tolerance?) {
  expect(actual.n, label).toBe(values.length);
  if (values.length === 0) return expect(actual.mean, label).toBeNull();
  expectNear(actual.mean, sum(values) / values.length, label);
  for (const p of [1, 50, 99]) expectNear(actual[`p${p}`], percentile(values, p), label, tolerance);
}

const request = fc
  .record({
    due: fc.nat(SENDING - 301),
    wait_ms: fc.nat(300),
    ttft_ms: fc.integer({ min: 1, max: 500 }),
    itl_ms: fc.array(fc.integer({ min: 1, max: 400 }), { maxLength: 4 }),
    input_tokens: fc.integer({ min: 1, max: 99 }),
    turn: fc.nat(2),
    url: fc.constantFrom('a', 'b'),
    status: fc.constantFrom('ok', 'ok', 'ok', 'timeout', 'cancelled'),
  })
  .map(({ due, ...fields }) =>
    ok(due, { ...fields, e2e_ms: fields.ttft_ms + sum(fields.itl_ms), output_tokens: fields.itl_ms.length + 1 }),
  );

/** `span`: null for the whole of each trial. */
function expectFigures(group, trials, picks, span) {
  const inSpan = (ms) => !span || (ms >= span[0] && ms < span[1]);
  const endOf = (record) => record.sent_ms + record.e2e_ms;
  const framesOf = ({ sent_ms, ttft_ms, itl_ms }) =>
    times(itl_ms.length + 1, (frame) => sent_ms + ttft_ms + sum(itl_ms.slice(0, frame)));
  const isWithin = (record) => record.wait_ms + record.ttft_ms <= SLO.ttft && record.wait_ms + record.e2e_ms <= SLO.e2e;
  const isGood = (record) => record.status === 'ok' && isWithin(record);
  const picked = trials.flat().filter(picks);
  const due = picked.filter((record) => inSpan(record.due_ms));
  const good = due.filter(({ status }) => status === 'ok');
  const decided = due.filter(({ status }) => status !== 'cancelled');
  const cancelledLate = due.filter((record) => record.status === 'cancelled' && !isWithin(record));
  const arrived = picked.filter((record) => record.status === 'ok' && inSpan(endOf(record)));
  const frames = picked.flatMap((record) => (record.status === 'timeout' ? [] : framesOf(record)));
  const lengthOf = (all) => Math.max(...all.map(endOf)) - Math.min(...all.map((record) => record.sent_ms));
  const seconds = sum(trials.map((all) => (span ? span[1] - span[0] : lengthOf(all)))) / 1000;
  const peaks = trials.flatMap((all) =>
    [span?.[0] ?? 0, ...all.map((record) => record.sent_ms).filter(inSpan)].map(
      (ms) => all.filter((record) => picks(record) && record.sent_ms <= ms && ms < endOf(record)).length,
    ),
  );

  expect(group.counts).toMatchObject({ total: due.length, ok: good.length });
  const values = {
    ttft: good.map((record) => record.ttft_ms),
    e2e_from_due: good.map((record) => endOf(record) - record.due_ms),
    e2e_tps: good.map((record) => record.output_tokens / (record.e2e_ms / 1000)),
    input_tokens: good.map((record) => record.input_tokens),
    itl: good.flatMap((record) => record.itl_ms),
  };
  for (const [name, list] of Object.entries(values))
    expectDistribution(group.metrics[name], list, name, name === 'itl' ? 0.001 : undefined);
  const actual = singles(group);
  const shares = {
    error_rate: over(decided.length - good.length, decided.length),
    slo_rate: over(due.filter(isGood).length, decided.length + cancelledLate.length),
    peak_concurrency: Math.max(...peaks),
  };
  for (const [name, value] of Object.entries(shares)) expectNear(actual[name], value, name);
  const amounts = {
    request_throughput: arrived.length,
    output_throughput: frames.filter(inSpan).length,
    goodput: arrived.filter(isGood).length,
  };
  for (const [name, amount] of Object.entries(amounts)) expectNear(actual[name] ?? 0, amount / seconds, name);
}

test('every group of pooled trials has the figures of its records', () => {
  const experiment = fc.array(fc.array(request, { minLength: 1, maxLength: 40, size: 'max' }), {
    minLength: 1,
    maxLength: 3,
  });
  const property = fc.property(experiment, fc.constantFrom(null, 0, 1000), (trials, settle_ms) => {
    const stages = [0, 1500].map((from_ms) => ({ name: String(from_ms), from_ms }));
    const point = summed(
      trials.map((records) => trial(records, { sending: SENDING, start: { open_loop: true } })),
      { settle_ms, stages, window_ms: 1000, slo: SLO },
    );
    const [whole, from, every] = [settle_ms === null ? null : [settle_ms, SENDING], settle_ms ?? 0, () => true];
    expectFigures(point, trials, every, whole);
    for (const [index, each] of point.trials.entries()) expectFigures(each, [trials[index]], every, whole);
    for (const key of ['turn', 'url'])
      for (const group of point.by[key]) expectFigures(group, trials, (record) => record[key] === group[key], whole);
    expect(point.by.window).toHaveLength((SENDING - from) / 1000);
    for (const group of point.by.window)
      expectFigures(group, trials, every, [from + 1000 * group.window, from + 1000 * (group.window + 1)]);
    expectFigures(point.by.stage[0], trials, every, [from, 1500]);
    expectFigures(point.by.stage[1], trials, every, [1500, SENDING]);
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test('many samples stay exact, and gaps of any size are good to 0.1%', () => {
  const random = randomFrom(keyOf('gaps'));
  const anyMs = () => Math.round(10 ** (9.5 * random())) / 1000;
  const records = times(3000, (index) => ok(index, { ttft_ms: anyMs(), itl_ms: times(5, anyMs), tpot_ms: random() }));
  const { metrics } = summed(trial(records));
  const gaps = records.flatMap((record) => record.itl_ms);
  for (const p of [1, 5, 25, 50, 75, 90, 95, 99, 99.9]) expectNear(metrics.itl[`p${p}`], percentile(gaps, p), p, 0.001);
  const mean = sum(gaps) / gaps.length;
  expectNear(metrics.itl.sd, Math.sqrt(sum(gaps.map((gap) => (gap - mean) ** 2)) / (gaps.length - 1)), 'sd');
  for (const name of ['ttft', 'tpot', 'e2e'])
    expectDistribution(
      metrics[name],
      records.map((record) => record[`${name}_ms`]),
      name,
    );
});
