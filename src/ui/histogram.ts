// Latencies for the displays, in Node's own HDR histogram, whose size does not grow with their number.
import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';

const NS_PER_MS = 1e6;
const LONGEST_NS = 86_400_000 * NS_PER_MS;

export function newHistogram(): RecordableHistogram {
  return createHistogram({ highest: LONGEST_NS, figures: 3 });
}

export function recordAll(histogram: RecordableHistogram, samplesMs: number[]): void {
  // It takes whole numbers from 1 up.
  for (const ms of samplesMs) histogram.record(Math.min(Math.max(1, Math.round(ms * NS_PER_MS)), LONGEST_NS));
}

/** In milliseconds, by nearest rank, to within 0.1%. Null without samples. */
export function percentile(histogram: RecordableHistogram, percent: number): number | null {
  const { count } = histogram;
  if (count === 0) return null;
  // The histogram would round the rank to the nearest, which can leave the slowest request out of p99.
  const rank = Math.ceil((count * percent) / 100);
  return histogram.percentile((100 * rank) / count) / NS_PER_MS;
}
