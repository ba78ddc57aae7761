/** A run on several machines, as any scheduler needs to know it. It holds no secret. */
export interface Batch {
  /** Lower-case letters, digits and hyphens. */
  name: string;
  shards: number;
  cpus: number;
  /** What follows `runner` on every shard. */
  args: string[];
  /** The environment variables that the plan reads. Only their names are ever printed. */
  variables: { name: string; required: boolean }[];
}

export function batchName(planName: string): string {
  return [
    'runner',
    ...(planName
      .toLowerCase()
      .slice(0, 32)
      .match(/[a-z0-9]+/g) ?? []),
  ].join('-');
}
