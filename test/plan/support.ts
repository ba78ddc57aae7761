import { expect } from 'vitest';
import { stringify } from 'yaml';
import { parsePlan } from '../../src/plan/parse';
import { InputError } from '../../src/util/errors';

export const SERVER = { protocol: 'openai-chat', url: 'http://127.0.0.1:1' };
export const RUN = { run: 'chat', requests: 1 };

/** A small good plan, with keys added to its one server, workload and phase, and any others at the top. */
export function planWith({ server = {}, workload = {}, phase = {}, ...top } = {}) {
  return {
    version: 1,
    servers: { main: { ...SERVER, ...server } },
    workloads: { chat: { input: 8, ...workload } },
    phases: [{ ...RUN, ...phase }],
    ...top,
  };
}

export const textOf = (plan) =>
  typeof plan === 'string' ? plan : stringify(planWith(plan), { aliasDuplicateObjects: false, lineWidth: 0 });

export function parse(plan, { env = {}, ...options } = {}) {
  return parsePlan('plan.yaml', textOf(plan), options, env);
}

export const pointsOf = (plan, options?) => parse(plan, options).phases.at(-1).points;
export const partOf = (plan, options?) => pointsOf(plan, options)[0].parts[0];

export function problemsOf(plan, options?) {
  try {
    parse(plan, options);
  } catch (error) {
    if (error instanceof InputError) return error.problems;
    throw error;
  }
  return expect.unreachable('the plan was accepted');
}
