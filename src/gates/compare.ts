import { nameOf, type Subject, samplesNeeded } from '../core/check';
import type {
  ComparedRun,
  Comparison,
  Direction,
  MetricChange,
  PointComparison,
  PointName,
  SearchComparison,
  SearchOutcome,
} from '../core/comparison';
import { figureOf, MAIN_FIGURES, metricNamed, unitOf } from '../core/metrics/lookup';
import type { Json } from '../core/record';
import type { PointSummary, SearchSummary, Summary, WarningCode } from '../core/summary';
import { capacityRange } from './capacity';
import { comparedTrials, completeTrials, cutOffBias, endsOf, FEWEST_TRIALS } from './compared-trials';
import { type Contrast, changeInterval, contrastOf } from './contrast';
import { methodChange, runDifferences } from './differences';
import { findPoint } from './points';

/** At each end of a 95% interval. */
const ALPHA_EACH_WAY = 0.025;

/** The warnings that explain a missing or a wider interval. */
const LEAVES_OUT: readonly WarningCode[] = ['unanswered', 'not_streamed', 'counts_disagree', 'no_output'];

function directionOf(subject: Subject, interval: [number, number] | null): Direction {
  const { better } = metricNamed(subject.metric);
  if (!better || !interval || (interval[0] <= 0 && interval[1] >= 0)) return 'unclear';
  return interval[1] < 0 === (better === 'lower') ? 'better' : 'worse';
}

function metricChange(subject: Subject, old: PointSummary, current: PointSummary): MetricChange {
  const unit = unitOf(subject);
  const scale = unit === 'share' ? 'difference' : 'ratio';
  const samples = comparedTrials(old, current, subject);
  const sides = [samples.baseline, samples.candidate];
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
  const doubtful =
    cutOffBias(subject, samples) ||
    sides.some((side) => side.invalid > 0 && !metricNamed(subject.metric).holdsWhenInvalid) ||
    sides.some((side) => subject.stat !== null && side.samples < samplesNeeded(subject.stat));
  const interval: MetricChange['interval'] =
    low && own && high && !doubtful ? [Math.min(low[0], own[0]), Math.max(high[1], own[1])] : null;
  const [before, after] = contrast?.means ?? [figureOf(old, subject), figureOf(current, subject)];
  return {
    metric: nameOf(subject),
    unit,
    old: before ?? null,
    current: after ?? null,
    scale,
    change: contrast?.change ?? null,
    interval,
    direction: directionOf(subject, interval),
  };
}

function comparePoints(old: PointSummary, current: PointSummary, methodNote: string | false): PointComparison {
  const trials: [number, number] = [completeTrials(old).length, completeTrials(current).length];
  const notes = [
    Math.min(...trials) < FEWEST_TRIALS && `An interval takes ${FEWEST_TRIALS} complete trials a side: set "repeat".`,
    methodNote,
    old.simulated !== current.simulated && 'One run is of the simulator, and the other of a real server.',
    old.workload_hash !== current.workload_hash && 'The workload changed.',
    !old.valid && 'The runner was the limit in the old run.',
    !current.valid && 'The runner was the limit in the new run.',
    old.counts.unfinished + current.counts.unfinished > 0 && 'Unfinished requests are missing from the latencies.',
    ...[old, current].flatMap(({ warnings }, side) =>
      warnings
        .filter(({ code }) => LEAVES_OUT.includes(code))
        .map(({ message }) => `${side === 0 ? 'Old' : 'New'} run: ${message}`),
    ),
  ];
  return {
    phase: current.phase,
    params: current.params,
    trials,
    paired: comparedTrials(old, current, { metric: 'e2e', stat: 'n' }).paired,
    metrics: MAIN_FIGURES.map((subject) => metricChange(subject, old, current)).filter(
      (metric) => metric.old !== null || metric.current !== null,
    ),
    notes: notes.filter((note) => note !== false),
  };
}

function outcomeOf({ capacity, bracket, at_least, limit }: SearchSummary): SearchOutcome {
  return { capacity, bracket, at_least, limit };
}

function compareSearches(old: SearchSummary, current: SearchSummary): SearchComparison {
  const [before, after] = [capacityRange(old), capacityRange(current)];
  let direction: Direction = 'unclear';
  if (after[0] > before[1]) direction = 'better';
  if (after[1] < before[0]) direction = 'worse';
  const change = old.capacity && current.capacity !== null ? current.capacity / old.capacity - 1 : null;
  const { phase, params, key } = current;
  return { phase, params, key, old: outcomeOf(old), current: outcomeOf(current), change, direction };
}

function describeRun({ name, simulated, setting: { started_at, git_commit } }: Summary): ComparedRun {
  return { name, started_at, git_commit, simulated };
}

function findSearch({ searches }: Summary, search: SearchSummary): SearchSummary | undefined {
  return findPoint(
    searches.filter(({ key }) => key === search.key),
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
      return before ? comparePoints(before, point, methodChange(old.method, current.method)) : [];
    }),
    searches: current.searches.flatMap((search) => {
      const before = findSearch(old, search);
      return before ? compareSearches(before, search) : [];
    }),
    unmatched: { old: onlyIn(old, current), current: onlyIn(current, old) },
    differences: runDifferences(old, current, plans),
  };
}
