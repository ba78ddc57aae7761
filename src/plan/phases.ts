import { isObject } from '../core/json';
import { LIMITS } from '../core/limits';
import type { LoadPhase, Phase, Point } from '../core/plan';
import { buildAction } from './action';
import type { Assertions } from './checks';
import type { PhaseDocument } from './document';
import { KINDS, keysThatFit, sweepableKeys, unusedVariable } from './phase-keys';
import { buildPoint } from './point';
import type { Piece, Reader } from './reader';
import { Site } from './site';
import type { Path } from './source';
import { type Combination, combinationsOf, paramsOf, sweptBy } from './sweep';
import { fillVariables, followed, type Vars } from './variables';

/** These hold for a whole phase, so a sweep cannot change them. */
const PHASE_WIDE = ['name', 'repeat', 'interleave'];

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
    const fitting = keysThatFit(kind, written, site);
    if (kind === 'run' || kind === 'warmup' || kind === 'prime') return this.loadPhase(kind, fitting, site, context);
    return buildAction(reader, kind, reader.piece('phase', fitting, context.vars, site), context.vars);
  }

  private loadPhase(
    kind: LoadPhase['kind'],
    written: Record<string, unknown>,
    site: Site,
    context: Context,
  ): LoadPhase {
    const { reader } = this;
    const { sweep, before, ...unswept } = written;
    const phaseKeys = sweepableKeys(kind);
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
      if (phase.points.length === 0) this.readPhaseWide(phase, piece, manyWorkloads);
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
    const point = buildPoint(reader, phase.kind, piece, context.vars);
    const sound = !site.flawed && !reader.metFlaw && point.parts.length > 0;
    const servers = point.parts.map(({ server }) => server.name);
    const server = servers.find((name) => name === document.server) ?? servers[0] ?? reader.names('servers')[0] ?? '';
    point.before = this.before(before, site, {
      ...context,
      vars: { ...context.vars, server },
      id: `${phase.id}/${phase.points.length}`,
    });
    // Last, when all the secrets that this point reaches are known.
    Object.assign(point.params, paramsOf(combination, reader.secrets));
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

  /** The name, `repeat` and `interleave`, which are the same at every point. */
  private readPhaseWide(phase: LoadPhase, { document, site }: Piece<PhaseDocument>, manyWorkloads: boolean): void {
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
}
