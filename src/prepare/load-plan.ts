import type { PlanOptions } from '../core/api';
import { LIMITS } from '../core/limits';
import type { Plan } from '../core/plan';
import { parsePlan } from '../plan/parse';
import { InputError } from '../util/errors';
import { linesBeforeFault, Utf8Decoder } from '../util/utf8';
import { readInput } from './read-input';

export interface LoadedPlan extends Plan {
  readonly options: Readonly<PlanOptions>;
}

/** Reads and checks a plan, without its data files. Throws an InputError that lists everything wrong with it. */
export function loadPlan(path: string, options: PlanOptions = {}): LoadedPlan {
  const bytes = readInput(path, LIMITS.planBytes);
  const text = new Utf8Decoder().decode(bytes, { more: false });
  if (text === undefined)
    throw new InputError({
      file: path,
      line: 1 + linesBeforeFault(bytes, { isFirstPiece: true }),
      message: 'the plan is not UTF-8 text: save it as UTF-8',
    });
  return { ...parsePlan(path, text, options, process.env), options };
}
