// Summaries with only the figures that a test names, for the gates' tests and their calibration.
import type { Check, Selection } from '../../src/core/check';
import type { Outline, PhaseOutline, PointOutline } from '../../src/core/outline';
import type { Params } from '../../src/core/record';
import type {
  Figures,
  MeasuredPoint,
  PointSummary,
  Reading,
  SearchSummary,
  Summary,
  TrialSummary,
} from '../../src/core/summary';
import { parseCheck } from '../../src/gates/parse-check';

/** By a check's own names: `{ 'ttft.p95': 100, goodput: 20 }`. */
export type Values = Record<string, number | null>;

export function check(text: string, where?: Selection): Check {
  const parsed = parseCheck(text);
  if ('problem' in parsed) throw new Error(parsed.problem);
  return where ? { ...parsed, where } : parsed;
}

export function figures(values: Values, unfinished = 0): Figures {
  const metrics: Record<string, Values> = {};
  for (const [name, value] of Object.entries(values)) {
    const [metric = '', stat = 'value'] = name.split(/\.(.*)/);
    metrics[metric] ??= { n: 240 };
    metrics[metric][stat] = value;
  }
  return { counts: { total: 240 + unfinished, ok: 240, unfinished, cancelled: 0 }, metrics } as unknown as Figures;
}

export function trial(number: number, values: Values, rest: Partial<TrialSummary> = {}): TrialSummary {
  const base = { trial: number, valid: true, complete: true, traffic: `traffic-${number}`, server: {}, groups: [] };
  return { ...base, ...figures(values), ...rest } as TrialSummary;
}

export function point(params: Params, trials: TrialSummary[], rest: Partial<PointSummary> = {}): PointSummary {
  const { counts, metrics } = trials[0] ?? figures({});
  const valid = trials.every((each) => each.valid);
  const base = { phase: 'main', params, valid, workload_hash: 'same', warnings: [], server: {}, by: {} };
  return { ...base, counts, metrics, trials, ...rest } as PointSummary;
}

export function reading(of: Check, value: number | null, rest: Partial<Reading> = {}): Reading {
  return { check: of, where: of.where, value, n: null, outside: null, overdue: 0, worst: [], ...rest };
}

export function measured(summary: PointSummary, checks: Check[], value = 100): MeasuredPoint {
  return { summary, readings: checks.map((each) => reading(each, value)) };
}

export function phase(
  sweep: Params[],
  checks: Check[],
  { name = 'main', repeat = { min: 1, max: 1 }, ...rest }: Partial<PhaseOutline & PointOutline> = {},
): PhaseOutline {
  const base = { checks, search: null, slo: {}, settle_ms: null, window_ms: null, stages: [], workload_hash: 'same' };
  return { name, repeat, points: sweep.map((params) => ({ ...base, params, ...rest })) };
}

export const OLD = { server: 'old' };
export const NEW = { server: 'new' };

export function outline(phases: PhaseOutline[], rest: Partial<Outline> = {}): Outline {
  return { name: 'plan', max_lag_ms: 50, noise: null, baseline: { kind: 'point', params: OLD }, phases, ...rest };
}

export function searched(
  capacity: number | null,
  failed: number | null,
  rest: Partial<SearchSummary> = {},
): SearchSummary {
  const limit = rest.limit ?? 'server';
  const base = { phase: 'main', params: {}, key: 'rate' as const, probes: [] };
  return { ...base, capacity, bracket: [capacity ?? 0, failed], at_least: limit !== 'server', limit, ...rest };
}

export function summary(points: PointSummary[], rest: Partial<Summary> = {}): Summary {
  const machine = { hostname: 'a', platform: 'linux', cpu: 'x', cores: 8, memory_mib: 1024, node: '20' };
  const setting = { runner: '1.0.0', started_at: '', plan_hash: 'p', git_commit: null, machine, servers: [] };
  const base = { version: 1, method: 2, name: 'plan', verdict: 'pass', simulated: false } as const;
  return { ...base, setting, warnings: [], points, searches: [], assertions: [], ...rest };
}
