import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../core/json';
import { LIMITS } from '../core/limits';
import type { Action, LoadPhase, Phase, Point } from '../core/plan';
import type { Json, Params } from '../core/record';
import { MASK } from '../core/secrets';
import type { Assertions } from './checks';
import type { PhaseDocument } from './document';
import { chosenServer } from './parts';
import { buildPoint } from './point';
import type { Piece, Reader } from './reader';
import { checkPath } from './server';
import { Site, toMs } from './site';
import type { Path } from './source';
import { type Combination, combinationsOf, sweptBy } from './sweep';
import { asParam, fillVariables, followed, type Vars } from './variables';

type Key = keyof PhaseDocument;

const LOAD_KEYS: Key[] = [
  'server',
  'rate',
  'stages',
  'arrival',
  'burstiness',
  'speed',
  'concurrency',
  'users',
  'spread',
  'pace',
  'order',
  'requests',
  'sessions',
  'duration',
  'drain',
  'background',
  'max_errors',
  'text',
  'settle',
  'window',
];
const TRIAL_KEYS: Key[] = ['sweep', 'repeat', 'interleave', 'before'];
/** The keys that each kind of phase takes, beside its own and `name`. */
const KEYS_OF = {
  run: [...LOAD_KEYS, ...TRIAL_KEYS, 'search', 'slo', 'assertions'],
  warmup: [...LOAD_KEYS, ...TRIAL_KEYS],
  prime: ['server', 'sweep'],
  flush: ['timeout'],
  wait: [],
  http: ['server', 'method', 'body', 'expect', 'timeout'],
} satisfies Record<Phase['kind'], Key[]>;
const KINDS = Object.keys(KEYS_OF) as Phase['kind'][];
const CALL_TIMEOUT = '30s';
/** These hold for a whole phase, so a sweep cannot change them. */
const PHASE_WIDE = ['name', 'repeat', 'interleave'];
const OPTIONAL_KEYS = new Set<string>(Object.values(KEYS_OF).flat());

function unusedVariable(name: string): string {
  const remedy = OPTIONAL_KEYS.has(name)
    ? `For the phase's own key, add "${name}: \${${name}}" to the phase, or rename the variable`
    : `Use it as \${${name}}`;
  return `this phase does not depend on the variable "${name}", so every point would be the same. ${remedy}`;
}

interface Context {
  path: Path;
  vars: Vars;
  id: string;
  /** How many `before` lists it stands under. */
  depth: number;
}

export class PhaseBuilder {
  /** The names that some phase sweeps. */
  readonly swept = new Set<string>();
  private points = 0;

  constructor(
    private readonly reader: Reader,
    private readonly assertions: Assertions,
    private readonly set: Vars,
  ) {}

  build(given: unknown, context: Context): Phase | undefined {
    const { reader } = this;
    const site = new Site(reader.problems, context.path);
    const written = followed(given, context.vars, reader.used);
    if (!isObject(written)) return void reader.piece('phase', written, context.vars, site);
    const swept = sweptBy(written, context.vars);
    for (const key of swept) this.swept.add(key);
    const kinds = KINDS.filter((kind) => kind in written);
    const [kind, second] =
      kinds.length > 0 ? kinds : KINDS.filter((kind) => swept.includes(kind) && !(kind in context.vars));
    if (!kind || second) {
      const { sweep, before, ...rest } = written;
      reader.piece('phase', rest, context.vars, site);
      const message = `a phase needs exactly one of the keys ${KINDS.join(', ')}`;
      return second ? site.fail(second, `${message}, and this has ${kind} and ${second}`) : site.lack([], message);
    }
    if (kind === 'run' && context.depth > 0) return site.fail(kind, '"before" cannot hold a "run" phase. Use "warmup"');
    if (context.depth > LIMITS.beforeDepth) site.stop(`"before" nests deeper than the limit of ${LIMITS.beforeDepth}`);
    const fitting = Object.fromEntries(
      Object.entries(written).filter(([key]) => {
        const fits = !OPTIONAL_KEYS.has(key) || (KEYS_OF[kind] as string[]).includes(key);
        return fits || site.fail(key, `"${key}" has no meaning in a "${kind}" phase`);
      }),
    );
    if (kind === 'run' || kind === 'warmup' || kind === 'prime') return this.loadPhase(kind, fitting, site, context);
    return this.action(kind, reader.piece('phase', fitting, context.vars, site), context.vars);
  }

  private action(kind: Action['kind'], { document, site }: Piece<PhaseDocument>, vars: Vars): Action | undefined {
    const value = document[kind];
    if (value === undefined) return site.lack(kind, `"${kind}" has no value`);
    const name = this.reader.secrets.maskText(document.name ?? `${kind}-${value}`);
    if (kind === 'wait') return { kind, name, ms: toMs(value) };
    const timeoutMs = site.positive('timeout', document.timeout ?? CALL_TIMEOUT) as number;
    const key = kind === 'flush' ? 'flush' : 'server';
    const server = chosenServer(this.reader, document[key], { vars, site, serverKeys: [key] });
    if (kind === 'flush') return server && { kind, name, server, timeoutMs };
    const { body, expect, method = body === undefined ? 'GET' : 'POST' } = document;
    checkPath(site, 'http', value);
    if (!/^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/i.test(method))
      site.fail('method', `expected a method such as GET or POST, got "${method}"`);
    return (
      server && {
        kind,
        name,
        server,
        path: value,
        method: method.toUpperCase(),
        body: body as Json,
        expect,
        timeoutMs,
      }
    );
  }

  private loadPhase(
    kind: LoadPhase['kind'],
    written: Record<string, unknown>,
    site: Site,
    context: Context,
  ): LoadPhase {
    const { reader } = this;
    const { sweep, before, ...unswept } = written;
    const phaseKeys = [kind, ...KEYS_OF[kind].filter((key) => !TRIAL_KEYS.includes(key) && key !== 'assertions')];
    const combinations = combinationsOf(sweep, { reader, site, vars: context.vars, phaseKeys, set: this.set });
    this.points += combinations.length;
    if (this.points > LIMITS.planPoints)
      site.stop(`the plan has more than the limit of ${LIMITS.planPoints} points in all`);
    const swept = (combinations[0] ?? []).map(({ key }) => key);
    const variables = swept.filter((key) => Object.hasOwn(context.vars, key));
    const changerOf = (key: string): string | undefined => {
      const { uses } = fillVariables(written[key], context.vars, reader.setting.env);
      return variables.find((name) => uses.has(name));
    };
    for (const key of PHASE_WIDE) {
      const changer = changerOf(key);
      if (changer) site.fail(key, `"${key}" holds for the whole phase, so it cannot depend on the swept "${changer}"`);
    }
    const manyWorkloads = swept.includes(kind) || changerOf(kind) !== undefined;

    const phase: LoadPhase = {
      kind,
      name: '',
      id: context.id,
      points: [],
      repeat: { min: 1, max: 1 },
      interleave: true,
    };
    const outer = reader.used;
    reader.used = new Set();
    let flawed = site.flawed;
    for (const combination of combinations) {
      const { vars, piece } = this.pieceAt(combination, unswept, context);
      piece.site.flawed ||= site.flawed;
      if (phase.points.length === 0) this.describe(phase, piece, manyWorkloads);
      const { point, sound } = this.point(phase, piece, combination, before, { ...context, vars });
      phase.points.push(point);
      flawed ||= !sound;
    }
    for (const key of variables.filter((name) => !flawed && !reader.used.has(name)))
      site.fail(['sweep', key], unusedVariable(key));
    for (const name of reader.used) outer.add(name);
    reader.used = outer;
    return phase;
  }

  /** The variables and the phase's keys, with one combination of swept values in their places. */
  private pieceAt(
    combination: Combination,
    unswept: Record<string, unknown>,
    context: Context,
  ): { vars: Vars; piece: Piece<PhaseDocument> } {
    const [vars, written] = [{ ...context.vars }, { ...unswept }];
    const moved = new Map<string, Path>();
    for (const { key, value, index } of combination) {
      if (Object.hasOwn(vars, key)) {
        vars[key] = value;
      } else {
        written[key] = value ?? undefined;
        moved.set(key, [...context.path, 'sweep', key, index]);
      }
    }
    const site = new Site(this.reader.problems, context.path, moved);
    this.reader.spend(site, { values: Object.keys(vars).length });
    return { vars, piece: this.reader.piece('phase', written, vars, site) };
  }

  private point(
    phase: LoadPhase,
    piece: Piece<PhaseDocument>,
    combination: Combination,
    before: unknown,
    context: Context,
  ): { point: Point; sound: boolean } {
    const { reader } = this;
    const { document, site } = piece;
    const shared = reader.perPoint(context.vars);
    reader.metFlaw = shared.site.flawed;
    const point = buildPoint(reader, phase.kind, piece, {}, context.vars);
    const sound = !site.flawed && !reader.metFlaw && point.parts.length > 0;
    const servers = point.parts.map(({ server }) => server.name);
    const server = servers.find((name) => name === document.server) ?? servers[0] ?? reader.names('servers')[0] ?? '';
    point.before = this.before(before, site, {
      ...context,
      vars: { ...context.vars, server },
      id: `${phase.id}/${phase.points.length}`,
    });
    // Last, when all the secrets that this point reaches are known.
    Object.assign(point.params, this.paramsOf(combination));
    if (phase.kind === 'run') {
      reader.spend(site, { values: shared.document.assertions?.length });
      point.outline.checks = this.assertions.checksFor(phase.name, sound ? point : undefined, [shared, piece]);
    }
    return { point, sound };
  }

  private before(written: unknown, site: Site, { path, vars, id, depth }: Context): Phase[] {
    const before = followed(written, vars, this.reader.used) ?? [];
    if (Array.isArray(before))
      return before.flatMap(
        (inner, index) =>
          this.build(inner, { path: [...path, 'before', index], vars, id: `${id}/${index}`, depth: depth + 1 }) ?? [],
      );
    if (this.reader.fill({ before }, vars, site).problems.length === 0)
      site.fail('before', '"before" must be a list of phases');
    return [];
  }

  private describe(phase: LoadPhase, { document, site }: Piece<PhaseDocument>, manyWorkloads: boolean): void {
    const { repeat = 1, interleave = true } = document;
    const workload = document[phase.kind];
    const afterWorkload = phase.kind === 'run' ? (workload ?? '') : `${phase.kind}-${workload}`;
    phase.name = this.reader.secrets.maskText(document.name ?? (manyWorkloads ? phase.kind : afterWorkload));
    if (document.name === '') site.fail('name', '"name" is empty');
    phase.repeat = typeof repeat === 'number' ? { min: repeat, max: repeat } : repeat;
    phase.interleave = interleave;
    if (phase.repeat.min > phase.repeat.max)
      site.fail('repeat', `min (${phase.repeat.min}) is above max (${phase.repeat.max})`);
    if (phase.repeat.max > LIMITS.repeats) site.fail('repeat', `"repeat" must be at most ${LIMITS.repeats}`);
  }

  /** Masked values stay apart, since points are told apart by them. */
  private paramsOf(combination: Combination): Params {
    const shown = ({ key, value, index }: Combination[number]): Json => {
      const param = asParam(value);
      const masked = this.reader.secrets.maskValue(param, ['sweep', key]);
      if (isDeepStrictEqual(masked, param)) return masked;
      return JSON.parse(JSON.stringify(masked).replace(MASK, `${MASK}${index}`));
    };
    return Object.fromEntries(combination.map((each) => [each.key, shown(each)]));
  }
}
