import type { Load } from '../core/plan';
import type { Pulse } from '../core/progress';
import type { Status } from '../core/record';
import { durationOf, levelAt, levelsOf, rateAt } from '../schedule/levels';
import type { ThreadPulse } from '../threads/messages';

/** Joins the threads' pulses into one for the display. */
export class Pulses {
  private pending: ThreadPulse[] = [];
  private readonly latest = new Map<number, ThreadPulse>();

  constructor(private readonly load: Load) {}

  add(thread: number, pulse: ThreadPulse): void {
    this.pending.push(pulse);
    this.latest.set(thread, pulse);
  }

  take(atMs: number): Pulse {
    const { pending, load } = this;
    this.pending = [];
    const sum = (pulses: Iterable<ThreadPulse>, of: (pulse: ThreadPulse) => number): number =>
      [...pulses].reduce((total, pulse) => total + of(pulse), 0);
    const ended: Pulse['ended'] = {};
    for (const [status, count] of pending.flatMap((pulse) => Object.entries(pulse.ended)) as [Status, number][])
      ended[status] = count + (ended[status] ?? 0);
    const level = levelAt(levelsOf(load), atMs);
    const rate = rateAt(level, atMs);
    return {
      atMs,
      stage: level.stage ?? null,
      offeredRate: rate !== null && atMs > durationOf(load) ? 0 : rate,
      sent: sum(pending, (pulse) => pulse.sent),
      ended,
      tokens: sum(pending, (pulse) => pulse.tokens),
      ttftMs: pending.flatMap((pulse) => pulse.ttftMs),
      tpotMs: pending.flatMap((pulse) => pulse.tpotMs),
      lastError: pending.findLast((pulse) => pulse.lastError)?.lastError ?? null,
      inFlight: sum(this.latest.values(), (pulse) => pulse.inFlight),
      queued: sum(this.latest.values(), (pulse) => pulse.queued),
      lagMs: Math.max(0, ...pending.map((pulse) => pulse.lagMs)),
      busyShare: Math.max(0, ...[...this.latest.values()].map((pulse) => pulse.busyShare)),
    };
  }
}
