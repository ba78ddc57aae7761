import { DISTRIBUTIONS, SINGLES } from '../../src/core/metrics/table';
import { STATUSES } from '../../src/core/record';

/** Text that a terminal, Markdown, XML or a spreadsheet would act on. */
export const AWKWARD =
  '=SUM(A1) <b>x</b> & "y" | **z** `c` [l](u) @team #12 \\| \u001b[31m\u0007\n]]> 模型 \ud800\uffff';

/** A distribution is given by its median: the mean is 1.1 times that, p90 twice, and p99 three times. */
export function figures({ counts = { ok: 100 }, ...values } = {}) {
  const distributions = Object.entries(DISTRIBUTIONS).map(([name, { unit }]) => {
    const times = (factor) => (name in values ? values[name] * factor : null);
    const stats = {
      sum: 110,
      mean: 1.1,
      sd: 0.1,
      min: 0.5,
      max: 4,
      p1: 0.6,
      p5: 0.7,
      p50: 1,
      p90: 2,
      p95: 2.5,
      p99: 3,
    };
    const scaled = Object.entries(stats).map(([stat, factor]) => [stat, times(factor)]);
    return [name, { unit, n: name in values ? 100 : 0, ...Object.fromEntries(scaled) }];
  });
  const singles = Object.entries(SINGLES).map(([name, { unit }]) => [name, { unit, value: values[name] ?? null }]);
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  return {
    counts: { total, ...Object.fromEntries(STATUSES.map((status) => [status, 0])), ...counts },
    metrics: Object.fromEntries([...distributions, ...singles]),
  };
}

export const CHAT = {
  ttft: 50,
  tpot: 10,
  itl: 9,
  e2e: 700,
  e2e_tps: 90,
  input_tokens: 500,
  output_tokens: 64,
  success_rate: 1,
  request_throughput: 8,
  input_throughput: 4400,
  output_throughput: 563,
};

export function point(values = CHAT, rest = {}) {
  return {
    phase: 'steady',
    params: {},
    model: 'tiny',
    simulated: false,
    valid: true,
    offered: { rate: null, concurrency: null },
    warnings: [],
    errors: [],
    by: { turn: [], workload: [], url: [], stage: [], window: [], selection: [] },
    trials: [{ trial: 0, valid: rest.valid ?? true, complete: true, started_at: '2026-03-04T05:06:07.000Z' }],
    ...figures(values),
    ...rest,
  };
}

export function check(rest = {}) {
  return {
    check: 'ttft.p99 < 500ms',
    phase: 'steady',
    params: {},
    unit: 'ms',
    value: 150,
    limit: 500,
    verdict: 'pass',
    ...rest,
  };
}

export function summary(rest = {}) {
  return {
    version: 1,
    name: 'chat',
    verdict: 'pass',
    simulated: false,
    setting: { started_at: '2026-03-04T05:06:07.000Z' },
    warnings: [],
    points: [point()],
    searches: [],
    assertions: [check()],
    ...rest,
  };
}

export function sweep(count, more = () => ({})) {
  return Array.from({ length: count }, (_, index) =>
    point({ ...CHAT, ttft: 50 * (index + 1) }, { params: { rate: index + 1 }, ...more(index) }),
  );
}

export function search(rest = {}) {
  const probe = (load, holds) => point(CHAT, { phase: 'peak', params: { rate: load }, load, holds });
  const probes = [probe(10, true), probe(20, false), probe(15, true)];
  return {
    phase: 'peak',
    params: {},
    key: 'rate',
    capacity: 15,
    bracket: [15, 20],
    at_least: false,
    limit: 'server',
    loads: probes.map((each) => ({ ...each, probes: 1 })).sort((a, b) => a.load - b.load),
    probes,
    ...rest,
  };
}

/** A failed run with `text` wherever a user or a server can put any. */
export function summaryWith(text, points = 3) {
  const named = (index) => ({
    phase: text,
    params: { [text]: text, rate: index },
    model: text,
    warnings: [{ code: 'max_errors', message: text }],
    errors: [{ status: 'http_error', message: text, count: 2 }],
    by: { ...point().by, workload: [text, 'other'].map((workload) => ({ workload, ...figures(CHAT) })) },
  });
  return summary({
    name: text,
    verdict: 'fail',
    warnings: [{ code: 'incomplete', message: text }],
    points: sweep(points, named),
    currency: 'USD',
    searches: [search({ phase: text, objective: text, warnings: [{ code: 'few_samples', message: text }] })],
    rankings: [
      {
        ...{ phase: text, metric: 'goodput', unit: 'requests/s', best: null, tied: [], notes: [text] },
        settings: [0, 1].map((index) => ({
          params: named(index).params,
          value: 8,
          interval: [7, 9],
          trials: 3,
          change: null,
          status: 'tied',
          reason: text,
        })),
      },
    ],
    assertions: [check({ check: text, phase: text, where: { stage: text }, verdict: 'fail', explanation: text })],
  });
}
