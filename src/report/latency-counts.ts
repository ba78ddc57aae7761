import { weightedStandardDeviation } from 'simple-statistics';
import { percentile } from '../util/arithmetic';
import { roundMs } from '../util/units';

/** Latencies counted by value, to the microsecond, so that a run's millions of gaps take little room. */
export class LatencyCounts {
  readonly #counts = new Map<number, number>();
  #n = 0;
  #sum = 0;

  add(ms: number): void {
    const value = roundMs(ms);
    this.#counts.set(value, (this.#counts.get(value) ?? 0) + 1);
    this.#n++;
    this.#sum += ms;
  }

  get sum(): number {
    return this.#sum;
  }

  /**
   * `mean_NAME_ms`, `median_NAME_ms`, `std_NAME_ms` and `p90_NAME_ms` to `p99_NAME_ms`, as numpy gives them by
   * default: the deviation is the population's, and percentiles are interpolated. Null without samples.
   */
  resultKeys(name: string): Record<string, number | null> {
    const sorted = [...this.#counts].sort(([a], [b]) => a - b);
    const samples = { n: this.#n, at: (rank: number) => valueAt(sorted, rank) };
    const [values, counts] = [sorted.map(([value]) => value), sorted.map(([, count]) => count)];
    const stats = {
      mean: () => this.#sum / this.#n,
      median: () => percentile(samples, 50),
      std: () => weightedStandardDeviation(values, counts),
      p90: () => percentile(samples, 90),
      p95: () => percentile(samples, 95),
      p99: () => percentile(samples, 99),
    };
    return Object.fromEntries(
      Object.entries(stats).map(([stat, of]) => [`${stat}_${name}_ms`, this.#n > 0 ? roundMs(of()) : null]),
    );
  }
}

function valueAt(sorted: [value: number, count: number][], rank: number): number {
  let passed = 0;
  for (const [value, count] of sorted) {
    passed += count;
    if (passed > rank) return value;
  }
  return Number.NaN;
}
