import {
  type Check,
  DISTRIBUTIONS,
  type DistributionName,
  SELECTION_KEYS,
  type Selection,
  SINGLES,
  type SingleName,
  type Subject,
  type Unit,
} from '../core/check';
import { seriesOf } from '../core/series';
import type { Figures, Group, SeriesSummary, TrialSummary } from '../core/summary';

/** What the server answered, as against how fast, and the runner's own lateness. */
const TRUE_OF_AN_INVALID_TRIAL = new Set([
  'error_rate',
  'success_rate',
  'retry_rate',
  'input_tokens',
  'output_tokens',
  'cached_tokens',
  'cache_hit_rate',
  'planned_cache_hit_rate',
  'lag',
]);

export function isDistribution(metric: string): metric is DistributionName {
  return Object.hasOwn(DISTRIBUTIONS, metric);
}

export function isSingle(metric: string): metric is SingleName {
  return Object.hasOwn(SINGLES, metric);
}

export function unitOf({ metric, stat }: Subject): Unit {
  if (isDistribution(metric)) return stat === 'n' ? 'number' : DISTRIBUTIONS[metric];
  return isSingle(metric) ? SINGLES[metric] : 'number';
}

export function isAgainstBaseline({ limit }: Check): boolean {
  return limit.kind !== 'fixed';
}

export function needsValidTrials({ metric }: Subject): boolean {
  return !TRUE_OF_AN_INVALID_TRIAL.has(metric);
}

export function isSelected(group: Group, where: Selection): boolean {
  return SELECTION_KEYS.every((key) =>
    where[key] === 'each' && key === 'window' ? group.window !== undefined : group[key] === where[key],
  );
}

export function hasSelection(where: Selection | undefined): where is Selection {
  return SELECTION_KEYS.some((key) => where?.[key] !== undefined);
}

export function figuresOf(trial: TrialSummary, where: Selection | undefined): Figures | undefined {
  return hasSelection(where) ? trial.groups.find((group) => isSelected(group, where)) : trial;
}

/** Null where it was not measured, and undefined where the summary has no such figure. */
export function figureOf(
  figures: (Figures & { server?: Record<string, SeriesSummary> }) | undefined,
  { metric, stat }: Subject,
): number | null | undefined {
  if (isDistribution(metric)) return figures?.metrics[metric]?.[stat as string] as number | null | undefined;
  if (isSingle(metric)) return figures?.metrics[metric]?.value;
  return figures?.server?.[seriesOf(metric) as string]?.[stat as keyof SeriesSummary];
}
