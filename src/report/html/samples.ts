// Ways to keep a bounded part of a stream of any length.
import { keyOf, randomBelow, randomFrom } from '../../util/random';

/** A uniform sample, the same each time that the page is made. */
export class Reservoir<Item> {
  readonly items: Item[] = [];
  seen = 0;
  private readonly random = randomFrom(keyOf('report'));

  constructor(private readonly size: number) {}

  add(item: Item): void {
    const place = this.seen < this.size ? this.seen : randomBelow(this.random, this.seen + 1);
    if (place < this.size) this.items[place] = item;
    this.seen++;
  }
}

/** The items with the highest scores, highest first. One without a score is left out. */
export class Highest<Item> {
  readonly items: Item[] = [];

  constructor(
    private readonly size: number,
    private readonly score: (item: Item) => number | undefined,
  ) {}

  add(item: Item): void {
    const score = this.score(item);
    if (score === undefined) return;
    const place = this.items.findLastIndex((other) => (this.score(other) as number) >= score) + 1;
    if (place === this.size) return;
    this.items.splice(place, 0, item);
    this.items.length = Math.min(this.items.length, this.size);
  }
}

/** Counts between a known least and greatest value, in bins that are even on a linear or a log axis. */
export class Histogram {
  readonly counts: number[];

  constructor(
    readonly from: number,
    readonly to: number,
    readonly log: boolean,
    bins: number,
  ) {
    this.counts = Array(bins).fill(0);
  }

  add(value: number): void {
    const { from, to, counts } = this;
    const share = this.log ? Math.log(value / from) / Math.log(to / from) : (value - from) / (to - from);
    const bin = Math.max(0, Math.min(counts.length - 1, Math.floor(share * counts.length)));
    counts[bin] = (counts[bin] ?? 0) + 1;
  }

  edge(bin: number): number {
    const share = bin / this.counts.length;
    return this.log ? this.from * (this.to / this.from) ** share : this.from + (this.to - this.from) * share;
  }
}
