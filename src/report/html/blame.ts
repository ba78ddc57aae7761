// Which requests a check that failed is about, and how to order them.

import type { Check } from '../../core/check';
import type { DistributionMetric } from '../../core/metrics/definition';
import { distributionNamed, singleNamed } from '../../core/metrics/lookup';
import { DISTRIBUTIONS } from '../../core/metrics/table';
import type { PointOutline } from '../../core/outline';
import { overshoot, sampleOf } from '../../core/overshoot';
import { isError, type RequestRecord } from '../../core/record';

export interface Blame {
  title: string;
  /** The distribution that it orders by, if any. */
  metric?: string;
  /** Higher is worse. Undefined for a request that has no place in the list. */
  score(record: RequestRecord): number | undefined;
}

function byDistribution(name: string, metric: DistributionMetric, lowestFirst: boolean): Blame {
  const timed = metric.unit === 'ms' ? !lowestFirst : metric.unit === 'tokens/s' && lowestFirst;
  return {
    title: `${timed ? 'Slowest requests' : `${lowestFirst ? 'Lowest' : 'Highest'} requests`}, by ${metric.label}`,
    metric: name,
    score(record) {
      const value = sampleOf(metric, record);
      return value !== undefined && lowestFirst ? -value : value;
    },
  };
}

function bySlo({ slo }: PointOutline): Blame {
  return {
    title: 'Slowest requests, by how far they went over an SLO limit',
    score(record) {
      const worst = overshoot(record, slo[record.workload]);
      return worst > 1 ? worst : undefined;
    },
  };
}

const FIRST_FAILURES: Blame = {
  title: 'The first requests that failed',
  score: ({ status, trial, sent_ms = 0 }) => (isError(status) ? -(trial * 2 ** 32 + sent_ms) : undefined),
};

export const BY_E2E = byDistribution('e2e', DISTRIBUTIONS.e2e, false);

/** Undefined for a check that no single request can be blamed for, such as one on a throughput. */
export function blameOf({ metric, op }: Check, outline: PointOutline): Blame | undefined {
  const distribution = distributionNamed(metric);
  if (distribution) return byDistribution(metric, distribution, op === '>' || op === '>=');
  const { blames } = singleNamed(metric) ?? {};
  if (blames === 'slo') return bySlo(outline);
  return blames === 'errors' ? FIRST_FAILURES : undefined;
}
