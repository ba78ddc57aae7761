import type { DistributionMetric } from './metrics/definition';
import { DISTRIBUTIONS } from './metrics/table';
import type { Slo } from './outline';
import { isCutOff, type RequestRecord } from './record';

/** A request that was still waiting when it was closed has at least its age. */
export function sampleOf(metric: DistributionMetric, record: RequestRecord): number | undefined {
  const leftWaiting = metric.until && (isCutOff(record) || record.status === 'timeout');
  return metric.sample(record) ?? (leftWaiting ? record.e2e_ms : undefined);
}

/** How many times its limit a request took, for the limit of an `slo` that it did worst by. */
export function overshoot(record: RequestRecord, limits: Slo = {}): number {
  const { ttft_from_due, tpot, e2e_from_due } = DISTRIBUTIONS;
  const e2e = sampleOf(e2e_from_due, record) ?? 0;
  return Math.max(
    (sampleOf(ttft_from_due, record) ?? e2e) / (limits.ttft ?? Infinity),
    (sampleOf(tpot, record) ?? 0) / (limits.tpot ?? Infinity),
    e2e / (limits.e2e ?? Infinity),
  );
}
