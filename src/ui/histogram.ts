/** Counts of latencies in buckets 1% wide. It is a value: adding to one gives another. */
export interface Histogram {
  readonly count: number;
  readonly buckets: Uint32Array;
}

const SMALLEST_MS = 0.001;
const LARGEST_MS = 86_400_000;
const GROWTH = Math.log(1.01);

function bucketOf(ms: number): number {
  return Math.round(Math.log(Math.min(Math.max(ms, SMALLEST_MS), LARGEST_MS) / SMALLEST_MS) / GROWTH);
}

export const EMPTY_HISTOGRAM: Histogram = { count: 0, buckets: new Uint32Array(bucketOf(LARGEST_MS) + 1) };

export function withSamples(histogram: Histogram, samplesMs: number[]): Histogram {
  if (samplesMs.length === 0) return histogram;
  const buckets = histogram.buckets.slice();
  for (const bucket of samplesMs.map(bucketOf)) buckets[bucket] = (buckets[bucket] ?? 0) + 1;
  return { count: histogram.count + samplesMs.length, buckets };
}

/** By nearest rank, to within 0.5%. Null without samples. */
export function percentile({ count, buckets }: Histogram, percent: number): number | null {
  if (count === 0) return null;
  let toPass = Math.max(1, Math.ceil((count * percent) / 100));
  const bucket = buckets.findIndex((inBucket) => {
    toPass -= inBucket;
    return toPass <= 0;
  });
  return SMALLEST_MS * Math.exp(bucket * GROWTH);
}
