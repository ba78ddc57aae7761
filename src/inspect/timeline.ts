import { arrivalGaps, type RequestRecord } from '../core/record';

// A request's moments, in milliseconds from its trial's start.

export interface Span {
  fromMs: number;
  toMs: number;
}

/** A time with no output, after so many frames that had some. */
export interface Gap extends Span {
  afterFrames: number;
  /** No output followed it. */
  open: boolean;
}

/** The last attempt's time at the server. Undefined for a request that was never sent. */
export function flightOf({ sent_ms, last_attempt_ms = 0, e2e_ms = 0 }: RequestRecord): Span | undefined {
  return sent_ms === undefined ? undefined : { fromMs: sent_ms + last_attempt_ms, toMs: sent_ms + e2e_ms };
}

/** When each frame with output came. */
export function outputTimes(record: RequestRecord): number[] {
  const { sent_ms = 0, ttft_ms } = record;
  if (typeof ttft_ms !== 'number') return [];
  const times = [sent_ms + ttft_ms];
  for (const gap of arrivalGaps(record)) times.push((times.at(-1) as number) + gap);
  return times;
}

/** The longest first. For a reply that did not end well, its last silence is among them. */
export function gapsOf(record: RequestRecord): Gap[] {
  const times = outputTimes(record);
  const frames = times.length;
  if (record.status !== 'ok' && frames > 0) times.push((flightOf(record) as Span).toMs);
  return times
    .slice(1)
    .map((toMs, index) => ({
      fromMs: times[index] as number,
      toMs,
      afterFrames: index + 1,
      open: index + 1 === frames,
    }))
    .sort((a, b) => lengthOf(b) - lengthOf(a));
}

export function lengthOf({ fromMs, toMs }: Span): number {
  return Math.max(0, toMs - fromMs);
}
