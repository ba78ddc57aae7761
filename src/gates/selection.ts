import { SELECTION_KEYS, type Selection } from '../core/check';
import type { Figures, Group, PointSummary, TrialSummary } from '../core/summary';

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

/** Over all of a point's trials. */
export function pooledFigures(point: PointSummary, where: Selection | undefined): Figures | undefined {
  return hasSelection(where)
    ? Object.values<Group[]>({ ...point.by })
        .flat()
        .find((group) => isSelected(group, where))
    : point;
}
