import { isObject } from '../core/json';
import { suggest } from '../core/nearest';
import type { Slo } from '../core/outline';
import type { Server, Workload } from '../core/plan';
import { isSecretName } from '../core/secrets';
import type { PlanDocument, ServerDocument, SloDocument, WorkloadDocument } from './document';
import { isSecretPath, Secrets } from './masking';
import { buildServer } from './server';
import { checkShape, type Shape } from './shape';
import { Problems, Site, toMs } from './site';
import type { Path, Source } from './source';
import { type Environment, fillVariables } from './variables';
import { buildWorkload } from './workload';

export type Vars = Record<string, unknown>;

export interface ReaderSetting {
  directory: string;
  env: Environment;
  simulate: boolean;
  seed?: number;
}

export interface Piece<Document> {
  /** Without the keys that were wrong. */
  document: Partial<Document>;
  site: Site;
}

export interface NamedWorkload extends Piece<WorkloadDocument> {
  /** Undefined for a mix. */
  workload?: Workload;
}

export function sloOf(written: SloDocument | undefined): Slo | undefined {
  if (!written || Object.keys(written).length === 0) return undefined;
  return Object.fromEntries(Object.entries(written).map(([key, value]) => [key, toMs(value)]));
}

/**
 * Reads the parts of a plan under some values of its variables. A swept variable can reach any part,
 * so each point reads the parts that it uses; those that come out the same are built once.
 */
export class Reader {
  readonly problems: Problems;
  readonly secrets = new Secrets();
  readonly written: Record<string, unknown>;
  /** The variables that have been used since this was last emptied. */
  readonly used = new Set<string>();
  private readonly filled = new Map<string, { names: string[]; pieces: Map<string, Piece<unknown>> }>();
  private readonly built = new WeakMap<Piece<unknown>, Map<unknown, unknown>>();

  constructor(
    source: Source,
    readonly setting: ReaderSetting,
  ) {
    this.problems = new Problems(source);
    this.written = source.value as Record<string, unknown>;
    this.secrets.learn(this.written);
  }

  section(key: 'vars' | 'servers' | 'workloads'): Record<string, unknown> {
    const section = this.written[key];
    return isObject(section) ? section : {};
  }

  /** Fills in variables, learning any secrets on the way. */
  fill(written: unknown, vars: Vars, site: Site): ReturnType<typeof fillVariables> {
    const filled = fillVariables(written, vars, this.setting.env);
    for (const { path, message } of filled.problems) site.fail(path, message);
    for (const { name, path } of filled.uses) {
      this.used.add(name);
      const fromEnvironment = name.startsWith('env.');
      if (!isSecretPath(path) && !(fromEnvironment && isSecretName(name))) continue;
      this.secrets.add(
        fromEnvironment ? this.setting.env[name.slice('env.'.length)] : [vars[name], this.section('vars')[name]],
      );
    }
    this.secrets.learn(filled.value);
    return filled;
  }

  piece<Document>(shape: Shape, written: unknown, vars: Vars, site: Site): Piece<Document> {
    const { value, problems, loose } = this.fill(written, vars, site);
    const unfilled = new Set(problems.map(({ path }) => String(path)));
    const errors = checkShape(shape, value, loose).filter(({ path }) => !unfilled.has(String(path)));
    for (const { path, message } of errors) site.fail(path, message);
    const wrong = new Set([...problems, ...errors].map(({ path }) => path[0]));
    site.flawed = wrong.size > 0;
    const entries = isObject(value)
      ? Object.entries(value).filter(([key]) => !wrong.has(key) && !key.startsWith('x-'))
      : [];
    return { document: Object.fromEntries(entries) as Partial<Document>, site };
  }

  /** The top-level keys, without the sections. */
  top(vars: Vars): Piece<PlanDocument> {
    const emptied = (value: unknown): unknown => (Array.isArray(value) ? [] : isObject(value) ? {} : value);
    const own = ([key]: [string, unknown]): boolean => !key.startsWith('x-');
    const entries = Object.entries(this.written)
      .filter(own)
      .map(([key, value]) => [key, ['vars', 'servers', 'workloads', 'phases'].includes(key) ? emptied(value) : value]);
    return this.cached('plan', [], Object.fromEntries(entries), vars);
  }

  server(name: string, vars: Vars, naming: Site, keys: string | Path): Server | undefined {
    const piece = this.named<ServerDocument>('server', name, vars, naming, keys);
    if (!piece) return undefined;
    const { tokenizer } = this.top(vars).document;
    return this.once(piece, tokenizer, () =>
      buildServer(name, piece.document, piece.site, { ...this.setting, tokenizer }),
    );
  }

  workload(name: string, vars: Vars, naming: Site, keys: string | Path): NamedWorkload | undefined {
    const piece = this.named<WorkloadDocument>('workload', name, vars, naming, keys);
    if (!piece || piece.document.mix) return piece;
    const seed = this.setting.seed ?? this.top(vars).document.seed ?? 1;
    return this.once(piece, seed, () => ({
      ...piece,
      workload: buildWorkload(name, piece.document, piece.site, { ...this.setting, seed }),
    }));
  }

  wasRead(shape: 'server' | 'workload', name: string): boolean {
    return this.filled.has(String([`${shape}s`, name]));
  }

  private named<Document>(
    shape: 'server' | 'workload',
    name: string,
    vars: Vars,
    naming: Site,
    keys: string | Path,
  ): Piece<Document> | undefined {
    const section = this.section(`${shape}s`);
    if (Object.hasOwn(section, name)) return this.cached(shape, [`${shape}s`, name], section[name], vars);
    return naming.fail(keys, `there is no ${shape} named "${name}". ${suggest(name, Object.keys(section))}`);
  }

  private cached<Document>(shape: Shape, path: Path, written: unknown, vars: Vars): Piece<Document> {
    const entry = this.filled.get(String(path)) ?? { names: [], pieces: new Map() };
    this.filled.set(String(path), entry);
    const key = (): string => JSON.stringify(entry.names.map((name) => [name, vars[name]]));
    let piece = entry.pieces.get(key());
    if (!piece) {
      const names = fillVariables(written, vars, this.setting.env).uses.map(({ name }) => name);
      entry.names = [...new Set([...entry.names, ...names])];
      piece = this.piece(shape, written, vars, new Site(this.problems, path));
      entry.pieces.set(key(), piece);
    }
    for (const name of entry.names) this.used.add(name);
    return piece;
  }

  private once<Built>(piece: Piece<unknown>, variant: unknown, build: () => Built): Built {
    const variants = this.built.get(piece) ?? new Map();
    this.built.set(piece, variants);
    if (!variants.has(variant)) variants.set(variant, build());
    return variants.get(variant);
  }
}
