// What the displays know of a run: a fold over its events, whose size does not grow with time.

import type { RecordableHistogram } from 'node:perf_hooks';
import type { PhasePreview, Pulse, RunEvent, TrialPreview } from '../core/progress';
import { STATUSES } from '../core/record';
import type { AssertionResult, CheckVerdict, Counts, PointSummary } from '../core/summary';
import { type CheckLine, checkLine } from '../report/findings';
import { pointLabel } from '../report/labels';
import { printable } from '../util/printable';
import { newHistogram, recordAll } from './histogram';

const SLICE_MS = 900;
const KEPT_SLICES = 120;
const KEPT_RESULTS = 60;
const KEPT_NOTICES = 20;
const MAX_TEXT = 400;

/** Totals over about a second of a trial. */
export interface RecentSecond {
  ms: number;
  sent: number;
  ok: number;
  tokens: number;
  ttft: Total;
  tpot: Total;
  /** The worst of the slice. */
  lagMs: number;
  /** Time that the busiest thread was not idle. */
  busyMs: number;
}

export interface Total {
  sum: number;
  count: number;
}

export interface TrialState {
  preview: TrialPreview;
  /** Whether it is one of the current phase's own, and not under `before`. */
  own: boolean;
  running: boolean;
  latest: Pick<Pulse, 'atMs' | 'stage' | 'offeredRate' | 'inFlight' | 'queued'>;
  ended: Partial<Counts>;
  lastError: string | null;
  /** These two are added to in place, unlike the rest of the state. */
  ttft: RecordableHistogram;
  tpot: RecordableHistogram;
  /** How many of the run's latest slices are of this trial's current stage. */
  slices: number;
}

export interface TrialResult extends Pick<PointSummary, 'phase' | 'params' | 'valid' | 'counts' | 'metrics'> {
  trial: number;
  verdicts: CheckVerdict[];
}

export interface RunState {
  name: string;
  directory: string;
  simulated: boolean;
  maxLagMs: number;
  startedAt: number;
  phases: PhasePreview[];
  phase: { index: number; startedAt: number; trialsDone: number } | null;
  activity: string | null;
  /** The one in progress, or else the last. */
  trial: TrialState | null;
  slices: RecentSecond[];
  results: TrialResult[];
  resultCount: number;
  /** The latest word on each check of each point, oldest first. */
  checks: ReadonlyMap<string, CheckLine>;
  notices: string[];
}

export function initialState(now: number): RunState {
  return {
    name: '',
    directory: '',
    simulated: false,
    maxLagMs: Number.POSITIVE_INFINITY,
    startedAt: now,
    phases: [],
    phase: null,
    activity: null,
    trial: null,
    slices: [],
    results: [],
    resultCount: 0,
    checks: new Map(),
    notices: [],
  };
}

export function advance(state: RunState, event: RunEvent, now: number): RunState {
  switch (event.type) {
    case 'started': {
      const { name, directory, simulated, maxLagMs, phases } = event;
      return { ...state, name: oneLine(name), directory: oneLine(directory), simulated, maxLagMs, phases };
    }
    case 'phase':
      return { ...state, phase: { index: event.index, startedAt: now, trialsDone: 0 }, activity: null };
    case 'activity':
      return { ...state, activity: oneLine(event.text) };
    case 'trial':
      return { ...state, activity: null, trial: newTrial(state, event.trial) };
    case 'pulse':
      return state.trial?.running ? withPulse(state, state.trial, event.pulse) : state;
    case 'trial-ended':
      return withResult(withTrialEnded(state), event.result, event.checks);
    case 'notice': {
      const text = oneLine(event.text);
      return { ...state, notices: [...state.notices.filter((notice) => notice !== text), text].slice(-KEPT_NOTICES) };
    }
  }
}

function oneLine(text: string): string {
  return printable(text.slice(0, MAX_TEXT));
}

export function currentPhase({ phase, phases }: RunState): PhasePreview | undefined {
  return phase ? phases[phase.index] : undefined;
}

function newTrial(state: RunState, preview: TrialPreview): TrialState {
  return {
    preview,
    own: preview.phase === currentPhase(state)?.name,
    running: true,
    latest: { atMs: 0, stage: null, offeredRate: null, inFlight: 0, queued: 0 },
    ended: {},
    lastError: null,
    ttft: newHistogram(),
    tpot: newHistogram(),
    slices: 0,
  };
}

function plus(total: Total | undefined, samples: number[]): Total {
  return {
    sum: samples.reduce((sum, sample) => sum + sample, total?.sum ?? 0),
    count: (total?.count ?? 0) + samples.length,
  };
}

function withPulse(state: RunState, trial: TrialState, pulse: Pulse): RunState {
  const { atMs, stage, offeredRate, inFlight, queued, lastError } = pulse;
  const ms = Math.max(0, atMs - trial.latest.atMs);
  const own = stage === trial.latest.stage ? trial.slices : 0;
  const last = own > 0 ? state.slices.at(-1) : undefined;
  const open = last && last.ms < SLICE_MS ? last : undefined;
  const slice: RecentSecond = {
    ms: (open?.ms ?? 0) + ms,
    sent: (open?.sent ?? 0) + pulse.sent,
    ok: (open?.ok ?? 0) + (pulse.ended.ok ?? 0),
    tokens: (open?.tokens ?? 0) + pulse.tokens,
    ttft: plus(open?.ttft, pulse.ttftMs),
    tpot: plus(open?.tpot, pulse.tpotMs),
    lagMs: Math.max(open?.lagMs ?? 0, pulse.lagMs),
    busyMs: (open?.busyMs ?? 0) + pulse.busyShare * ms,
  };
  recordAll(trial.ttft, pulse.ttftMs);
  recordAll(trial.tpot, pulse.tpotMs);
  const ended = { ...trial.ended };
  for (const status of STATUSES) {
    const count = pulse.ended[status] ?? 0;
    ended[status] = (ended[status] ?? 0) + count;
    ended.total = (ended.total ?? 0) + count;
  }
  return {
    ...state,
    slices: [...(open ? state.slices.slice(0, -1) : state.slices), slice].slice(-KEPT_SLICES),
    trial: {
      ...trial,
      latest: { atMs: trial.latest.atMs + ms, stage, offeredRate, inFlight, queued },
      ended,
      lastError: lastError ? oneLine(lastError.message) : trial.lastError,
      slices: own + (open ? 0 : 1),
    },
  };
}

function withTrialEnded(state: RunState): RunState {
  const { trial, phase } = state;
  if (!trial) return state;
  return {
    ...state,
    trial: { ...trial, running: false, latest: { ...trial.latest, inFlight: 0, queued: 0 } },
    phase: phase && trial.own ? { ...phase, trialsDone: phase.trialsDone + 1 } : phase,
  };
}

function withResult(state: RunState, point: PointSummary | null, judged: AssertionResult[]): RunState {
  if (!point) return state;
  const checks = new Map(state.checks);
  for (const check of judged.map(checkLine)) {
    const key = `${check.name} ${check.subject}`;
    checks.delete(key);
    checks.set(key, check);
  }
  const { phase, params, valid, counts, metrics } = point;
  const own = judged.filter((result) => pointLabel({ ...result, where: {} }) === pointLabel(point));
  const verdicts = [...new Set(own.map((result) => result.verdict))];
  const result = { phase, params, valid, counts, metrics, verdicts, trial: state.trial?.preview.trial ?? 0 };
  return {
    ...state,
    checks,
    results: [...state.results, result].slice(-KEPT_RESULTS),
    resultCount: state.resultCount + 1,
  };
}
