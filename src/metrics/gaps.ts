import { countWhile, type Ranked, total } from './statistics';

/** Bits kept of a gap in microseconds: exact to 2 ms, and within 0.05% beyond. */
const BITS = 11;

/** Gaps between frames are too many to keep, so they are counted by value. Sparse, since every cell has its own. */
export class Gaps {
  private readonly counts = new Map<number, number>();
  private n = 0;
  private sum = 0;
  private sumOfSquares = 0;
  private min = Infinity;
  private max = 0;

  add(gapsMs: readonly number[]): void {
    for (const ms of gapsMs) {
      const micros = Math.round(ms * 1000);
      const step = micros < 2 ** 30 ? 1 << Math.max(0, 32 - Math.clz32(micros) - BITS) : 2 ** 18;
      const key = Math.round(micros / step) * step;
      this.counts.set(key, 1 + (this.counts.get(key) ?? 0));
      this.sum += ms;
      this.sumOfSquares += ms * ms;
      if (ms < this.min) this.min = ms;
      if (ms > this.max) this.max = ms;
    }
    this.n += gapsMs.length;
  }

  static ranked(parts: readonly Gaps[]): Ranked {
    const merged = new Map<number, number>();
    for (const part of parts) for (const [key, count] of part.counts) merged.set(key, count + (merged.get(key) ?? 0));
    const keys = Float64Array.from(merged.keys()).sort();
    let seen = 0;
    const through = keys.map((key) => (seen += merged.get(key) as number));
    const [n, sum] = [total(parts, (part) => part.n), total(parts, (part) => part.sum)];
    const min = parts.reduce((least, part) => Math.min(least, part.min), Infinity);
    const max = parts.reduce((most, part) => Math.max(most, part.max), 0);
    const at = (rank: number): number => {
      if (rank === 0 || rank === n - 1) return rank === 0 ? min : max;
      const micros = keys[countWhile(keys.length, (index) => (through[index] as number) <= rank)] as number;
      return Math.min(max, Math.max(min, micros / 1000));
    };
    return { n, sum, squares: Math.max(0, total(parts, (part) => part.sumOfSquares) - (sum * sum) / n), at };
  }
}
