import { isDeepStrictEqual } from 'node:util';
import { LIMITS } from '../core/limits';
import type { Json, Params } from '../core/record';
import { dig, isObject } from '../util/json';
import { suggest } from '../util/nearest';
import { MASK } from '../util/secrets';
import type { Secrets } from './masking';
import type { Reader } from './reader';
import type { PlanSection } from './section';
import { asParam, asWritten, followed, type Vars } from './variables';

/** One combination of a sweep's values, each with its place in its list. */
export type Combination = { key: string; value: unknown; index: number }[];

interface SweepContext {
  reader: Reader;
  section: PlanSection;
  vars: Vars;
  phaseKeys: readonly string[];
  /** `--set` values, which replace a list. */
  set: Vars;
}

/** The names that a phase sweeps, as it is written. */
export function sweptBy(phase: unknown, vars: Vars): string[] {
  const sweep = followed(dig(followed(phase, vars), 'sweep'), vars);
  return isObject(sweep) ? Object.keys(sweep) : [];
}

function valuesOf(
  key: string,
  written: unknown,
  { reader, section, vars, phaseKeys, set }: SweepContext,
): unknown[] | undefined {
  const keys = ['sweep', key];
  if (!Object.hasOwn(vars, key) && !phaseKeys.includes(key)) {
    const nearest = suggest(key, [...Object.keys(vars), ...phaseKeys]);
    return section.fail(
      keys,
      `"${key}" is neither declared under vars nor a key that this phase can sweep. ${nearest}`,
    );
  }
  const isSet = Object.hasOwn(set, key);
  const filled = reader.fill({ sweep: { [key]: isSet ? set[key] : written } }, vars, section);
  if (filled.problems.length > 0) return undefined;
  const given = dig(asWritten(filled), ...keys);
  // One value that comes from the command line or a reference is a list of one.
  const values = isSet || (typeof written === 'string' && written.startsWith('${')) ? [given].flat() : given;
  if (!Array.isArray(values) || values.length === 0)
    return section.fail(keys, `the sweep of "${key}" must be a list of values, such as [1, 2, 4]`);
  if (new Set(values.map((value) => JSON.stringify(value))).size < values.length)
    return section.fail(keys, `the sweep of "${key}" has a value twice. To measure a point again, use "repeat"`);
  return values;
}

/** The first key changes slowest. Keys that are wrong are left out, and mark the site as flawed. */
export function combinationsOf(written: unknown, context: SweepContext): Combination[] {
  const { reader, section, vars } = context;
  const sweep = followed(written, vars, reader.used) ?? {};
  if (!isObject(sweep)) {
    if (reader.fill({ sweep }, vars, section).problems.length === 0)
      section.fail('sweep', '"sweep" must be a map from names to lists of values');
    section.flawed = true;
    return [[]];
  }
  let combinations: Combination[] = [[]];
  for (const [key, list] of Object.entries(sweep)) {
    const values = valuesOf(key, list, context);
    section.flawed ||= !values;
    if (!values) continue;
    if (combinations.length * values.length > LIMITS.points)
      section.stop(`this sweep has more than the limit of ${LIMITS.points} points`, ['sweep', key]);
    combinations = combinations.flatMap((others) => values.map((value, index) => [...others, { key, value, index }]));
    reader.spend(section, { values: combinations.length * (combinations[0] as Combination).length });
  }
  return combinations;
}

/** Masked values stay apart, since points are told apart by them. */
export function paramsOf(combination: Combination, secrets: Secrets): Params {
  const shown = ({ key, value, index }: Combination[number]): Json => {
    const param = asParam(value);
    const masked = secrets.maskValue(param, ['sweep', key]);
    if (isDeepStrictEqual(masked, param)) return masked;
    return JSON.parse(JSON.stringify(masked).replace(MASK, `${MASK}${index}`));
  };
  return Object.fromEntries(combination.map((each) => [each.key, shown(each)]));
}
