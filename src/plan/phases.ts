import { isObject } from '../core/json';
import { LIMITS } from '../core/limits';
import type { Action, LoadPhase, Phase, Point } from '../core/plan';
import type { Json, Params } from '../core/record';
import { MASK } from '../core/secrets';
import type { Assertions } from './checks';
import type { PhaseDocument } from './document';
import { chosenServer } from './parts';
import { buildPoint } from './point';
import type { Piece, Reader, Vars } from './reader';
import { checkPath } from './server';
import { Site, toMs } from './site';
import type { Path } from './source';
import { type Combination, combinationsOf } from './sweep';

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
const MOST_REPEATS = 10_000;

interface Context {
  path: Path;
  vars: Vars;
  id: string;
  /** Under another phase's `before`. */
  nested: boolean;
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

  build(written: unknown, context: Context): Phase | undefined {
    const site = new Site(this.reader.problems, context.path);
    const kinds = isObject(written) ? KINDS.filter((kind) => kind in written) : [];
    const sweptKind =
      isObject(written) && isObject(written.sweep)
        ? KINDS.filter((kind) => kind in (written.sweep as object) && !(kind in context.vars))
        : [];
    const [kind, second] = kinds.length > 0 ? kinds : sweptKind;
    if (!isObject(written) || !kind || second) {
      const { sweep, before, ...rest } = isObject(written) ? written : {};
      this.reader.piece('phase', isObject(written) ? rest : written, context.vars, site);
      return site.lack(
        second ?? [],
        `a phase needs exactly one of the keys ${KINDS.join(', ')}${second ? `, and this has ${kinds.join(' and ')}` : ''}`,
      );
    }
    if (kind === 'run' && context.nested) return site.fail(kind, '"before" cannot hold a "run" phase. Use "warmup"');
    for (const key of new Set<string>(Object.values(KEYS_OF).flat())) {
      if (key in written && !(KEYS_OF[kind] as string[]).includes(key))
        site.fail(key, `"${key}" has no meaning in a "${kind}" phase`);
    }
    if (kind === 'run' || kind === 'warmup' || kind === 'prime') return this.loadPhase(kind, written, site, context);
    return this.action(kind, this.reader.piece('phase', written, context.vars, site), context.vars);
  }

  private action(kind: Action['kind'], { document, site }: Piece<PhaseDocument>, vars: Vars): Action | undefined {
    const value = document[kind];
    if (value === undefined) return undefined;
    const name = document.name ?? `${kind}-${value}`;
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
        name: this.reader.secrets.maskText(name),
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
    const { sweep, ...unswept } = written;
    const phaseKeys = [kind, ...KEYS_OF[kind].filter((key) => !TRIAL_KEYS.includes(key) && key !== 'assertions')];
    const combinations = combinationsOf(
      this.filledSweep(sweep, context.vars, site),
      site,
      { vars: context.vars, phaseKeys },
      this.set,
    );
    for (const key of Object.keys(isObject(sweep) ? sweep : {})) this.swept.add(key);
    this.points += combinations.length;
    if (this.points > 4 * LIMITS.points)
      combinations.length =
        site.fail([], `the plan has more than the limit of ${4 * LIMITS.points} points in all`) ?? 0;

    const phase: LoadPhase = {
      kind,
      name: '',
      id: context.id,
      points: [],
      repeat: { min: 1, max: 1 },
      interleave: true,
    };
    reader.used.clear();
    const used = new Set<string>();
    for (const combination of combinations) {
      phase.points.push(this.point(phase, unswept, combination, { ...context, flawed: site.flawed }, used));
    }
    for (const name of used) reader.used.add(name);
    for (const { key } of combinations[0] ?? []) {
      const whole = phase.points.every((point) => point.parts.length > 0);
      if (key in context.vars && !used.has(key) && whole)
        site.fail(
          ['sweep', key],
          `this phase does not depend on the variable "${key}", so every point would be the same. Use it as \${${key}}`,
        );
    }
    return phase;
  }

  private filledSweep(sweep: unknown, vars: Vars, site: Site): unknown {
    const { value, problems } = this.reader.fill({ sweep }, vars, site);
    site.flawed ||= problems.length > 0;
    return problems.length > 0 ? undefined : (value as { sweep: unknown }).sweep;
  }

  private point(
    phase: LoadPhase,
    { before, ...written }: Record<string, unknown>,
    combination: Combination,
    context: Context & { flawed: boolean },
    used: Set<string>,
  ): Point {
    const { reader } = this;
    const vars = { ...context.vars };
    const moved: Record<string, Path> = {};
    for (const { key, value, index } of combination) {
      // The sweep's values are filled in already.
      const literal = JSON.parse(JSON.stringify(value).replaceAll('${', () => '$${'));
      if (key in vars) vars[key] = literal;
      else [written[key], moved[key]] = [literal, [...context.path, 'sweep', key, index]];
    }
    const piece = reader.piece<PhaseDocument>('phase', written, vars, new Site(reader.problems, context.path, moved));
    const { document, site } = piece;
    site.flawed ||= context.flawed;
    if (phase.points.length === 0) this.describe(phase, piece, combination);
    const point = buildPoint(reader, phase.kind, piece, {}, vars);
    Object.assign(point.params, this.paramsOf(combination));
    for (const name of reader.used) used.add(name);

    if (before !== undefined && !Array.isArray(before)) site.fail('before', '"before" must be a list of phases');
    const server = document.server ?? point.parts[0]?.server.name ?? Object.keys(reader.section('servers'))[0];
    point.before = (Array.isArray(before) ? before : []).flatMap((inner, index) => {
      const path = [...context.path, 'before', index];
      return (
        this.build(inner, {
          path,
          vars: { ...vars, server },
          id: `${phase.id}/${phase.points.length}/${index}`,
          nested: true,
        }) ?? []
      );
    });
    for (const name of reader.used) used.add(name);
    if (phase.kind === 'run') {
      const subject = site.flawed || point.parts.length === 0 ? undefined : point;
      point.outline.checks = this.assertions.checksFor(phase.name, subject, [reader.top(vars), piece]);
    }
    return point;
  }

  private describe(phase: LoadPhase, { document, site }: Piece<PhaseDocument>, combination: Combination): void {
    const { repeat = 1, interleave = true } = document;
    const workload = document[phase.kind];
    const manyWorkloads = combination.some(({ key }) => key === phase.kind);
    phase.name =
      document.name ??
      (manyWorkloads ? phase.kind : phase.kind === 'run' ? (workload ?? '') : `${phase.kind}-${workload}`);
    phase.repeat = typeof repeat === 'number' ? { min: repeat, max: repeat } : repeat;
    phase.interleave = interleave;
    if (phase.repeat.min > phase.repeat.max)
      site.fail('repeat', `min (${phase.repeat.min}) is above max (${phase.repeat.max})`);
    if (phase.repeat.max > MOST_REPEATS) site.fail('repeat', `"repeat" must be at most ${MOST_REPEATS}`);
  }

  /** Masked values stay apart, since points are told apart by them. */
  private paramsOf(combination: Combination): Params {
    const shown = ({ value, index }: Combination[number]): Json => {
      const masked = this.reader.secrets.maskValue(value);
      return masked === MASK ? `${MASK}${index}` : masked;
    };
    return Object.fromEntries(combination.map((each) => [each.key, shown(each)]));
  }
}
