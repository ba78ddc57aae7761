import type { PointOutline } from '../core/outline';
import { countWhile } from './statistics';

/** A span of a trial that no stage, window, `settle` or end of sending cuts through. */
export interface Segment {
  fromMs: number;
  untilMs: number;
  /** While requests were still being sent. */
  sending: boolean;
  /** Inside what the point measures. */
  measured: boolean;
  keys: { stage?: string; window?: number };
  /** Its place in the list. */
  index: number;
}

export class Segments {
  readonly list: Segment[];

  constructor(
    { settle_ms, window_ms, stages }: PointOutline,
    readonly sendingMs: number,
  ) {
    const startMs = settle_ms ?? 0;
    // A remainder of under half a window joins the last one, where alone it would have too little to judge.
    const windows = window_ms ? Math.max(1, Math.round((sendingMs - startMs) / window_ms)) : 0;
    const windowStarts = Array.from({ length: windows }, (_, window) => startMs + window * (window_ms as number));
    const cuts = [startMs, ...windowStarts, ...stages.map((stage) => stage.from_ms)].filter((ms) => ms < sendingMs);
    const starts = [...new Set([0, ...cuts])].sort((a, b) => a - b);
    let begun = 0;
    this.list = starts.map((fromMs, index) => {
      while ((windowStarts[begun] ?? Infinity) <= fromMs) begun++;
      const stage = stages.findLast(({ from_ms }) => from_ms <= fromMs)?.name;
      const keys = { stage, window: begun > 0 ? begun - 1 : undefined };
      return {
        fromMs,
        untilMs: starts[index + 1] ?? sendingMs,
        sending: true,
        measured: fromMs >= startMs,
        keys,
        index,
      };
    });
    const measured = settle_ms === null;
    this.list.push({ fromMs: sendingMs, untilMs: Infinity, sending: false, measured, keys: {}, index: starts.length });
  }

  /** Where something that happened at this time belongs. */
  at(ms: number): number {
    return Math.max(0, countWhile(this.list.length, (index) => (this.list[index] as Segment).fromMs <= ms) - 1);
  }

  /** The last request is due at the very moment that sending stops, and belongs before it. */
  ofDue(ms: number): number {
    return ms >= this.sendingMs ? this.list.length - 2 : this.at(ms);
  }
}
