import type { Params, Status, StatusCounts } from './record';
import type { AssertionResult, PointSummary } from './summary';

export interface PhasePreview {
  name: string;
  kind: 'run' | 'warmup' | 'prime' | 'flush' | 'wait' | 'http';
  /** Null where only the results can tell: a search, or an open-ended repeat. */
  trials: number | null;
  /** Null where the server's speed decides. */
  estimateMs: number | null;
}

export interface RunPreview {
  name: string;
  simulated: boolean;
  maxLagMs: number;
  phases: PhasePreview[];
}

export interface TrialPreview {
  /** For a trial under `before`, not the name of the phase in progress. */
  phase: string;
  params: Params;
  trial: number;
  measured: boolean;
  /** It stops at whichever of these comes first. */
  durationMs: number | null;
  requests: number | null;
  concurrency: number | null;
}

/** What happened since the last pulse, over all threads. */
export interface Pulse {
  /** From the trial's start. */
  atMs: number;
  stage: string | null;
  /** Null in a closed loop. */
  offeredRate: number | null;
  sent: number;
  ended: StatusCounts;
  /** Output tokens, as far as the frames tell. */
  tokens: number;
  /** Of the requests that ended well. */
  ttftMs: number[];
  tpotMs: number[];
  lastError: { status: Status; message: string } | null;
  /** These two are as of now. */
  inFlight: number;
  queued: number;
  /** The worst send lag, and the share of the time that the busiest thread was not idle. */
  lagMs: number;
  busyShare: number;
}

export type RunEvent =
  | ({ type: 'started'; directory: string } & RunPreview)
  /** By its place in `phases`. Those before it are done. */
  | { type: 'phase'; index: number }
  /** What the runner is doing between trials, such as "flushing main". */
  | { type: 'activity'; text: string }
  | { type: 'trial'; trial: TrialPreview }
  /** Four times a second, during a trial. */
  | { type: 'pulse'; pulse: Pulse }
  /** `result` and `checks` are for this trial alone, and baseline checks for all so far. Null if it was not measured. */
  | { type: 'trial-ended'; result: PointSummary | null; checks: AssertionResult[] }
  /** Something to keep on the screen, such as a warning. */
  | { type: 'notice'; text: string };

export interface Display {
  show(event: RunEvent): void;
  /** Gives the terminal back, before the summary is printed. */
  close(): Promise<void>;
}
