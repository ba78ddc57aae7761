import { holds, SERIES_PREFIX, samplesNeeded } from '../core/check';
import { formatPrecise, plural } from '../core/format';
import type { AssertionResult, PointSummary, Reading } from '../core/summary';
import { isDistribution, nameOf, needsValidTrials, unitOf } from './metric';
import { describeWorst, MUST_BE, runnerWasLimit, sentences } from './wording';

function whyNoData({ check }: Reading, { counts }: PointSummary): string {
  if (check.metric.startsWith(SERIES_PREFIX)) return 'Check that the server has "metrics" set, and serves that series.';
  if (counts.ok === 0) return `None of the point's ${plural(counts.total, 'request')} ended well.`;
  return 'The server, the protocol or the plan does not give this figure for these requests.';
}

function describeOutside({ check, n, outside, overdue }: Reading): string | undefined {
  if (!outside) return undefined;
  const what = isDistribution(check.metric) ? 'samples were beyond the limit' : 'requests counted against it';
  return `${outside} of ${n} ${what}${overdue > 0 ? `, ${overdue} of them unfinished` : ''}.`;
}

function describeInterval({ check, interval }: Reading, limit: number): string | undefined {
  if (!interval) return undefined;
  const [low, high] = interval.map((end) => formatPrecise(end, unitOf(check)));
  const near = check.op !== '==' && interval.some((end) => holds(end, check.op, limit));
  return `Its 90% interval is ${low} to ${high}${near ? ', so another run could fall on either side of the limit' : ''}.`;
}

export function judgeFixedLimit(
  reading: Reading,
  limit: number,
  point: PointSummary,
): Pick<AssertionResult, 'verdict' | 'explanation'> {
  const { check, value, n } = reading;
  const unit = unitOf(check);
  const worst = describeWorst(reading.worst, unit);
  if (value === null) {
    return {
      verdict: 'no_data',
      explanation: sentences(`${nameOf(check)} was not measured.`, whyNoData(reading, point), worst),
    };
  }
  const finding = `${nameOf(check)} is ${formatPrecise(value, unit)}, and must be ${MUST_BE[check.op]} ${formatPrecise(limit, unit)}.`;
  if (!point.valid && needsValidTrials(check)) {
    const invalid = point.trials.filter((trial) => !trial.valid).length;
    return { verdict: 'inconclusive', explanation: sentences(finding, runnerWasLimit(plural(invalid, 'trial'))) };
  }
  if (!holds(value, check.op, limit)) {
    const implied = check.implied && 'The plan allows no errors unless it has a check such as "error_rate <= 1%".';
    return {
      verdict: 'fail',
      explanation: sentences(finding, describeOutside(reading), describeInterval(reading, limit), worst, implied),
    };
  }
  const needed = samplesNeeded(check.stat);
  if (needed === 1 || n === null || n >= needed) return { verdict: 'pass' };
  return {
    verdict: 'inconclusive',
    explanation: `${finding} But ${check.stat} needs ${needed} samples and has ${n}: about ${plural(needed - n, 'more request')} would decide it.`,
  };
}
