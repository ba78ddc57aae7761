import type { Load } from '../core/plan';
import type { Pulse } from '../core/progress';
import { addCounts } from '../core/record';
import { durationOf, levelAt, levelsOf, rateAt } from '../schedule/levels';
import type { ThreadPulse } from '../threads/messages';
import { sumOf } from '../util/arithmetic';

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
    const latest = [...this.latest.values()];
    const ended: Pulse['ended'] = {};
    for (const pulse of pending) addCounts(ended, pulse.ended);
    const level = levelAt(levelsOf(load), atMs);
    const rate = rateAt(level, atMs);
    return {
      atMs,
      stage: level.stage ?? null,
      offeredRate: rate !== null && atMs > durationOf(load) ? 0 : rate,
      sent: sumOf(pending, (pulse) => pulse.sent),
      ended,
      tokens: sumOf(pending, (pulse) => pulse.tokens),
      ttftMs: pending.flatMap((pulse) => pulse.ttftMs),
      tpotMs: pending.flatMap((pulse) => pulse.tpotMs),
      lastError: pending.findLast((pulse) => pulse.lastError)?.lastError ?? null,
      inFlight: sumOf(latest, (pulse) => pulse.inFlight),
      queued: sumOf(latest, (pulse) => pulse.queued),
      lagMs: Math.max(0, ...pending.map((pulse) => pulse.lagMs)),
      busyShare: Math.max(0, ...latest.map((pulse) => pulse.busyShare)),
    };
  }
}
