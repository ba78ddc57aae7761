import type { Json } from './record';

/** docs/causes.md says how each is told from the others. */
export type CauseKind =
  | 'prefill'
  | 'decode'
  | 'batch_limit'
  | 'kv_cache'
  | 'cache_misses'
  | 'outside_engine'
  | 'longer_replies'
  | 'errors'
  | 'unknown';

/** One part of a request's time, as a mean in milliseconds. */
export interface TimePart {
  /** `before_first_token` is whatever of the TTFT the parts before it do not cover: all of it, if the server tells none. */
  part: 'outside' | 'queue' | 'prefill' | 'before_first_token' | 'decode';
  /** In the baseline, or at a search's lightest load. Absent against a fixed limit. */
  old?: number;
  current: number;
}

/** Why a check or a load failed. Against a baseline it is what changed, and against a fixed limit where the time went. */
export interface Cause {
  kind: CauseKind;
  /** Sentences with figures. */
  evidence: string[];
  time?: TimePart[];
  /** The server's settings that differ from the baseline's. A value is null on the side that has no such setting. */
  settings?: { key: string; old: Json; current: Json }[];
  /** What is worth trying, or for `unknown` what to turn on. */
  advice?: string;
}
