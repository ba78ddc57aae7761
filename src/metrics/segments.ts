import type { PointOutline } from '../core/outline';

/** A span of a trial that no stage, window, `settle` or end of sending cuts through. */
export interface Segment {
  fromMs: number;
  untilMs: number;
  /** While requests were still being sent. */
  sending: boolean;
  /** Inside what the point measures. */
  measured: boolean;
  stage?: string;
  window?: number;
}

export class Segments {
  readonly list: Segment[];

  constructor(
    { settle_ms, window_ms, stages }: PointOutline,
    private readonly sendingMs: number,
  ) {
    const startMs = settle_ms ?? 0;
    // A remainder of under half a window joins the last one, where alone it would have too little to judge.
    const windows = window_ms ? Math.max(1, Math.round((sendingMs - startMs) / window_ms)) : 0;
    const windowStarts = Array.from({ length: windows }, (_, window) => startMs + window * (window_ms as number));
    const cuts = [startMs, ...windowStarts, ...stages.map((stage) => stage.from_ms)].filter((ms) => ms < sendingMs);
    const starts = [...new Set([0, ...cuts])].sort((a, b) => a - b);
    this.list = starts.map((fromMs, index) => ({
      fromMs,
      untilMs: starts[index + 1] ?? sendingMs,
      sending: true,
      measured: fromMs >= startMs,
      stage: stages.findLast((stage) => stage.from_ms <= fromMs)?.name,
      window: window_ms && fromMs >= startMs ? windowStarts.findLastIndex((ms) => ms <= fromMs) : undefined,
    }));
    this.list.push({ fromMs: sendingMs, untilMs: Infinity, sending: false, measured: settle_ms === null });
  }

  /** Where something that happened at this time belongs. */
  at(ms: number): number {
    let [low, high] = [0, this.list.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.list[middle] as Segment).fromMs <= ms) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** The last request is due at the very moment that sending stops, and belongs before it. */
  ofDue(ms: number): number {
    return ms >= this.sendingMs ? this.list.length - 2 : this.at(ms);
  }
}
