import { LIMITS } from '../core/limits';
import type { Place } from '../core/plan';
import { InputError } from '../util/errors';
import { formatDuration, parseDuration, parseRate, parseShare } from '../util/units';
import type { PlanProblems } from './problems';
import type { Path } from './source';

/** One part of a plan, such as a server or a phase, for saying what is wrong in it. */
export class PlanSection {
  /** Some of its keys were wrong and have been set aside. */
  flawed = false;

  constructor(
    private readonly problems: PlanProblems,
    readonly path: Path,
    /** Keys whose values are written elsewhere: in a sweep. */
    private readonly moved = new Map<string | number, Path>(),
  ) {}

  fail(keys: string | Path, message: string): undefined {
    const [first, ...rest] = [keys].flat();
    this.problems.add(
      first === undefined ? this.path : [...(this.moved.get(first) ?? [...this.path, first]), ...rest],
      message,
    );
  }

  /** For a fault after which reading on would take too long. */
  stop(message: string, keys: Path = []): never {
    this.fail(keys, message);
    throw new InputError(this.problems.list());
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

  /** Leaves out keys that have no use here. That is an error only for one that has none at any point of a sweep. */
  usable<Document extends object>(
    document: Document,
    keys: readonly (keyof Document & string)[],
    haveUse: boolean,
    reason: string,
  ): Document {
    const given = keys.filter((key) => document[key] !== undefined);
    for (const key of given)
      this.problems.noteUse([...this.path, key], haveUse ? null : () => this.lack(key, `"${key}" ${reason}`));
    return haveUse || given.length === 0
      ? document
      : { ...document, ...Object.fromEntries(given.map((key) => [key, undefined])) };
  }

  place(): Place {
    const { file = '', line } = this.problems.source.problem(this.path, '');
    return { file, line };
  }

  rate(keys: string | Path, value: string | number, zeroAllowed = false): number {
    const rate = parseRate(value);
    if (rate !== undefined && rate <= LIMITS.rate && (rate > 0 || zeroAllowed)) return rate;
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

  /** For a duration that one timer must hold. */
  timed<Ms extends number | undefined>(keys: string | Path, ms: Ms): Ms {
    if (ms !== undefined && ms > LIMITS.timerMs)
      this.fail(keys, `"${[keys].flat().at(-1)}" must be at most ${formatDuration(LIMITS.timerMs)}`);
    return ms;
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
