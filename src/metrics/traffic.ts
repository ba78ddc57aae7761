import { NEARLY_ALL } from './engine-scrapes';
import { type Samples, Sorter } from './samples';
import { countWhile } from './statistics';
import type { UrlTimeline } from './timeline';

/** Replies that end and begin in one read can be stamped in either order, so a count must last this share of the time. */
const MORE_THAN_A_MOMENT = 0.002;

/** A sorter writes over its last result, and these are kept, so each has its own. */
const sorted = (samples: Samples): Float64Array => new Sorter().sort([samples]);

const upTo = (times: Float64Array, ms: number): number => countWhile(times.length, (at) => (times[at] as number) <= ms);

/** What was going on at one URL, at any moment of a trial. */
export class Traffic {
  private readonly sent: Float64Array;
  private readonly first: Float64Array;
  private readonly ended: Float64Array;

  constructor({ sentMs, firstMs, endedMs }: UrlTimeline) {
    [this.sent, this.first, this.ended] = [sorted(sentMs), sorted(firstMs), sorted(endedMs)];
  }

  streamingAt(ms: number): number {
    return upTo(this.first, ms) - upTo(this.ended, ms);
  }

  inFlightAt(ms: number): number {
    return upTo(this.sent, ms) - upTo(this.ended, ms);
  }

  firstTokensIn(fromMs: number, untilMs: number): number {
    return upTo(this.first, untilMs) - upTo(this.first, fromMs);
  }

  /** How many requests were waiting for their first token at some time in a span. */
  awaitingIn(fromMs: number, untilMs: number): number {
    return upTo(this.sent, untilMs) - upTo(this.first, fromMs);
  }

  /** The most that streamed at once, for more than a moment. */
  mostStreaming(): number {
    const msAt: number[] = [];
    let busyMs = 0;
    this.sweep((ms, streaming) => {
      if (streaming <= 0) return;
      msAt[streaming] = ms + (msAt[streaming] ?? 0);
      busyMs += ms;
    });
    let [most, aboveMs] = [msAt.length, 0];
    while (most > 0 && aboveMs <= MORE_THAN_A_MOMENT * busyMs) aboveMs += msAt[--most] ?? 0;
    return most;
  }

  /**
   * The time in which more than `most` were in flight, the part of it in which nearly that many were streaming, and
   * the time of those further requests together.
   */
  timeAbove(most: number): { ms: number; fullMs: number; requestMs: number } {
    const time = { ms: 0, fullMs: 0, requestMs: 0 };
    this.sweep((ms, streaming, inFlight) => {
      if (inFlight <= most) return;
      time.ms += ms;
      time.requestMs += ms * (inFlight - most);
      if (streaming >= NEARLY_ALL * most) time.fullMs += ms;
    });
    return time;
  }

  /** Calls back for each stretch in which nothing changed. */
  private sweep(onStretch: (ms: number, streaming: number, inFlight: number) => void): void {
    let [sent, first, ended, nowMs] = [0, 0, 0, 0];
    while (ended < this.ended.length) {
      const [sentMs, firstMs] = [this.sent[sent] ?? Infinity, this.first[first] ?? Infinity];
      const nextMs = Math.min(sentMs, firstMs, this.ended[ended] as number);
      if (nextMs > nowMs) onStretch(nextMs - nowMs, first - ended, sent - ended);
      nowMs = nextMs;
      if (sentMs === nextMs) sent++;
      else if (firstMs === nextMs) first++;
      else ended++;
    }
  }
}
