import { samplesNeeded } from '../core/check';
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
import type { Json } from '../core/record';
import type { PointSummary, SearchSummary, Summary } from '../core/summary';
import { capacityRange } from './capacity';
import { changeInterval, contrastOf } from './contrast';
import { runDifferences } from './differences';
import { figureOf, nameOf, needsValidTrials, type Subject, unitOf } from './metric';
import { findPoint } from './points';
import { completeTrials, FEWEST_TRIALS, samplesOf, unfinishedBias } from './samples';

/** At each end of a 95% interval. */
const ALPHA_EACH_WAY = 0.025;

const MAIN_METRICS: Subject[] = [
  ...['ttft', 'tpot', 'itl', 'e2e'].flatMap((metric) => ['p50', 'p95', 'p99'].map((stat) => ({ metric, stat }))),
  ...['request_throughput', 'output_throughput', 'goodput', 'slo_rate', 'error_rate', 'cache_hit_rate'].map(
    (metric) => ({ metric, stat: null }),
  ),
];

function directionOf(subject: Subject, interval: [number, number] | null): Direction {
  if (!interval || (interval[0] <= 0 && interval[1] >= 0)) return 'unclear';
  const lowerIsBetter = unitOf(subject) === 'ms' || subject.metric === 'error_rate';
  return interval[1] < 0 === lowerIsBetter ? 'better' : 'worse';
}

function metricChange(subject: Subject, old: PointSummary, current: PointSummary): MetricChange {
  const unit = unitOf(subject);
  const scale = unit === 'share' ? 'difference' : 'ratio';
  const samples = samplesOf(old, current, subject);
  const sides = [samples.baseline, samples.candidate];
  const contrast = sides.every(({ values }) => values.length > 0)
    ? contrastOf({
        baseline: samples.baseline.values,
        candidate: samples.candidate.values,
        paired: samples.paired,
        allowance: { kind: scale, change: 0 },
        unit,
        noise: null,
        stored: true,
      })
    : null;
  const doubtful =
    unfinishedBias(subject, samples) ||
    sides.some((side) => side.invalid > 0 && needsValidTrials(subject)) ||
    sides.some((side) => subject.stat !== null && side.samples < samplesNeeded(subject.stat));
  const interval = contrast && !doubtful ? changeInterval(contrast, ALPHA_EACH_WAY) : null;
  return {
    metric: nameOf(subject),
    unit,
    old: figureOf(old, subject) ?? null,
    current: figureOf(current, subject) ?? null,
    scale,
    change: contrast?.change ?? null,
    interval,
    direction: directionOf(subject, interval),
  };
}

function comparePoints(old: PointSummary, current: PointSummary): PointComparison {
  const trials: [number, number] = [completeTrials(old).length, completeTrials(current).length];
  const notes = [
    Math.min(...trials) < FEWEST_TRIALS && `An interval takes ${FEWEST_TRIALS} complete trials a side: set "repeat".`,
    old.workload_hash !== current.workload_hash && 'The workload changed.',
    !old.valid && 'The runner was the limit in the old run.',
    !current.valid && 'The runner was the limit in the new run.',
    old.counts.unfinished + current.counts.unfinished > 0 && 'Unfinished requests are missing from the latencies.',
  ];
  return {
    phase: current.phase,
    params: current.params,
    trials,
    paired: samplesOf(old, current, { metric: 'e2e', stat: 'n' }).paired,
    metrics: MAIN_METRICS.map((subject) => metricChange(subject, old, current)).filter(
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
      return before ? comparePoints(before, point) : [];
    }),
    searches: current.searches.flatMap((search) => {
      const before = findSearch(old, search);
      return before ? compareSearches(before, search) : [];
    }),
    unmatched: { old: onlyIn(old, current), current: onlyIn(current, old) },
    differences: runDifferences(old, current, plans),
  };
}
