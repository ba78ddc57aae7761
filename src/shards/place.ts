import { LIMITS } from '../core/limits';
import { InputError } from '../util/errors';

/** Which of a run's machines this one is. Shard 0 leads. */
export interface Shard {
  index: number;
  count: number;
}

type Variables = Readonly<Record<string, string | undefined>>;

function asWritten(flag: string | undefined, env: Variables): { text: string; source: string } | undefined {
  if (flag !== undefined) return { text: flag, source: '--shard' };
  // A batch script's own shell has SLURM_PROCID and SLURM_NTASKS too, but only srun sets the step's count.
  if (env.SLURM_STEP_NUM_TASKS)
    return { text: `${env.SLURM_PROCID}/${env.SLURM_STEP_NUM_TASKS}`, source: 'SLURM_PROCID/SLURM_STEP_NUM_TASKS' };
  if (!env.JOB_COMPLETION_INDEX) return undefined;
  if (!env.RUNNER_SHARDS)
    throw new InputError({
      message:
        'this is a pod of an Indexed Job, and Kubernetes does not tell it how many there are. Set RUNNER_SHARDS to the Job\'s "completions", or give --shard 0/1 to run alone',
    });
  return { text: `${env.JOB_COMPLETION_INDEX}/${env.RUNNER_SHARDS}`, source: 'JOB_COMPLETION_INDEX/RUNNER_SHARDS' };
}

/** From `--shard`, or else from the scheduler. Undefined for a machine that runs alone. */
export function shardOf(flag: string | undefined, env: Variables): Shard | undefined {
  const written = asWritten(flag, env);
  if (!written) return undefined;
  const [, index = NaN, count = NaN] = /^(\d+)\/(\d+)$/.exec(written.text)?.map(Number) ?? [];
  if (!(index < count && count <= LIMITS.shards))
    throw new InputError({
      message: `${written.source} is "${written.text}". Expected I/N, with I from 0 to N-1 and N up to ${LIMITS.shards}, such as 0/4`,
    });
  return count > 1 ? { index, count } : undefined;
}
