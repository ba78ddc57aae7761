import { nameOf, type Subject } from '../core/check';
import type {
  ComparedRun,
  Comparison,
  MetricChange,
  PointComparison,
  PointName,
  SearchComparison,
  SearchOutcome,
} from '../core/comparison';
import { figureOf, MAIN_FIGURES, METRIC_NAMES, metricNamed, unitOf } from '../core/metrics/lookup';
import type { Json } from '../core/record';
import { searchUnitOf } from '../core/search';
import type { PointSummary, SearchSummary, Summary, WarningCode } from '../core/summary';
import { sum } from '../util/arithmetic';
import { likelyCapacities, sameUnit, searchFigure } from './capacity';
import { causeOfComparison } from './cause';
import {
  areIdentical,
  judgementOf,
  runnerWasLimitIn,
  TOO_FEW_TRIALS,
  whyNoInterval,
  whySearchIsOpen,
} from './compare-outcome';
import { comparedTrials, completeTrials, endsOf, FEWEST_TRIALS } from './compared-trials';
import { type Contrast, changeInterval, contrastOf } from './contrast';
import { methodChange, runDifferences } from './differences';
import { findPoint } from './points';

/** At each end of a 95% interval. */
const ALPHA_EACH_WAY = 0.025;

/** The warnings that explain a missing or a wider interval. */
const LEAVES_OUT: readonly WarningCode[] = ['unanswered', 'not_streamed', 'counts_disagree', 'no_output'];

function metricChange(subject: Subject, old: PointSummary, current: PointSummary): MetricChange {
  const unit = unitOf(subject);
  const samples = comparedTrials(old, current, subject);
  // Nothing is a ratio to zero, and yet preemptions that rise from none are a change.
  const fromZero = samples.baseline.values.length > 0 && sum(samples.baseline.values) === 0;
  const scale = unit === 'share' || fromZero ? 'difference' : 'ratio';
  const between = (baseline?: number[], candidate?: number[]): Contrast | null => {
    if (!baseline?.length || !candidate?.length) return null;
    const allowance = { kind: scale, change: 0 } as const;
    return contrastOf({ baseline, candidate, paired: samples.paired, allowance, unit, noise: null, stored: true });
  };
  const contrast = between(samples.baseline.values, samples.candidate.values);
  // The interval reaches as far as what either side leaves out could take it.
  const [low, own, high] = [
    between(endsOf(samples.baseline, 'high'), endsOf(samples.candidate, 'low')),
    contrast,
    between(endsOf(samples.baseline, 'low'), endsOf(samples.candidate, 'high')),
  ].map((each) => each && changeInterval(each, ALPHA_EACH_WAY));
  const reasons = whyNoInterval(subject, samples, old, current);
  const interval: MetricChange['interval'] =
    low && own && high && reasons.length === 0 ? [Math.min(low[0], own[0]), Math.max(high[1], own[1])] : null;
  if (!interval && reasons.length === 0) reasons.push('The old figure could be 0, given what it leaves out.');
  const [before, after] = contrast?.means ?? [figureOf(old, subject), figureOf(current, subject)];
  return {
    metric: nameOf(subject),
    unit,
    old: before ?? null,
    current: after ?? null,
    scale,
    change: contrast?.change ?? null,
    interval,
    ...judgementOf(subject.metric, { range: interval, identical: areIdentical(samples), reasons }),
  };
}

function comparePoints(old: PointSummary, current: PointSummary, methodNote: string | false): PointComparison {
  const trials: [number, number] = [completeTrials(old).length, completeTrials(current).length];
  const notes = [
    Math.min(...trials) < FEWEST_TRIALS && TOO_FEW_TRIALS,
    methodNote,
    old.simulated !== current.simulated && 'One run is of the simulator, and the other of a real server.',
    old.workload_hash !== current.workload_hash && 'The workload changed.',
    !old.valid && runnerWasLimitIn('old'),
    !current.valid && runnerWasLimitIn('new'),
    old.counts.unfinished + current.counts.unfinished > 0 && 'Unfinished requests are missing from the latencies.',
    ...[old, current].flatMap(({ warnings }, side) =>
      warnings
        .filter(({ code }) => LEAVES_OUT.includes(code))
        .map(({ message }) => `${side === 0 ? 'Old' : 'New'} run: ${message}`),
    ),
  ];
  const metrics = MAIN_FIGURES.map((subject) => metricChange(subject, old, current)).filter(
    (metric) => metric.old !== null || metric.current !== null,
  );
  return {
    phase: current.phase,
    params: current.params,
    trials,
    paired: comparedTrials(old, current, { metric: 'e2e', stat: 'n' }).paired,
    metrics,
    notes: notes.filter((note) => note !== false),
    cause: causeOfComparison(metrics, old, current),
  };
}

function outcomeOf({ capacity, bracket, at_least, limit }: SearchSummary): SearchOutcome {
  return { capacity, bracket, at_least, limit };
}

/** Searches have no trials to scatter, so one differs from another where their intervals lie apart. */
function searchChange(metric: string, old: SearchSummary, current: SearchSummary): MetricChange {
  const [before, after] = [searchFigure(old, metric), searchFigure(current, metric)];
  const [theirs, ours] = [before.over(likelyCapacities(old)), after.over(likelyCapacities(current))];
  const known = metric === 'capacity' || (before.value !== null && after.value !== null);
  const reasons = [...whySearchIsOpen(old, before.value, 'old'), ...whySearchIsOpen(current, after.value, 'new')];
  return {
    metric,
    unit: after.unit,
    old: before.value,
    current: after.value,
    scale: 'ratio',
    change: before.value && after.value !== null ? after.value / before.value - 1 : null,
    interval: null,
    ...judgementOf(metric, {
      range: known ? [ours[0] - theirs[1], ours[1] - theirs[0]] : null,
      identical: reasons.length === 0 && before.value === after.value && old.bracket[1] === current.bracket[1],
      reasons,
    }),
  };
}

function compareSearches(old: SearchSummary, current: SearchSummary): SearchComparison {
  const { change, direction, outcome, reasons } = searchChange('capacity', old, current);
  const { phase, params, key } = current;
  const metrics = METRIC_NAMES.filter(
    (name) => name !== 'capacity' && metricNamed(name).ofSearch && !metricNamed(name).minor,
  )
    .map((name) => searchChange(name, old, current))
    .filter((metric) => metric.old !== null || metric.current !== null);
  const unit = searchUnitOf(current.unit ? current : old);
  const found = { old: outcomeOf(old), current: outcomeOf(current) };
  return { phase, params, key, unit, ...found, change, direction, outcome, reasons, metrics };
}

/** Amounts in two currencies cannot be compared, so they are left out. */
function inOneCurrency<Compared extends { metrics: MetricChange[] }>(
  compared: Compared,
  old: Summary,
  current: Summary,
): Compared {
  const differ = old.currency !== undefined && current.currency !== undefined && old.currency !== current.currency;
  return differ ? { ...compared, metrics: compared.metrics.filter(({ unit }) => unit !== 'money') } : compared;
}

function describeRun({ name, simulated, setting: { started_at, git_commit } }: Summary): ComparedRun {
  return { name, started_at, git_commit, simulated };
}

function findSearch({ searches }: Summary, search: SearchSummary): SearchSummary | undefined {
  return findPoint(
    searches.filter((each) => sameUnit(each, search)),
    search,
  );
}

function onlyIn(run: Summary, other: Summary): PointName[] {
  return [
    ...run.points.filter((point) => !findPoint(other.points, point)),
    ...run.searches.filter((search) => !findSearch(other, search)),
  ].map(({ phase, params }) => ({ phase, params }));
}

/** `plans` are the resolved plans, where both runs' manifests are at hand. */
export function compareRuns(old: Summary, current: Summary, plans?: { old: Json; current: Json }): Comparison {
  return {
    old: describeRun(old),
    current: describeRun(current),
    points: current.points.flatMap((point) => {
      const before = findPoint(old.points, point);
      return before
        ? inOneCurrency(comparePoints(before, point, methodChange(old.method, current.method)), old, current)
        : [];
    }),
    searches: current.searches.flatMap((search) => {
      const before = findSearch(old, search);
      return before ? inOneCurrency(compareSearches(before, search), old, current) : [];
    }),
    unmatched: { old: onlyIn(old, current), current: onlyIn(current, old) },
    differences: runDifferences(old, current, plans),
  };
}
