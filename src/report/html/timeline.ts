// Amounts over a trial of unknown length, in bounded memory, and in steps that never cross the start of a stage.

const CELLS = 1024;
const FEWEST_CELLS = 8;

interface Track {
  sums: Float64Array;
  counts: Float64Array;
  peaks: Float64Array;
}

export interface TimeStep {
  from_ms: number;
  width_ms: number;
  sum: number;
  /** Of the values given to `add`; null where there were none. */
  mean: number | null;
  peak: number | null;
}

/** The time between two cuts, in even cells. After the last cut, the cells double in width whenever time outruns them. */
class Span {
  private cell_ms: number;
  private readonly tracks = new Map<string, Track>();

  constructor(
    readonly from_ms: number,
    readonly until_ms: number,
    private readonly cells: number,
  ) {
    this.cell_ms = until_ms === Infinity ? 1 : (until_ms - from_ms) / cells;
  }

  add(name: string, at_ms: number, value: number): void {
    this.reach(at_ms);
    gather(this.track(name), this.cellAt(at_ms), value, 1, value);
  }

  /** Takes its own part of a flow that may begin before it and end after it. */
  flow(name: string, from_ms: number, to_ms: number, perMs: number): void {
    if (to_ms <= this.from_ms || from_ms >= this.until_ms) return;
    this.reach(to_ms);
    const track = this.track(name);
    for (let cell = this.cellAt(from_ms), last = this.cellAt(to_ms); cell <= last; cell++) {
      const overlap = Math.min(to_ms, this.startOf(cell + 1)) - Math.max(from_ms, this.startOf(cell));
      gather(track, cell, perMs * overlap, 0, -Infinity);
    }
  }

  steps(name: string, width_ms: number, end_ms: number): TimeStep[] {
    // A trial that ends just after a cut still gets a whole step there. In a sliver, one request would be a huge rate.
    const reached_ms = Math.min(this.until_ms, Math.max(end_ms, this.from_ms + width_ms));
    this.reach(reached_ms);
    const { sums, counts, peaks } = this.track(name);
    const used = this.cellAt(reached_ms) + 1;
    const length = Math.min(used, Math.max(1, Math.round((reached_ms - this.from_ms) / width_ms)));
    return Array.from({ length }, (_, i) => {
      const [from, to] = [Math.round((i * used) / length), Math.round(((i + 1) * used) / length)];
      const total = (cells: Float64Array): number => cells.subarray(from, to).reduce((a, b) => a + b, 0);
      const [sum, n] = [total(sums), total(counts)];
      return {
        from_ms: this.startOf(from),
        width_ms: (to - from) * this.cell_ms,
        sum,
        mean: n > 0 ? sum / n : null,
        peak: n > 0 ? Math.max(...peaks.subarray(from, to)) : null,
      };
    });
  }

  private startOf(cell: number): number {
    return this.from_ms + cell * this.cell_ms;
  }

  private cellAt(ms: number): number {
    return Math.max(0, Math.min(this.cells - 1, Math.floor((ms - this.from_ms) / this.cell_ms)));
  }

  private track(name: string): Track {
    const track = this.tracks.get(name) ?? emptyTrack(this.cells);
    this.tracks.set(name, track);
    return track;
  }

  private reach(at_ms: number): void {
    while (this.until_ms === Infinity && at_ms >= this.startOf(this.cells)) {
      this.cell_ms *= 2;
      for (const [name, { sums, counts, peaks }] of this.tracks) {
        const wider = emptyTrack(this.cells);
        for (const [cell, sum] of sums.entries())
          gather(wider, cell >> 1, sum, counts[cell] as number, peaks[cell] as number);
        this.tracks.set(name, wider);
      }
    }
  }
}

export class Timeline {
  /** The latest time seen. */
  end_ms = 0;
  private readonly spans: Span[];
  private readonly names = new Set<string>();

  /** `cuts` are the times that no step may cross. */
  constructor(readonly cuts: readonly number[]) {
    const starts = [...new Set([0, ...cuts])].sort((a, b) => a - b);
    const last_ms = starts.at(-1) as number;
    this.spans = starts.map((from_ms, i) => {
      const until_ms = starts[i + 1] ?? Infinity;
      const share = until_ms === Infinity ? 1 : (until_ms - from_ms) / last_ms;
      return new Span(from_ms, until_ms, Math.max(FEWEST_CELLS, Math.round(CELLS * share)));
    });
  }

  /** Records a value at one moment. */
  add(name: string, at_ms: number, value: number): void {
    this.note(name, at_ms);
    (this.spans.find(({ until_ms }) => at_ms < until_ms) as Span).add(name, at_ms, value);
  }

  /** Shares an amount evenly over a span. */
  spread(name: string, from_ms: number, to_ms: number, amount: number): void {
    if (to_ms <= from_ms) return this.add(name, to_ms, amount);
    this.note(name, to_ms);
    for (const span of this.spans) span.flow(name, from_ms, to_ms, amount / (to_ms - from_ms));
  }

  has(name: string): boolean {
    return this.names.has(name);
  }

  /** The whole time, in steps as near to `width_ms` as the cuts allow. Every name gets the same steps. */
  steps(name: string, width_ms: number): TimeStep[] {
    const { end_ms } = this;
    return this.spans.filter(({ from_ms }) => from_ms <= end_ms).flatMap((span) => span.steps(name, width_ms, end_ms));
  }

  private note(name: string, at_ms: number): void {
    this.names.add(name);
    this.end_ms = Math.max(this.end_ms, at_ms);
  }
}

function emptyTrack(cells: number): Track {
  return {
    sums: new Float64Array(cells),
    counts: new Float64Array(cells),
    peaks: new Float64Array(cells).fill(-Infinity),
  };
}

function gather({ sums, counts, peaks }: Track, cell: number, sum: number, count: number, peak: number): void {
  sums[cell] = (sums[cell] as number) + sum;
  counts[cell] = (counts[cell] as number) + count;
  peaks[cell] = Math.max(peaks[cell] as number, peak);
}
