// Rates, progress and time left, worked out from the state.

import type { PhasePreview, TrialPreview } from '../core/progress';
import { pointLabel } from '../report/labels';
import { sum, sumOf } from '../util/arithmetic';
import { formatDuration } from '../util/units';
import { currentPhase, type RecentSecond, type RunState, type TrialState } from './state';

const RECENT_SLICES = 5;
/** Before this much is done, the pace so far says little about the rest. */
const SHARE_TO_EXTRAPOLATE = 0.05;

export interface Recent {
  /** Per second. */
  sent: number;
  ok: number;
  tokens: number;
  lagMs: number;
  busyShare: number;
}

/** Over the stage's last five seconds or so. Null before its first pulse. */
export function recent({ slices, trial }: RunState): Recent | null {
  const own = trial?.slices ?? 0;
  // In the first second, the threads' counts lag the clock and few replies have had time to end.
  const count = Math.min(own > 2 ? own - 1 : own, RECENT_SLICES);
  const latest = slices.slice(slices.length - count);
  const total = (key: Exclude<keyof RecentSecond, 'ttft' | 'tpot'>): number => sumOf(latest, (slice) => slice[key]);
  const seconds = total('ms') / 1000;
  if (seconds === 0) return null;
  return {
    sent: total('sent') / seconds,
    ok: total('ok') / seconds,
    tokens: total('tokens') / seconds,
    lagMs: Math.max(...latest.map((slice) => slice.lagMs)),
    busyShare: total('busyMs') / total('ms'),
  };
}

export interface Progress {
  /** Null where nothing says how much there is to do. */
  share: number | null;
  elapsedMs: number;
  /** In words, or empty if unknown. */
  left: string;
}

/** In whole seconds, which is as much as a clock on the screen should move. */
export function clock(ms: number): string {
  return ms < 1000 ? '0s' : formatDuration(Math.floor(ms / 1000) * 1000);
}

function timeLeft(ms: number, qualifier: string): string {
  return `${qualifier}${clock(ms + 999)} left`;
}

function extrapolate(elapsedMs: number, share: number | null): number | null {
  return share !== null && share >= SHARE_TO_EXTRAPOLATE ? (elapsedMs * (1 - share)) / share : null;
}

export function trialProgress({ preview, latest, ended, running }: TrialState): Progress {
  const elapsedMs = latest.atMs;
  if (!running) return { share: 1, elapsedMs, left: '' };
  const { durationMs, requests } = preview;
  const byCount = requests ? Math.min(1, (ended.total ?? 0) / requests) : null;
  if (!durationMs) {
    const leftMs = extrapolate(elapsedMs, byCount);
    return { share: byCount, elapsedMs, left: leftMs === null ? '' : timeLeft(leftMs, 'about ') };
  }
  const byTime = elapsedMs / durationMs;
  if (byTime >= 1) return { share: 1, elapsedMs, left: 'draining' };
  const soonerMs = (byCount ?? 0) > byTime ? extrapolate(elapsedMs, byCount) : null;
  return {
    share: Math.max(byTime, byCount ?? 0),
    elapsedMs,
    left: soonerMs === null ? timeLeft(durationMs - elapsedMs, '') : timeLeft(soonerMs, 'about '),
  };
}

function phaseShare(state: RunState, { trials, estimateMs }: PhasePreview, spentMs: number): number | null {
  if (!trials) return estimateMs ? Math.min(1, spentMs / estimateMs) : null;
  const ofTrial = state.trial?.running && state.trial.own ? (trialProgress(state.trial).share ?? 0) : 0;
  return Math.min(1, ((state.phase?.trialsDone ?? 0) + ofTrial) / trials);
}

/** A flush, a prime or a call is taken to be over at once. */
function plannedMs({ kind, estimateMs }: PhasePreview): number | null {
  return estimateMs ?? (kind === 'run' || kind === 'warmup' ? null : 0);
}

export function runProgress(state: RunState, now: number): Progress {
  const elapsedMs = now - state.startedAt;
  const current = currentPhase(state);
  if (!state.phase || !current) return { share: 0, elapsedMs, left: '' };
  const { index, startedAt } = state.phase;
  const share = phaseShare(state, current, now - startedAt);
  const planned = plannedMs(current);
  const rest = [
    planned === null ? extrapolate(now - startedAt, share) : planned * (1 - (share ?? 0)),
    ...state.phases.slice(index + 1).map(plannedMs),
  ];
  const leftMs = sumOf(rest, (ms) => ms ?? 0);
  const qualifier = rest.includes(null) ? 'at least ' : 'about ';
  return {
    share: runShare(state.phases, index, share ?? 0),
    elapsedMs,
    left: leftMs > 0 ? timeLeft(leftMs, qualifier) : '',
  };
}

/** Phases weigh as their planned times. Where a measured one has none, they weigh as their trials. */
function runShare(phases: PhasePreview[], index: number, shareOfPhase: number): number {
  const timed = phases.every(({ kind, estimateMs }) => kind !== 'run' || estimateMs !== null);
  const weights = phases.map(({ kind, trials, estimateMs }) =>
    timed ? (estimateMs ?? 0) : kind === 'run' ? (trials ?? 1) : 0,
  );
  return (sum(weights.slice(0, index)) + (weights[index] ?? 0) * shareOfPhase) / (sum(weights) || 1);
}

/** Trials are numbered from 0, as in the records. */
export function trialLabel(trial: Pick<TrialPreview, 'phase' | 'params' | 'trial'>): string {
  return pointLabel(trial) + (trial.trial > 0 ? ` trial ${trial.trial}` : '');
}
