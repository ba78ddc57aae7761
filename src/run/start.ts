import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Run, RunOptions } from '../core/api';
import type { StoredTrial } from '../core/manifest';
import type { Plan } from '../core/plan';
import type { LoadedPlan } from '../prepare/load-plan';
import type { Prepared } from '../prepare/prepare';
import { jsonText } from '../store/files';
import { RunWriter, requireEmpty } from '../store/run-writer';
import { type Leading, lead } from './lead';
import { gitCommitOf, newManifest } from './manifest';
import { withResources } from './resources';

function freshDirectory({ name }: Plan): string {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const base = join('results', `${time}-${name.replace(/[^\p{L}\p{N}._-]+/gu, '-').slice(0, 60)}`);
  let directory = base;
  for (let count = 2; existsSync(directory); count++) directory = `${base}-${count}`;
  return directory;
}

/** Holds the directory for as long as the run is led. */
export async function leadIn(
  directory: string,
  leading: Omit<Leading, 'writer'>,
  first: (writer: RunWriter) => void | Promise<void>,
): Promise<Run> {
  const writer = new RunWriter(directory);
  try {
    await first(writer);
    return { ...(await lead({ ...leading, writer })), directory: resolve(directory) };
  } finally {
    writer.close();
  }
}

export async function startRun(
  plan: LoadedPlan,
  options: RunOptions & { command?: string[] },
  sharding?: Sharding,
): Promise<Run> {
  const { out, workers, signal, onEvent, command = ['runner', plan.path] } = options;
  if (out !== undefined) requireEmpty(out, sharding ? ['shards'] : []);
  const shards = sharding?.count ?? 1;
  const commit = gitCommitOf(plan.path);
  return withResources(plan, { workers, shards }, async (prepared, threads) => {
    const manifest = newManifest(prepared, { command, workers: threads.count, shards, git_commit: await commit });
    const trials: StoredTrial[] = [];
    const gather = await sharding?.gather(prepared);
    // Nothing is awaited between choosing a name and taking it, or two runs in one process could choose the same.
    return leadIn(
      out ?? freshDirectory(plan),
      { prepared, manifest, threads, trials, signal, onEvent, gather },
      (writer) => {
        writer.write('plan.yaml', plan.text);
        if (prepared.baseline) writer.write('baseline.json', jsonText(prepared.baseline));
      },
    );
  });
}

/** How a leader finds the other shards. */
export interface Sharding {
  count: number;
  /** Throws an InputError if the plan cannot be split. */
  gather(prepared: Prepared): Promise<Leading['gather']>;
}
