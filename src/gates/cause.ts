import { explainChange, explainMiss, type Selected } from '../causes/explain';
import { hasCause } from '../causes/subject';
import type { Cause } from '../core/cause';
import { type Check, nameOf, type Selection, type Subject } from '../core/check';
import type { MetricChange } from '../core/comparison';
import { formatLoad } from '../core/format';
import { MAIN_FIGURES, metricNamed, singleNamed } from '../core/metrics/lookup';
import { searchUnitOf } from '../core/search';
import type { MeasuredPoint, PointSummary, ProbeSummary, Reading, SearchSummary } from '../core/summary';
import { readingHolds } from './probe';
import { pooledFigures } from './selection';

// Chooses the points that a cause is found from, for each kind of check.

const WHOLE_REQUEST: Subject = { metric: 'e2e', stat: 'mean' };
const THROUGHPUT: Subject = { metric: 'request_throughput', stat: null };

const selected = (point: PointSummary, where?: Selection): Selected => ({
  point,
  where,
  figures: pooledFigures(point, where),
});

export function causeOfCheck(
  { check, where, value }: Reading,
  point: PointSummary,
  baseline?: PointSummary,
): Cause | undefined {
  if (!hasCause(check)) return undefined;
  if (check.limit.kind === 'fixed') return explainMiss(check, value, selected(point, where));
  return baseline && explainChange(check, selected(baseline, where), selected(point, where));
}

/** Errors come last, since they often follow from the rest. With no check missed, the server fell behind. */
function missedFirst(readings: readonly Reading[]): Pick<Reading, 'value'> & { check: Subject } {
  const missed = readings.filter((reading) => !readingHolds(reading));
  const ofErrors = ({ check }: Reading): boolean => singleNamed(check.metric)?.blames === 'errors';
  return missed.find(({ check }) => hasCause(check)) ?? missed.find(ofErrors) ?? { check: WHOLE_REQUEST, value: null };
}

/** For the lowest load of a search that failed. */
export function causeOfLoad({ readings, summary }: MeasuredPoint, lightest?: PointSummary): Cause | undefined {
  const { check, value } = missedFirst(readings);
  return explainMiss(check, value, { point: summary }, lightest);
}

/** Two searches that start alike probe the same loads until one holds where the other fails. */
function partingProbes(old: SearchSummary, current: SearchSummary): [ProbeSummary, ProbeSummary] | undefined {
  const decided = ({ probes }: SearchSummary): ProbeSummary[] => probes.filter(({ undecided }) => !undecided);
  const failed = decided(current).filter(({ holds, load }) => !holds && load > (current.capacity ?? 0));
  const pairs = failed.flatMap((probe) =>
    decided(old)
      .filter(({ holds, load }) => holds && load >= probe.load / 1.04)
      .map((partner): [ProbeSummary, ProbeSummary] => [partner, probe]),
  );
  const distance = ([before, after]: [ProbeSummary, ProbeSummary]): number =>
    Math.abs(Math.log(before.load / after.load));
  return pairs.sort((a, b) => distance(a) - distance(b) || a[1].load - b[1].load)[0];
}

/** For a check on a search's own figure. Against a fixed limit, that is what limits its capacity. */
export function causeOfSearch(
  check: Check,
  holds: readonly Check[],
  search: SearchSummary,
  baseline?: SearchSummary,
): Cause | undefined {
  if (check.limit.kind === 'fixed') return search.cause;
  const [old, current] = (baseline && partingProbes(baseline, search)) ?? [];
  if (!old || !current) return undefined;
  const broken = holds.find((each) => hasCause(each) && current.reason?.includes(`"${each.text}"`));
  const cause = explainChange(
    broken ?? (current.errors.length > 0 ? THROUGHPUT : WHOLE_REQUEST),
    { point: old },
    { point: current },
  );
  const [theirs, ours] = [old, current].map(({ load }) => formatLoad(load, searchUnitOf(search)));
  const probes = `The baseline held at ${theirs}, and this run failed ${theirs === ours ? 'there' : `at ${ours}`}.`;
  return cause && { ...cause, evidence: [probes, ...cause.evidence] };
}

/** A change that too few trials leave unjudged is still looked into from this size on, if a cause for it is clear. */
const LARGE = 0.2;

/** For `runner compare`: the cause of the largest loss in a median or a rate, or else in a tail. */
export function causeOfComparison(
  changes: readonly MetricChange[],
  old: PointSummary,
  current: PointSummary,
): Cause | undefined {
  const losses = MAIN_FIGURES.flatMap((subject) => {
    const { aspect, better } = metricNamed(subject.metric);
    const { change = null, scale, outcome } = changes.find(({ metric }) => metric === nameOf(subject)) ?? {};
    if (!aspect || change === null || scale !== 'ratio') return [];
    const [loss, tail] = [better === 'lower' ? change : -change, (subject.stat ?? 'p50') !== 'p50'];
    const unjudged = outcome === 'not_judged' && loss >= LARGE && !tail && old.valid && current.valid;
    return outcome === 'worse' || unjudged ? [{ subject, loss, tail, unjudged }] : [];
  });
  const [worst] = losses.sort((a, b) => Number(a.tail) - Number(b.tail) || b.loss - a.loss);
  const cause = worst && explainChange(worst.subject, { point: old }, { point: current });
  if (!cause || (worst.unjudged && cause.kind === 'unknown')) return undefined;
  return { ...cause, evidence: [`This is for ${nameOf(worst.subject)}.`, ...cause.evidence] };
}
