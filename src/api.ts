import { resolve } from 'node:path';
import type { PlanOptions, Run, RunOptions } from './core/api';
import { LIMITS } from './core/limits';
import type { Summary } from './core/summary';
import { type LoadedPlan, loadPlan as load } from './prepare/load-plan';
import { readRun as read } from './results/open';
import { startRun } from './run/run';
import { InputError } from './util/errors';

export type { Manifest } from './core/manifest';
export type { RequestRecord } from './core/record';
export type { PlanHandle as Plan, PlanOptions, Run, RunOptions, Summary };

/** A checked plan. What else it holds is not part of the API. */
interface PlanHandle {
  readonly name: string;
  readonly path: string;
}

/** Reads and checks a plan. Throws an error whose message lists all that is wrong with it. */
export function loadPlan(path: string, options: PlanOptions = {}): PlanHandle {
  // Only these are kept, since the caller's object may hold more, or change later.
  const { set, seed, salt, only, baseline, simulate } = options;
  return load(path, { set: set && [...set], seed, salt, only, baseline, simulate });
}

/**
 * Runs a plan. A run that fails or is interrupted still resolves: see `summary.verdict`. It rejects only if nothing
 * was sent, or if the run directory is taken away meanwhile.
 */
export async function runPlan(plan: PlanHandle, options: RunOptions = {}): Promise<Run> {
  const { workers = 1 } = options;
  if (!Number.isInteger(workers) || workers < 1 || workers > LIMITS.workers)
    throw new InputError({ message: `"workers" must be a whole number from 1 to ${LIMITS.workers}` });
  const { out, signal, onEvent } = options;
  return startRun(plan as LoadedPlan, { out, workers: options.workers, signal, onEvent });
}

/** Opens a run directory, finished or not, and sums it up from its records. */
export function readRun(directory: string): Run {
  return { ...read(directory), directory: resolve(directory) };
}
