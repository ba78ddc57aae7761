import { everyLoadPhase, everyTraffic, type Plan } from '../core/plan';
import { mostInFlight } from '../prepare/extent';
import type { LoadedPlan } from '../prepare/load-plan';
import { type Prepared, prepare } from '../prepare/prepare';
import { levelsOf } from '../schedule/levels';
import { defaultThreads, type Resources } from '../threads/resources';
import { Threads } from '../threads/threads';
import { InputError, type Problem } from '../util/errors';

/** A closed loop that this machine cannot hold open is refused, where an open one finds out as it goes. */
function resourceProblems(plan: Plan, { openFiles, requests }: Resources, shards: number): Problem[] {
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

/** Gives `work` a plan's threads and files, and lets go of them afterwards. The threads start while the files are read. */
export async function withResources<Result>(
  plan: LoadedPlan,
  setting: { workers?: number; shards: number; kept?: Prepared['baseline'] },
  work: (prepared: Prepared, threads: Threads) => Promise<Result>,
): Promise<Result> {
  const points = everyLoadPhase(plan.phases).flatMap((phase) => phase.points);
  const threads = new Threads(
    setting.workers ?? defaultThreads(),
    points.reduce((most, point) => Math.max(most, point.background.length), 0),
  );
  let prepared: Prepared | undefined;
  try {
    const problems = resourceProblems(plan, threads.resources, setting.shards);
    if (problems.length > 0) throw new InputError(problems);
    prepared = await prepare(plan, setting.kept);
    return await work(prepared, threads);
  } finally {
    await threads.close();
    prepared?.planFiles.dispose();
  }
}
