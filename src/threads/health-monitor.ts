import { performance } from 'node:perf_hooks';
import type { ClientHealth } from '../core/summary';
import { roundMs } from '../util/units';

const TICK_MS = 25;
/** A span this busy had no idle time to speak of. */
const SATURATED = 0.97;

/** Measures the thread that it runs on: its stalls, and how busy it is. */
export class HealthMonitor {
  private readonly first = performance.eventLoopUtilization();
  private last = this.first;
  private tickedMs = performance.now();
  private readonly ticker = setInterval(() => this.tick(), TICK_MS);
  private stalledMs = 0;
  private longestStallMs = 0;
  private saturatedMs = 0;

  constructor(private readonly maxLagMs: number) {}

  /** The busy share since the last call. */
  sample(): number {
    const now = performance.eventLoopUtilization();
    const { utilization, active } = performance.eventLoopUtilization(now, this.last);
    this.last = now;
    if (utilization > SATURATED) this.saturatedMs += active;
    return utilization || 0;
  }

  stop(): ClientHealth {
    clearInterval(this.ticker);
    this.tick();
    return {
      threads: 1,
      busy_share: Number((performance.eventLoopUtilization(this.first).utilization || 0).toFixed(4)),
      saturated_ms: roundMs(this.saturatedMs),
      stalled_ms: roundMs(this.stalledMs),
      longest_stall_ms: roundMs(this.longestStallMs),
    };
  }

  private tick(): void {
    const now = performance.now();
    const lateMs = now - this.tickedMs - TICK_MS;
    this.tickedMs = now;
    if (lateMs > this.maxLagMs) this.stalledMs += lateMs;
    this.longestStallMs = Math.max(this.longestStallMs, lateMs);
  }
}
