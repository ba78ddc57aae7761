import { type Bounds, boundsAround, type LeftOut } from '../core/bounds';
import type { SingleName } from '../core/check';
import { GPU_SERIES } from './scrapes';
import type { Slice } from './slice';
import { ratio, tidy } from './statistics';

// How far a single value or a scraped series could be off, through what it leaves out.

/** The requests that a share is a share of. */
export interface RequestShare {
  n: number;
  /** How many of them are bad: failed, retried, or outside the `slo`. */
  outside: number;
  /** How many of the bad ones may really be good. */
  excused: number;
  /** Requests beyond `n` that may be bad. */
  open: number;
  leftOut: LeftOut;
}

export function shareOf(metric: string, slice: Slice): RequestShare | undefined {
  const stalled = slice.tally('stalledTimeouts');
  if (metric === 'slo_rate') {
    const { n, met } = slice.sloCounts();
    const unanswered = slice.unanswered((cutOff) => cutOff.withinSlo);
    const untimed = slice.tally('sloUnknown');
    return {
      n,
      outside: n - met,
      excused: untimed + stalled,
      open: unanswered,
      leftOut: { unanswered, untimed, stalled },
    };
  }
  const [n, unanswered] = [slice.tally('decided'), slice.unanswered()];
  if (metric === 'retry_rate')
    return { n, outside: slice.tally('retried'), excused: 0, open: unanswered, leftOut: { unanswered } };
  if (metric !== 'error_rate' && metric !== 'success_rate') return undefined;
  return { n, outside: slice.tally('failed'), excused: stalled, open: unanswered, leftOut: { unanswered, stalled } };
}

/** A peak that was not seen could only be higher. Any other figure could be off either way. */
export function seriesBounds(name: string, stat: string, value: number | null, slice: Slice): Bounds {
  const scrapes = slice.missedScrapes(name, stat === 'increase');
  const ends = stat === 'mean' ? [-Infinity, Infinity] : [Infinity];
  return boundsAround(value, scrapes > 0 ? ends : [], { scrapes });
}

export function singleBounds(metric: SingleName, value: number | null, slice: Slice): Bounds {
  const around = (ends: (number | null)[], leftOut: LeftOut): Bounds =>
    boundsAround(
      value,
      ends.map((end) => end && tidy(end)),
      leftOut,
    );
  const share = shareOf(metric, slice);
  if (share) {
    const { n, outside, excused, open, leftOut } = share;
    const countsGood = metric === 'success_rate' || metric === 'slo_rate';
    const shareWith = (bad: number, all: number): number | null => ratio(countsGood ? all - bad : bad, all);
    return around([shareWith(outside - excused, n), shareWith(outside + open, n + open)], leftOut);
  }
  const unanswered = slice.unanswered();
  switch (metric) {
    case 'goodput': {
      const untimed = slice.tally('sloUnknown');
      return around([ratio(1000 * (slice.flow('good') + untimed), slice.elapsedMs())], { untimed });
    }
    case 'cache_hit_rate': {
      const { ok } = slice.counts();
      const ends = [0, unanswered].map((hits) => (value === null ? null : (value * ok + hits) / (ok + unanswered)));
      return around(ends, { unanswered });
    }
    case 'elapsed':
      return around([Infinity], { unanswered });
    case 'gpu_utilization':
      return seriesBounds(GPU_SERIES.utilization, 'mean', value, slice);
    case 'gpu_memory':
      return seriesBounds(GPU_SERIES.memory, 'max', value, slice);
    case 'joules_per_token':
      return slice.series(GPU_SERIES.energy)
        ? seriesBounds(GPU_SERIES.energy, 'increase', value, slice)
        : seriesBounds(GPU_SERIES.power, 'mean', value, slice);
    default:
      // A throughput counts what was delivered, so whatever is missing has already counted against the server.
      return around([], {});
  }
}
