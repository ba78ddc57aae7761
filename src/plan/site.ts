import type { Problem } from '../core/errors';
import type { Place } from '../core/plan';
import { parseDuration, parseRate, parseShare } from '../core/units';
import type { Path, Source } from './source';

const MOST_PROBLEMS = 100;

/** Gathers everything that is wrong with a plan, each once. */
export class Problems {
  private readonly found = new Map<string, Problem>();

  constructor(readonly source: Source) {}

  add(path: Path, message: string): void {
    if (this.found.size >= MOST_PROBLEMS) return;
    const problem = this.source.problem(path, message);
    this.found.set(`${problem.line} ${message}`, problem);
  }

  list(): Problem[] {
    return [...this.found.values()].sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  }
}

/** One part of a plan, such as a server or a phase, for saying what is wrong in it. */
export class Site {
  /** Some of its keys were wrong and have been set aside. */
  flawed = false;

  constructor(
    private readonly problems: Problems,
    readonly path: Path,
    /** Keys whose values are written elsewhere: in a sweep. */
    private readonly moved: Record<string, Path> = {},
  ) {}

  fail(keys: string | Path, message: string): undefined {
    const [first, ...rest] = [keys].flat();
    this.problems.add(
      first === undefined ? this.path : [...(this.moved[first] ?? [...this.path, first]), ...rest],
      message,
    );
  }

  /** For something that is missing, which may only seem so because a wrong key was set aside. */
  lack(keys: string | Path, message: string): undefined {
    if (!this.flawed) this.fail(keys, message);
  }

  /** Reports each of these keys that is present. */
  forbid<Document extends object>(
    document: Document,
    keys: readonly (keyof Document & string)[],
    reason: string,
  ): void {
    for (const key of keys) if (document[key] !== undefined) this.lack(key, `"${key}" ${reason}`);
  }

  place(): Place {
    const { file = '', line } = this.problems.source.problem(this.path, '');
    return { file, line };
  }

  rate(keys: string | Path, value: string | number, zeroAllowed = false): number {
    const rate = parseRate(value);
    if (rate !== undefined && rate <= 1e6 && (rate > 0 || zeroAllowed)) return rate;
    this.fail(
      keys,
      `expected a rate above 0 and up to a million, such as 8, 10/s or 600/min, got ${JSON.stringify(value)}`,
    );
    return 1;
  }

  share(keys: string | Path, value: string | number): number {
    return (
      parseShare(value) ?? this.fail(keys, `expected a share such as 5% or 0.05, got ${JSON.stringify(value)}`) ?? 0.5
    );
  }

  /** For a duration that would make no sense as zero. */
  positive(keys: string | Path, value: string | undefined): number | undefined {
    const ms = toMs(value);
    return ms === 0 ? (this.fail(keys, 'expected a duration above zero') ?? 1) : ms;
  }
}

/** For a duration that the schema has passed. */
export function toMs(value: string): number;
export function toMs(value: string | undefined): number | undefined;
export function toMs(value: string | undefined): number | undefined {
  return value === undefined ? undefined : parseDuration(value);
}
