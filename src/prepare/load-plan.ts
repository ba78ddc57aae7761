import { isUtf8 } from 'node:buffer';
import type { PlanOptions } from '../core/api';
import { LIMITS } from '../core/limits';
import type { Plan } from '../core/plan';
import { parsePlan } from '../plan/parse';
import { InputError } from '../util/errors';
import { readInput } from './read-input';

export interface LoadedPlan extends Plan {
  readonly options: Readonly<PlanOptions>;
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
