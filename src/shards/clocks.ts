/** A machine's two clocks, read together. */
export interface ClockReading {
  monotonicMs: number;
  wallMs: number;
}

/** The leader read its clocks, asked a follower for its own, and had the answer at `backMs` on its monotonic one. */
export interface RoundTrip {
  asked: ClockReading;
  answer: ClockReading;
  backMs: number;
}

/** A follower's clocks less the leader's. Each is right to within `errorMs`. */
export interface Offset extends ClockReading {
  errorMs: number;
}

/** The wall clock is read in whole milliseconds. */
const RESOLUTION_MS = 1;

/** Each answer was read between its question and its return, so the offset lies where all those spans overlap. */
export function offsetOf(exchanges: readonly RoundTrip[]): Offset {
  const least = Math.max(...exchanges.map(({ answer, backMs }) => answer.monotonicMs - backMs));
  const most = Math.min(...exchanges.map(({ answer, asked }) => answer.monotonicMs - asked.monotonicMs));
  const { asked, answer } = exchanges.at(-1) as RoundTrip;
  const epoch = ({ wallMs, monotonicMs }: ClockReading): number => wallMs - monotonicMs;
  const monotonicMs = (least + most) / 2;
  return {
    monotonicMs,
    wallMs: monotonicMs + epoch(answer) - epoch(asked),
    errorMs: Math.abs(most - least) / 2 + RESOLUTION_MS,
  };
}
