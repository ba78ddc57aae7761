import { shellWord } from '../util/shell';
import type { Batch } from './batch';

/** `directory`: where relative paths start, on every node. */
export function sbatchScript({ name, shards, cpus, args, variables }: Batch, directory: string): string {
  const checks = variables
    .filter((variable) => variable.required)
    .map(({ name }) => {
      const message = shellWord(`The plan needs ${name}: export it before sbatch.`);
      return `printenv -- ${shellWord(name)} >/dev/null || { printf '%s\\n' ${message} >&2; exit 2; }`;
    });
  return [
    '#!/bin/sh',
    `#SBATCH --job-name=${name}`,
    `#SBATCH --nodes=${shards}`,
    `#SBATCH --ntasks=${shards}`,
    `#SBATCH --cpus-per-task=${cpus}`,
    '#SBATCH --no-requeue',
    '',
    `cd ${shellWord(directory)} || exit 2`,
    ...checks,
    '# When one task ends, Slurm must leave the others to write the report and exit by themselves.',
    `exec srun --cpus-per-task=${cpus} --export=ALL --kill-on-bad-exit=0 --wait=0 --label \\`,
    `  runner ${args.map(shellWord).join(' ')}`,
    '',
  ].join('\n');
}
