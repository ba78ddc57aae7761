import { isUtf8 } from 'node:buffer';
import { statSync } from 'node:fs';
import type { PlanOptions } from '../core/api';
import { InputError, type Problem } from '../core/errors';
import { shortHash } from '../core/json';
import { LIMITS } from '../core/limits';
import { everyTraffic, isLoadPhase, type Plan } from '../core/plan';
import { redactor } from '../core/secrets';
import type { Summary } from '../core/summary';
import { baselineProblems } from '../gates/stored-baseline';
import { parsePlan } from '../plan/parse';
import { readSummary } from '../results/open';
import { levelsOf } from '../schedule/levels';
import type { Resources } from '../threads/resources';
import { fileProblems } from './check-files';
import { mostInFlight } from './extent';
import { Materials, readInput } from './materials';

export interface LoadedPlan extends Plan {
  options: PlanOptions;
}

/** Reads and checks a plan, without its data files. Throws an InputError that lists everything wrong with it. */
export function loadPlan(path: string, options: PlanOptions = {}): LoadedPlan {
  const bytes = readInput(path, LIMITS.planBytes);
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new InputError({
      file: path,
      line: firstBadLine(bytes),
      message: 'the plan is not UTF-8 text: save it as UTF-8',
    });
  return { ...parsePlan(path, new TextDecoder().decode(bytes), options, process.env), options };
}

function firstBadLine(bytes: Buffer): number {
  return (
    bytes
      .toString()
      .split('\n')
      .findIndex((line) => /[\ufffd\0]/.test(line)) + 1
  );
}

/** A plan whose files and baseline have been read and checked. */
export interface Prepared {
  plan: LoadedPlan;
  materials: Materials;
  baseline: Summary | null;
}

/** `kept`: a resumed run's own copy of its baseline. The caller disposes of the materials. */
export async function prepare(plan: LoadedPlan, kept?: Summary | null): Promise<Prepared> {
  const materials = new Materials(plan);
  try {
    await materials.load();
    for (const { parts, outline } of plan.phases.filter(isLoadPhase).flatMap((phase) => phase.points)) {
      const files = parts.flatMap((part) => materials.stock(part).dataset?.sha256 ?? []);
      if (files.length > 0) outline.workload_hash = shortHash(String([outline.workload_hash, files]));
    }
    const baseline = kept ?? (plan.baselinePath === undefined ? null : readBaseline(plan.baselinePath));
    const missing = baseline
      ? baselineProblems(plan.outline, baseline).map((message) => ({ file: plan.baselinePath, message }))
      : [];
    const problems = [...fileProblems(plan, materials), ...missing];
    if (problems.length > 0) throw new InputError(problems);
    return { plan, materials, baseline };
  } catch (error) {
    materials.dispose();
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

function readBaseline(path: string): Summary {
  if (!statSync(path, { throwIfNoEntry: false }))
    throw new InputError({
      file: path,
      message: 'no such baseline. To record one, run with --no-baseline and keep its summary.json',
    });
  return readSummary(path);
}

/** A closed loop that this machine cannot hold open is refused, where an open one finds out as it goes. */
export function resourceProblems(plan: Plan, { openFiles, requests }: Resources, shards: number): Problem[] {
  return everyTraffic(plan.phases)
    .flatMap(({ load, place }) => {
      const needed = Math.ceil(mostInFlight(load) / shards);
      if (needed <= requests || levelsOf(load).every((level) => level.users === 0)) return [];
      return [
        {
          ...place,
          message: `this phase keeps ${needed} requests open, and this machine can hold ${requests}, by its open-file limit of ${openFiles} and its memory. Raise the limit with \`ulimit -n\`, or use several machines`,
        },
      ];
    })
    .slice(0, 1);
}
