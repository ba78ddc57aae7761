// Amounts over a trial of unknown length, in bounded memory: the cells double in width whenever time outruns them.

const CELLS = 1024;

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

export class Timeline {
  /** The latest time seen. */
  end_ms = 0;
  private cell_ms = 1;
  private readonly tracks = new Map<string, Track>();

  /** Records a value at one moment. */
  add(name: string, at_ms: number, value: number): void {
    this.reach(at_ms);
    gather(this.track(name), Math.max(0, Math.floor(at_ms / this.cell_ms)), value, 1, value);
  }

  /** Shares an amount evenly over a span. */
  spread(name: string, from_ms: number, to_ms: number, amount: number): void {
    this.reach(to_ms);
    const { cell_ms } = this;
    const track = this.track(name);
    for (let cell = Math.floor(from_ms / cell_ms); cell * cell_ms <= to_ms; cell++) {
      const overlap = Math.min(to_ms, (cell + 1) * cell_ms) - Math.max(from_ms, cell * cell_ms);
      gather(track, cell, to_ms > from_ms ? (amount * overlap) / (to_ms - from_ms) : amount, 0, -Infinity);
    }
  }

  has(name: string): boolean {
    return this.tracks.has(name);
  }

  /** The whole span in at most `count` steps of nearly equal width. */
  steps(name: string, count: number): TimeStep[] {
    const { sums, counts, peaks } = this.tracks.get(name) ?? emptyTrack();
    const used = Math.floor(this.end_ms / this.cell_ms) + 1;
    const length = Math.min(count, used);
    return Array.from({ length }, (_, i) => {
      const [from, to] = [Math.floor((i * used) / length), Math.floor(((i + 1) * used) / length)];
      const total = (cells: Float64Array): number => cells.subarray(from, to).reduce((a, b) => a + b, 0);
      const [sum, n] = [total(sums), total(counts)];
      return {
        from_ms: from * this.cell_ms,
        width_ms: (to - from) * this.cell_ms,
        sum,
        mean: n > 0 ? sum / n : null,
        peak: n > 0 ? Math.max(...peaks.subarray(from, to)) : null,
      };
    });
  }

  private track(name: string): Track {
    const track = this.tracks.get(name) ?? emptyTrack();
    this.tracks.set(name, track);
    return track;
  }

  private reach(at_ms: number): void {
    this.end_ms = Math.max(this.end_ms, at_ms);
    while (at_ms >= this.cell_ms * CELLS) {
      this.cell_ms *= 2;
      for (const [name, { sums, counts, peaks }] of this.tracks) {
        const wider = emptyTrack();
        for (const [cell, sum] of sums.entries())
          gather(wider, cell >> 1, sum, counts[cell] as number, peaks[cell] as number);
        this.tracks.set(name, wider);
      }
    }
  }
}

function emptyTrack(): Track {
  return {
    sums: new Float64Array(CELLS),
    counts: new Float64Array(CELLS),
    peaks: new Float64Array(CELLS).fill(-Infinity),
  };
}

function gather({ sums, counts, peaks }: Track, cell: number, sum: number, count: number, peak: number): void {
  sums[cell] = (sums[cell] as number) + sum;
  counts[cell] = (counts[cell] as number) + count;
  peaks[cell] = Math.max(peaks[cell] as number, peak);
}
