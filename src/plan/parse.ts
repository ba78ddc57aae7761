import { basename, dirname, extname, resolve } from 'node:path';
import { InputError, type Problem } from '../core/errors';
import { asList, isObject, sha256 } from '../core/json';
import { suggest } from '../core/nearest';
import type { Outline } from '../core/outline';
import type { LoadPhase, Phase, Plan } from '../core/plan';
import { checkBaseline } from './baseline';
import { Assertions } from './checks';
import { maskLine, Secrets } from './masking';
import { PhaseBuilder } from './phases';
import { Reader, type Vars } from './reader';
import { settingsOf } from './settings';
import type { Site } from './site';
import { Source } from './source';
import { type Environment, fillVariables } from './variables';

const DEFAULT_MAX_LAG = '50ms';

export interface PlanOptions {
  /** Each `name=value`, the value in YAML. */
  set?: readonly string[];
  seed?: number;
  salt?: string;
  /** Run only this phase, and the unmeasured ones before it. */
  only?: string;
  /** In place of the plan's. False leaves out the checks against a baseline, in order to record one. */
  baseline?: string | false;
  /** Replace every server by the simulator. */
  simulate?: boolean;
}

const isRun = (phase: Phase): phase is LoadPhase => phase.kind === 'run';

function sourceOf(file: string, text: string): Source {
  try {
    const source = new Source(file, text);
    if (isObject(source.value)) return source;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(error.problems.map((problem) => new Secrets().maskProblem(problem)));
  }
  throw new InputError({
    file,
    line: 1,
    message: 'this is not a plan: expected a map with version, servers, workloads and phases',
    excerpt: maskLine(text.split('\n', 1)[0] ?? ''),
  });
}

/** Servers and workloads that no phase uses are checked too. */
function checkSections(reader: Reader, vars: Vars, site: Site): void {
  for (const key of ['servers', 'workloads', 'phases']) {
    const section = reader.written[key];
    if (typeof section === 'object' && section !== null && Object.keys(section).length === 0)
      site.fail(key, `"${key}" is empty`);
  }
  for (const name of Object.keys(reader.section('servers')))
    if (!reader.wasRead('server', name)) reader.server(name, vars, site, []);
  for (const name of Object.keys(reader.section('workloads')))
    if (!reader.wasRead('workload', name)) reader.workload(name, vars, site, []);
}

function only(phases: Phase[], name: string | undefined): Phase[] {
  if (name === undefined) return phases;
  const at = phases.findIndex((phase) => phase.name === name);
  if (at < 0)
    throw new InputError({
      message: `--only: there is no phase named "${name}". ${suggest(
        name,
        phases.map((phase) => phase.name),
      )}`,
    });
  return phases.filter((phase, index) => index === at || (index < at && !isRun(phase)));
}

/** A plan's text to a checked plan, or to an InputError with everything that is wrong in it. */
export function parsePlan(file: string, text: string, options: PlanOptions, env: Environment): Plan {
  const source = sourceOf(file, text);
  const directory = dirname(resolve(file));
  const reader = new Reader(source, { directory, env, simulate: options.simulate ?? false, seed: options.seed });
  const { secrets, problems } = reader;
  const set = settingsOf(options.set ?? []);
  const declared = reader.section('vars');
  const vars = Object.fromEntries(
    Object.entries(declared).map(([name, value]) => [name, Object.hasOwn(set, name) ? set[name] : value]),
  );
  secrets.learn(set);

  const { document: top, site } = reader.top(vars);
  const assertions = new Assertions();
  const builder = new PhaseBuilder(reader, assertions, set);
  const phases: Phase[] = [];
  for (const [index, written] of asList(reader.written.phases).entries()) {
    const phase = builder.build(written, { path: ['phases', index], vars, id: String(index), nested: false });
    if (phase && isRun(phase) && phase.name && phases.some((other) => isRun(other) && other.name === phase.name)) {
      site.fail(
        ['phases', index],
        `two run phases are named "${phase.name}". Give each a "name": baselines are matched by it`,
      );
    }
    if (phase) phases.push(phase);
  }
  checkSections(reader, vars, site);
  if (!phases.some(isRun)) assertions.withoutPoints({ document: top, site }, problems.list().length > 0);
  assertions.reportUnmatched();

  const named = options.baseline ?? top.baseline;
  const baseline: Outline['baseline'] = !named
    ? null
    : typeof named === 'string'
      ? { kind: 'stored' }
      : { kind: 'point', params: named };
  if (options.baseline !== false && problems.list().length === 0)
    checkBaseline(baseline, phases.filter(isRun), assertions);
  const noise = top.noise === undefined ? null : site.share('noise', top.noise);
  const maxLagMs = site.positive('max_lag', top.max_lag ?? DEFAULT_MAX_LAG) as number;
  const deadlineMs = site.positive('deadline', top.deadline) ?? Infinity;

  const settable = [...new Set([...Object.keys(declared), ...builder.swept])];
  const unknown = Object.keys(set).filter((name) => !settable.includes(name));
  const found: Problem[] = [
    ...problems.list(),
    ...unknown.map((name) => ({
      file,
      message: `--set ${name}: the plan has no such variable or sweep. ${suggest(name, settable)}`,
    })),
  ];
  if (found.length > 0) throw new InputError(found.map((problem) => secrets.maskProblem(problem)));

  const chosen = only(phases, options.only);
  const name = top.name ?? basename(file, extname(file));
  const filled = fillVariables({ ...reader.written, ...(reader.written.vars ? { vars } : {}) }, vars, env)
    .value as Record<string, unknown>;
  secrets.learn(filled);
  const resolved = secrets.maskValue(
    Object.fromEntries(Object.entries(filled).filter(([key]) => !key.startsWith('x-'))),
  );
  const outlined = chosen
    .filter(isRun)
    .map(({ name, repeat, points }) => ({ name, repeat, points: points.map((point) => point.outline) }));
  return {
    name,
    description: top.description ?? null,
    path: resolve(file),
    seed: options.seed ?? top.seed ?? 1,
    salt: options.salt ?? top.salt?.toString(),
    deadlineMs,
    save: top.save ?? [],
    phases: chosen,
    outline: { name, max_lag_ms: maxLagMs, noise, baseline, phases: outlined },
    baselinePath: typeof named === 'string' ? resolve(options.baseline ? '.' : directory, named) : undefined,
    secrets: secrets.list,
    text: secrets.maskSource(source),
    set: (options.set ?? []).map((setting) => secrets.maskSetting(setting, set)),
    resolved,
    hashes: { plan: sha256(text), resolved: sha256(JSON.stringify([resolved, secrets.maskValue(set)])) },
  };
}
