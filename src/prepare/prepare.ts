import { statSync } from 'node:fs';
import type { PointName } from '../core/comparison';
import { isLoadPhase } from '../core/plan';
import type { Summary } from '../core/summary';
import { baselineProblems } from '../gates/stored-baseline';
import { readSummary } from '../results/open';
import { InputError } from '../util/errors';
import { shortHash } from '../util/json';
import { redactor } from '../util/secrets';
import { fileProblems } from './check-files';
import type { LoadedPlan } from './load-plan';
import { PlanFiles } from './plan-files';

/** A plan whose files and baseline have been read and checked. */
export interface Prepared {
  plan: LoadedPlan;
  planFiles: PlanFiles;
  baseline: Summary | null;
}

/** `kept`: a resumed run's own copy of its baseline. The caller disposes of the materials. */
export async function prepare(plan: LoadedPlan, kept?: Summary | null): Promise<Prepared> {
  const planFiles = new PlanFiles(plan);
  try {
    await planFiles.load();
    for (const { parts, outline } of plan.phases.filter(isLoadPhase).flatMap((phase) => phase.points)) {
      const files = parts.flatMap((part) => planFiles.dataOf(part).dataset?.sha256 ?? []);
      if (files.length > 0) outline.workload_hash = shortHash(String([outline.workload_hash, files]));
    }
    const baseline = kept ?? (plan.baselinePath === undefined ? null : readBaseline(plan.baselinePath));
    const missing = baseline
      ? baselineProblems(plan.outline, baseline, simulatedPoints(plan)).map((message) => ({
          file: plan.baselinePath,
          message,
        }))
      : [];
    const problems = [...fileProblems(plan, planFiles), ...missing];
    if (problems.length > 0) throw new InputError(problems);
    return { plan, planFiles, baseline };
  } catch (error) {
    planFiles.dispose();
    const redact = redactor(plan.secrets);
    throw error instanceof InputError
      ? new InputError(
          error.problems.map((problem) => ({
            ...problem,
            message: redact(problem.message),
            excerpt: problem.excerpt && redact(problem.excerpt),
          })),
        )
      : error;
  }
}

export function simulatedPoints({ phases }: LoadedPlan): PointName[] {
  return phases
    .filter(isLoadPhase)
    .filter(({ kind }) => kind === 'run')
    .flatMap(({ name, points }) =>
      points
        .filter(({ parts }) => parts.some(({ server }) => server.simulate))
        .map(({ params }) => ({ phase: name, params })),
    );
}

function readBaseline(path: string): Summary {
  if (!statSync(path, { throwIfNoEntry: false }))
    throw new InputError({
      file: path,
      message: 'no such baseline. To record one, run with --no-baseline and keep its summary.json',
    });
  return readSummary(path);
}
