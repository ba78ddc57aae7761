import { sumOf } from '../util/arithmetic';
import { countWhile, type Ranked } from './statistics';

/** Buckets to each doubling of a gap in microseconds: exact to 2 ms, and within 0.05% beyond. */
const BITS = 10;
const PAGE = 128;

function bucketOf(ms: number): number {
  const micros = Math.round(ms * 1000);
  const shift = Math.max(0, (micros < 2 ** 32 ? 31 - Math.clz32(micros) : Math.floor(Math.log2(micros))) - BITS);
  return (shift << BITS) + Math.round(micros / (1 << shift));
}

function msOf(bucket: number): number {
  const shift = Math.max(0, (bucket >> BITS) - 1);
  return ((bucket - (shift << BITS)) * (1 << shift)) / 1000;
}

/** Gaps between frames are too many to keep, so they are counted by value. In pages, since every cell has its own. */
export class Gaps {
  private readonly pages = new Map<number, Uint32Array>();
  private n = 0;
  private sum = 0;
  private sumOfSquares = 0;
  private min = Infinity;
  private max = 0;

  add(gapsMs: readonly number[]): void {
    for (const ms of gapsMs) {
      this.count(bucketOf(ms), 1);
      this.sum += ms;
      this.sumOfSquares += ms * ms;
      if (ms < this.min) this.min = ms;
      if (ms > this.max) this.max = ms;
    }
    this.n += gapsMs.length;
  }

  static ranked(parts: readonly Gaps[]): Ranked {
    const merged = new Gaps();
    for (const part of parts) part.eachBucket((bucket, count) => merged.count(bucket, count));
    const buckets: number[] = [];
    const through: number[] = [];
    merged.eachBucket((bucket, count) => {
      buckets.push(bucket);
      through.push(count + (through.at(-1) ?? 0));
    });
    const [n, sum] = [sumOf(parts, (part) => part.n), sumOf(parts, (part) => part.sum)];
    const min = parts.reduce((least, part) => Math.min(least, part.min), Infinity);
    const max = parts.reduce((most, part) => Math.max(most, part.max), 0);
    const at = (rank: number): number => {
      if (rank === 0 || rank === n - 1) return rank === 0 ? min : max;
      const bucket = buckets[countWhile(buckets.length, (index) => (through[index] as number) <= rank)] as number;
      return Math.min(max, Math.max(min, msOf(bucket)));
    };
    return { n, sum, squares: Math.max(0, sumOf(parts, (part) => part.sumOfSquares) - (sum * sum) / n), at };
  }

  private count(bucket: number, more: number): void {
    const slot = bucket % PAGE;
    let page = this.pages.get(bucket - slot);
    if (!page) {
      page = new Uint32Array(PAGE);
      this.pages.set(bucket - slot, page);
    }
    page[slot] = (page[slot] as number) + more;
  }

  /** Those that hold a gap, from the shortest up. */
  private eachBucket(visit: (bucket: number, count: number) => void): void {
    for (const [first, page] of [...this.pages].sort(([a], [b]) => a - b)) {
      for (let slot = 0; slot < PAGE; slot++) if (page[slot]) visit(first + slot, page[slot] as number);
    }
  }
}
