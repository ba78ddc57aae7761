import { performance } from 'node:perf_hooks';
import { type Clock, Deadlines, type Timer } from '../sender/clock';
import { monotonicMs, type Origin } from './messages';

/** Far below 2^31 ms, from where a timer fires at once. */
const LONGEST_SLEEP_MS = 60_000;

/** This thread's `performance.now()` less the clock that all threads share. The tightest of a few readings. */
function threadOffsetMs(): number {
  let offset = Infinity;
  for (let reading = 0; reading < 20; reading++) offset = Math.min(offset, -monotonicMs() + performance.now());
  return offset;
}

/** One heap of deadlines behind one timer. Timers fire early, so the clock is always read again. */
export class ThreadClock implements Clock {
  private readonly deadlines = new Deadlines();
  private zeroMs = 0;
  private wallMs = 0;
  private armedMs = Infinity;
  private disarm = (): void => {};
  private running = false;

  start(origin: Origin): void {
    this.zeroMs = origin.monotonicMs + threadOffsetMs();
    this.wallMs = origin.wallMs;
  }

  now(): number {
    return performance.now() - this.zeroMs;
  }

  wall(ms: number): number {
    return this.wallMs + ms;
  }

  at(ms: number, action: () => void): Timer {
    const timer = this.deadlines.add(ms, action);
    if (ms < this.armedMs && !this.running) this.arm(ms);
    return timer;
  }

  close(): void {
    this.running = true;
    this.disarm();
  }

  private arm(ms: number): void {
    this.disarm();
    this.armedMs = ms;
    if (ms === Infinity) return;
    const leftMs = ms - this.now();
    // A timer takes at least a millisecond. Spinning through the event loop is exact, and cheap when it is this short.
    if (leftMs < 0.05) {
      const immediate = setImmediate(this.fire);
      this.disarm = () => clearImmediate(immediate);
    } else {
      const timeout = setTimeout(this.fire, Math.min(LONGEST_SLEEP_MS, Math.ceil(leftMs)));
      this.disarm = () => clearTimeout(timeout);
    }
  }

  private readonly fire = (): void => {
    this.running = true;
    this.deadlines.runDue(this.now());
    this.running = false;
    this.arm(this.deadlines.next());
  };
}
