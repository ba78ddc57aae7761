import { type Check, isUpperLimit, percentileOf, type Subject } from '../core/check';
import type { Aspect } from '../core/metrics/definition';
import { metricNamed } from '../core/metrics/lookup';
import type { Observed } from './observed';

/** The time that a cause is sought for. */
export interface TimeInQuestion {
  aspect: Exclude<Aspect, 'slo'>;
  /** The latency that stands for it, as a statistic of a distribution in milliseconds. */
  subject: Subject & { stat: string };
}

const LATENCIES = { first_token: 'ttft', each_token: 'tpot', request: 'e2e' } as const;
const PERCENTILES = [99, 95, 90, 75, 50];

/** Whether a check that failed did so by being too slow, and not for a count of samples or for being too quick. */
export function hasCause(check: Check): boolean {
  const { aspect, better } = metricNamed(check.metric);
  const ofTime = check.stat !== 'n' && check.stat !== 'sd';
  return aspect !== undefined && ofTime && check.op !== '==' && isUpperLimit(check) === (better === 'lower');
}

/** For an `slo`: the limit that most requests broke, at the percentile in the middle of those that broke it. */
function brokenLimit({ profile, point }: Observed): TimeInQuestion {
  const { ttft = 0, tpot = 0, e2e = 0 } = profile?.slo_misses ?? {};
  const most = Math.max(ttft, tpot, e2e);
  const aspect =
    most === 0 || (e2e === most && ttft < most && tpot < most)
      ? 'request'
      : ttft === most
        ? 'first_token'
        : 'each_token';
  const middle = 100 * (1 - most / 2 / Math.max(1, point.counts.total));
  const percentile = PERCENTILES.find((each) => each <= middle);
  return { aspect, subject: { metric: LATENCIES[aspect], stat: most > 0 && percentile ? `p${percentile}` : 'mean' } };
}

export function timeInQuestion({ metric, stat }: Subject, observed: Observed): TimeInQuestion {
  const { aspect = 'request', unit, fromDue } = metricNamed(metric);
  if (aspect === 'slo') return brokenLimit(observed);
  const own = unit === 'ms' && !fromDue && (metric === 'itl' || metric === LATENCIES[aspect]);
  const usable = unit === 'ms' && (stat === 'max' || (percentileOf(stat) ?? 0) >= 50) && stat;
  return { aspect, subject: { metric: own ? metric : LATENCIES[aspect], stat: usable || 'mean' } };
}

/** The share of the requests that lie at or beyond a statistic. All of them for a mean. */
export function tailShare(stat: string, { figures }: Observed): number {
  const least = 1 / Math.max(1, figures.counts.ok);
  return stat === 'max' ? least : Math.max(least, 1 - (percentileOf(stat) ?? 0) / 100);
}

/** The mean wait behind `concurrency`, where the metric counts it. */
export function clientWaitMs({ metric }: Subject, { figures, point }: Observed): number {
  return metricNamed(metric).fromDue && point.offered.rate !== null ? (figures.metrics.wait.mean ?? 0) : 0;
}
