import { isObject } from '../core/json';
import { LIMITS } from '../core/limits';
import { suggest } from '../core/nearest';
import type { Vars } from './reader';
import type { Site } from './site';

/** One combination of a sweep's values, each with its place in its list. */
export type Combination = { key: string; value: unknown; index: number }[];

/** The first key changes slowest. `set` holds `--set` values, which replace a list. */
export function combinationsOf(
  sweep: unknown,
  site: Site,
  names: { vars: Vars; phaseKeys: readonly string[] },
  set: Vars,
): Combination[] {
  if (sweep === undefined) return [[]];
  if (!isObject(sweep)) return site.fail('sweep', '"sweep" must be a map from names to lists of values') ?? [[]];
  let combinations: Combination[] = [[]];
  for (const [key, written] of Object.entries(sweep)) {
    const values = Object.hasOwn(set, key) ? [set[key]].flat() : written;
    const keys = ['sweep', key];
    if (!Object.hasOwn(names.vars, key) && !names.phaseKeys.includes(key)) {
      site.fail(
        keys,
        `"${key}" is neither declared under vars nor a key that this phase can sweep. ${suggest(key, [...Object.keys(names.vars), ...names.phaseKeys])}`,
      );
    } else if (!Array.isArray(values) || values.length === 0) {
      site.fail(keys, `the sweep of "${key}" must be a list of values, such as [1, 2, 4]`);
    } else if (combinations.length * values.length > LIMITS.points) {
      site.fail(keys, `this sweep has more than the limit of ${LIMITS.points} points`);
    } else if (new Set(values.map((value) => JSON.stringify(value))).size < values.length) {
      site.fail(keys, `the sweep of "${key}" has a value twice. To measure a point again, use "repeat"`);
    } else {
      combinations = combinations.flatMap((others) => values.map((value, index) => [...others, { key, value, index }]));
      continue;
    }
    site.flawed = true;
  }
  return combinations;
}
