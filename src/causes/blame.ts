import type { CauseKind } from '../core/cause';
import { sum } from '../util/arithmetic';

/** A cause is named only if it has this share of the time in question, and twice as much as any other. */
const MOST = 0.6;

/** Milliseconds, by what they are put down to. `unknown` has what nothing accounts for. */
export class Blame {
  private readonly times = new Map<CauseKind, number>();

  add(kind: CauseKind, ms: number): this {
    if (ms > 0) this.times.set(kind, ms + this.of(kind));
    return this;
  }

  addAll(other: Blame, factor = 1): this {
    for (const [kind, ms] of other.times) this.add(kind, factor * ms);
    return this;
  }

  /** Shares some time out in proportion to `weights`. With no weights, nothing accounts for it. */
  spread(ms: number, weights: Blame): this {
    return weights.total > 0 ? this.addAll(weights, ms / weights.total) : this.add('unknown', ms);
  }

  of(kind: CauseKind): number {
    return this.times.get(kind) ?? 0;
  }

  get total(): number {
    return sum(this.times.values());
  }

  /** Only these kinds. */
  among(keep: (kind: CauseKind) => boolean): Blame {
    const some = new Blame();
    for (const [kind, ms] of this.times) if (keep(kind)) some.add(kind, ms);
    return some;
  }

  /** By how much each kind has grown since an earlier one. */
  since(earlier: Blame): Blame {
    const growth = new Blame();
    for (const [kind, ms] of this.times) growth.add(kind, ms - earlier.of(kind));
    return growth;
  }

  /** The largest first. */
  ranked(): CauseKind[] {
    return [...this.times.keys()].sort((a, b) => this.of(b) - this.of(a));
  }

  /** Where most of the time went. */
  majority(): CauseKind {
    const [first] = this.ranked();
    return first && 2 * this.of(first) > this.total ? first : 'unknown';
  }

  /** What caused it. That takes more than a majority, since these times are estimates. */
  winner(): CauseKind {
    const [first, second] = this.ranked();
    const clear = first && this.of(first) >= MOST * this.total && (!second || this.of(first) >= 2 * this.of(second));
    return clear ? first : 'unknown';
  }
}
