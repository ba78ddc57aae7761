// Made-up runs for the page's tests. A summary's figures are given outright, so that the page cannot have derived them.

import type { RunView } from '../../src/core/manifest';
import { ENGINE_METRICS } from '../../src/core/metrics/engine';
import { DISTRIBUTIONS, SINGLES } from '../../src/core/metrics/table';
import { STATUSES } from '../../src/core/record';

const MACHINE = { hostname: 'host', platform: 'linux', cpu: 'cpu', cores: 2, memory_mib: 4096, node: '20' };
const SHAPE = { mean: 1, min: 0.5, p50: 1, p90: 1.4, p95: 1.5, p99: 1.8, max: 2 };

/** Each distribution is given by its median. Whatever is not given was not measured. */
export function figures(given = {}, counts = { total: 100, ok: 100 }) {
  const distribution = (unit, median) => ({
    unit,
    n: median === undefined ? 0 : counts.ok,
    ...Object.fromEntries(
      Object.entries(SHAPE).map(([stat, times]) => [stat, median === undefined ? null : median * times]),
    ),
  });
  return {
    counts: { ...Object.fromEntries(STATUSES.map((status) => [status, 0])), ...counts },
    metrics: Object.fromEntries([
      ...Object.entries(DISTRIBUTIONS).map(([name, { unit }]) => [name, distribution(unit, given[name])]),
      ...Object.entries(SINGLES).map(([name, { unit }]) => [name, { unit, value: given[name] ?? null }]),
    ]),
  };
}

export function point(params, measured, rest = {}) {
  const common = { valid: true, warnings: [], server: {}, ...measured, ...rest };
  return {
    phase: 'steady',
    params,
    model: 'm',
    simulated: false,
    offered: { rate: params.rate ?? null, concurrency: params.concurrency ?? null },
    errors: [],
    by: { turn: [], workload: [], url: [], stage: [], window: [], selection: [] },
    trials: [{ ...common, trial: 0, complete: true, client: null, skipped_arrivals: 0, groups: [] }],
    ...common,
  };
}

/** A server that answers `slots` requests at once, each in a second with 100 tokens, and queues the rest. */
export function served(slots, concurrency, { extra = {}, requests = 100 } = {}) {
  const rate = Math.min(slots, concurrency);
  const e2e = (1000 * concurrency) / rate;
  const latencies = { ttft: e2e - 900, tpot: 9, itl: 9, e2e, e2e_from_due: e2e, e2e_tps: 100_000 / e2e };
  const totals = { request_throughput: rate, output_throughput: 100 * rate, error_rate: 0, elapsed: requests * 100 };
  return figures(
    { ...latencies, ...totals, input_tokens: 500, output_tokens: 100, ...extra },
    { total: requests, ok: requests },
  );
}

/** The same points, each with three trials that agree. */
export function repeated(points) {
  return points.map((each) => ({ ...each, trials: [0, 1, 2].map((trial) => ({ ...each.trials[0], trial })) }));
}

export function grid(slotCounts, concurrencies) {
  return slotCounts.flatMap((slots) =>
    concurrencies.map((concurrency) => point({ slots, concurrency }, served(slots, concurrency))),
  );
}

export const failed = ({ phase, params }) => ({
  check: 'ttft.p95 < 1s',
  phase,
  params,
  unit: 'ms',
  value: 2000,
  limit: 1000,
  verdict: 'fail',
});

/** One request every 100 ms. */
export function record(session, rest = {}) {
  const sent_ms = session * 100;
  const ttft_ms = 50 + ((session * 37) % 150);
  return {
    ...{
      trial: 0,
      session,
      turn: 0,
      status: 'ok',
      due_ms: sent_ms,
      sent_ms,
      ttft_ms,
      tpot_ms: 9,
      e2e_ms: 900 + ttft_ms,
    },
    ...{ itl_ms: [8, 9, 10], input_tokens: 4 * ttft_ms, output_tokens: 100, ...rest },
  };
}

export function runOf(summary = {}, { outline = {}, manifest = {}, ...streams } = {}): RunView {
  const whole = {
    name: 'plan',
    verdict: 'pass',
    simulated: false,
    warnings: [],
    points: [],
    searches: [],
    assertions: [],
    ...summary,
  };
  const phases = [...whole.points, ...whole.searches].map(({ phase, params }) => ({
    name: phase,
    repeat: { min: 1, max: 1 },
    points: [{ params, checks: [], search: null, slo: {}, settle_ms: null, stages: [], ...outline }],
  }));
  return {
    summary: whole,
    manifest: {
      ...{
        description: null,
        started_at: '2026-01-02T03:04:05.678Z',
        ended_at: null,
        resumed_at: [],
        seed: 1,
        salt: 's',
      },
      ...{
        command: ['runner', 'plan.yaml'],
        plan: { version: 1 },
        outline: { phases, noise: null },
        hashes: { plan: 'abc' },
      },
      ...{
        git_commit: null,
        versions: { runner: '1', node: '20' },
        machine: MACHINE,
        workers: 1,
        shards: 1,
        servers: [],
      },
      ...manifest,
    },
    *records({ counts }) {
      for (let session = 0; session < counts.total; session++) yield record(session);
    },
    scrapes: () => [],
    ...streams,
  };
}

export function engineOf(given) {
  return Object.fromEntries(
    Object.entries(ENGINE_METRICS).map(([name, { unit }]) => [name, { unit, value: given[name] ?? null }]),
  );
}

export const causeOf = (text: string) => ({
  kind: 'prefill',
  evidence: [text],
  time: [{ part: 'prefill', old: 40, current: 65 }],
  settings: [{ key: text, old: 8, current: null }],
  advice: text,
});

/** A run that uses every part of the page, with `text` wherever a user or a server chooses the words. */
export function everything(text: string): RunView {
  const warnings = [{ code: 'few_samples', message: text }];
  const groups = (key, values) =>
    values.map((value) => ({ [key]: value, ...served(4, 4, { extra: { cache_hit_rate: 0.5 } }) }));
  const by = {
    ...{ turn: groups('turn', [0, 1, 2]), window: groups('window', [0, 1]), selection: [] },
    ...Object.fromEntries(['workload', 'url', 'stage'].map((key) => [key, groups(key, [text, 'other'])])),
  };
  const detail = {
    phase: text,
    warnings,
    by,
    engine: engineOf({ queue_time: 3, prefill_time: 40, decode_time: 900, running: 4, kv_usage: 0.5 }),
    background: served(2, 2),
    errors: [{ status: 'http_error', message: text, count: 1 }],
    server: { [text]: { max: 9, mean: 4, increase: null } },
  };
  const points = [text, 'other'].flatMap((setting) =>
    [2, 4, 8].map((concurrency) =>
      point(
        { [text]: setting, concurrency },
        served(4, concurrency, { extra: { slo_rate: 0.9, goodput: 3, cache_hit_rate: 0.5 } }),
        {
          ...detail,
          counts: figures({}, { total: 100, ok: 99, http_error: 1 }).counts,
        },
      ),
    ),
  );
  const check = { text, metric: 'ttft', stat: 'p95', op: '<', limit: { kind: 'fixed', value: 400 } };
  const probes = [2, 8, 4].map((load) => ({
    ...point({ concurrency: load }, served(4, load), { phase: `search ${text}` }),
    load,
    holds: load <= 4,
  }));
  const cause = causeOf(text);
  const baseline = {
    value: 100,
    scale: 'ratio',
    change: 0.1,
    interval: [0.07, 0.13],
    allowed: 0.05,
    paired: true,
    trials: [5, 5],
  };
  return runOf(
    {
      ...{ name: text, verdict: 'fail', warnings, points },
      searches: [
        {
          phase: `search ${text}`,
          params: {},
          key: 'concurrency',
          capacity: 4,
          bracket: [4, 8],
          at_least: false,
          limit: 'server',
          cause,
          loads: [2, 4, 8].map((load) => ({ ...served(4, load), load, holds: load <= 4, probes: 1, reason: text })),
          probes,
        },
      ],
      assertions: [
        {
          check: text,
          phase: text,
          params: points[2].params,
          unit: 'ms',
          value: 110,
          limit: 105,
          verdict: 'fail',
          explanation: text,
          baseline,
          cause,
          worst: [{ trial: 0, session: 4, turn: 0, status: 'ok', value: 198 }],
        },
      ],
    },
    {
      outline: {
        checks: [check],
        window_ms: 5000,
        search: { holds: [check] },
        slo: { [text]: { tpot: 20 } },
        stages: [{ name: text, from_ms: 2000, until_ms: 5000 }],
      },
      manifest: {
        ...{ description: text, salt: text, git_commit: text, command: ['runner', text], plan: { [text]: text } },
        servers: [
          {
            name: text,
            urls: [text],
            proxy: text,
            engine: text,
            version: text,
            model: text,
            context_limit: null,
            settings: { [text]: text },
          },
        ],
      },
      records: () =>
        Array.from({ length: 100 }, (_, session) =>
          record(session, {
            id: text,
            error: text,
            finish_reason: text,
            cached_tokens: 100,
            engine: { prefill_ms: 40 },
          }),
        ),
      scrapes: () =>
        [text, 'other'].flatMap((url) =>
          [0, 3, 6, 9].map((second) => ({ url, at_ms: second * 1000, values: { [text]: second } })),
        ),
    },
  );
}

export function comparisonOf(text: string) {
  const run = { name: text, started_at: text, git_commit: text, simulated: true };
  const name = { phase: text, params: { [text]: text } };
  const outcome = (capacity) => ({ capacity, bracket: [capacity, capacity + 1], at_least: false, limit: 'server' });
  const metrics = [
    {
      metric: 'ttft.p95',
      unit: 'ms',
      old: 100,
      current: 110,
      scale: 'ratio',
      change: 0.1,
      interval: [0.05, 0.15],
      direction: 'worse',
      outcome: 'worse',
    },
    {
      metric: text,
      unit: 'share',
      old: null,
      current: 0.5,
      scale: 'difference',
      change: null,
      interval: null,
      direction: 'unclear',
      outcome: 'not_judged',
      reasons: [text],
    },
  ];
  return {
    ...{ old: run, current: run, unmatched: { old: [name], current: [] } },
    points: [{ ...name, trials: [5, 5], paired: true, metrics, notes: [text], cause: causeOf(text) }],
    searches: [
      {
        ...name,
        key: 'rate',
        unit: 'requests/s',
        metrics: [],
        old: outcome(10),
        current: outcome(8),
        change: -0.2,
        direction: 'worse',
        outcome: 'worse',
      },
    ],
    differences: [{ area: 'plan', key: text, old: text, current: null }],
  };
}

/** The page's charts, as handed to its script. */
export function chartsIn(html: string) {
  const found = html.matchAll(/<figure><h4>(.*?)<\/h4>.*?<script type="application\/json">(.*?)<\/script>/gs);
  return [...found].map(([, title, json]) => ({ title, ...JSON.parse(json) }));
}

/** What a reader sees, with a space for each tag. */
export function textOf(html: string): string {
  return html
    .replace(/<(script|style).*?<\/\1>/gs, '')
    .replace(/<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ')
    .replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code)));
}
