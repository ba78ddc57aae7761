import { isDeepStrictEqual } from 'node:util';
import type { Outline } from '../core/outline';
import type { LoadPhase } from '../core/plan';
import type { Assertions } from './checks';

/** Reports each check against a baseline that has nothing to be held against. */
export function checkBaseline(
  baseline: Outline['baseline'],
  phases: readonly LoadPhase[],
  assertions: Assertions,
): void {
  for (const { name, points } of phases) {
    for (const { params, outline } of points) {
      const reports = outline.checks.flatMap((check) => assertions.origins.get(check) ?? []);
      if (reports.length === 0 || baseline?.kind === 'stored') continue;
      const wanted = { ...params, ...baseline?.params };
      const problem = !baseline
        ? 'this check needs a baseline: set "baseline" in the plan, pass --baseline PATH, or pass --no-baseline to record one'
        : !points.some((point) => isDeepStrictEqual(point.params, wanted))
          ? `the phase "${name}" has no point ${JSON.stringify(wanted)} to be the baseline`
          : points.length === 1 &&
            `the phase "${name}" has only the baseline's own point, so there is nothing to compare`;
      if (problem) for (const report of reports) report(problem);
    }
  }
}
