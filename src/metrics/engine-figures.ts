import { type Bounds, boundsAround, type LeftOut } from '../core/bounds';
import { ENGINE_METRIC_NAMES, ENGINE_METRICS, type EngineMetricName } from '../core/metrics/engine';
import type { Counts, EngineFigures } from '../core/summary';
import type { Quotient } from '../engines/engine';
import { ratio, sumOf } from '../util/arithmetic';
import { addQuotients, EngineScrapes, type Gauge, type QuotientName, sumIfKnown } from './engine-scrapes';
import type { TimingName } from './reply-timings';
import type { Slice } from './slice';
import { tidy } from './statistics';

export type EngineBounds = Record<EngineMetricName, Bounds>;

interface Found {
  value: number | null;
  leftOut: LeftOut;
}

const UNKNOWN: Found = { value: null, leftOut: {} };

const divided = (quotient: Quotient | undefined): number | null =>
  quotient ? ratio(quotient.amount, quotient.per) : null;

/** The engine's figures for one slice. Replies come first, since they are of exactly its requests. */
class EngineReader {
  /** For each trial: the slice's own span, and the one in which its requests ended. */
  private readonly scrapes: EngineScrapes[];
  private readonly endings: EngineScrapes[];
  /** An engine's means leave out the requests that it never finished. */
  private readonly unfinished: LeftOut;
  private readonly unscraped: number;
  private readonly foreign: number;

  constructor(
    private readonly slice: Slice,
    private readonly counts: Counts,
  ) {
    const parts = slice.isWholeLoad() ? slice.parts.filter(({ segments }) => segments.length > 0) : [];
    this.scrapes = parts.map(({ fold, span }) => new EngineScrapes(fold.scraped, span));
    this.endings = parts.map(({ fold, segments, whole }, trial) => {
      const own = this.scrapes[trial] as EngineScrapes;
      return whole || !own.found ? own : new EngineScrapes(fold.scraped, fold.endingsOf(segments));
    });
    this.unscraped = sumOf(parts, ({ fold }) => fold.served.unscraped());
    this.foreign = sumOf(parts, ({ fold }) => fold.served.foreign());
    this.unfinished = { unanswered: slice.unanswered(), timed_out: counts.timeout };
  }

  perRequest(name: TimingName & QuotientName): Found {
    return this.fromReplies(name, this.counts.ok) ?? this.fromScrapes(name);
  }

  /** A reply for which nothing was drafted says nothing of drafts, so these need not come with every reply. */
  speculation(name: 'acceptance' | 'acceptanceLength'): Found {
    return this.fromReplies(name, 1) ?? this.fromScrapes(name);
  }

  /** Scrapes come first here: a reply's clock often starts later than the engine's own TTFT does. */
  outside(): Found {
    const { stage, window } = this.slice.selection;
    const whole = this.scrapes.length > 0 && (stage ?? window) === undefined;
    const value = whole ? divided(addQuotients(this.slice.parts.map(({ fold }) => fold.served.outside()))) : null;
    const found = value === null ? this.fromReplies('outside', this.counts.ok) : { value, leftOut: this.unfinished };
    // The two sides then mean different things by the first token.
    return found && (found.value as number) >= 0 ? found : UNKNOWN;
  }

  cacheHits(ofReplies: number | null): Found {
    const scraped = this.fromScrapes('cacheHits');
    const timed = this.slice.cells.some((cell) => cell.timings);
    return scraped.value === null && timed ? { value: ofReplies, leftOut: this.unfinished } : scraped;
  }

  /** Scrapes come first here too, since they also count for requests that never ended. */
  preemptions(): Found {
    const value = sumIfKnown(this.scrapes.map((trial) => trial.preemptions()));
    if (value !== undefined) return { value, leftOut: this.unseen(this.scrapes) };
    const { amount, replies } = this.replySum('preemptions');
    return replies > 0 && replies === this.counts.ok ? { value: amount, leftOut: this.unfinished } : UNKNOWN;
  }

  peak(gauge: Gauge): Found {
    const peaks = this.scrapes.flatMap((trial) => trial.peak(gauge) ?? []);
    const leftOut = this.unseen(this.scrapes, gauge);
    // A trial that was too short for a scrape may have had the highest peak.
    const covered = peaks.length === this.scrapes.length || leftOut.scrapes;
    return peaks.length > 0 && covered ? { value: Math.max(...peaks), leftOut } : UNKNOWN;
  }

  private unseen(trials: readonly EngineScrapes[], gauge?: Gauge): LeftOut {
    return { scrapes: sumOf(trials, (trial) => trial.missed(gauge)), unscraped: this.unscraped };
  }

  private fromScrapes(name: QuotientName): Found {
    const value = divided(addQuotients(this.endings.map((trial) => trial.quotient(name))));
    return value === null
      ? UNKNOWN
      : { value, leftOut: { ...this.unfinished, ...this.unseen(this.endings), foreign: this.foreign } };
  }

  private fromReplies(name: TimingName, needed: number): Found | undefined {
    const sum = this.replySum(name);
    const value = sum.replies >= needed ? divided(sum) : null;
    return value === null ? undefined : { value, leftOut: this.unfinished };
  }

  private replySum(name: TimingName): Quotient & { replies: number } {
    const total = (key: 'amount' | 'per' | 'replies'): number =>
      sumOf(this.slice.cells, (cell) => cell.timings?.sums[name][key] ?? 0);
    return { amount: total('amount'), per: total('per'), replies: total('replies') };
  }
}

/** `cacheHitRate` is the one that the replies' cached counts give. */
export function engineBounds(slice: Slice, counts: Counts, cacheHitRate: number | null): EngineBounds {
  const reader = new EngineReader(slice, counts);
  const bounded = ({ value, leftOut }: Found, ...ends: number[]): Bounds =>
    boundsAround(value === null ? null : tidy(value), ends, leftOut);
  // Requests that were left waiting could only raise a mean time. Those that were unseen, or not ours, could move it either way.
  const time = (found: Found): Bounds =>
    bounded(found, Infinity, ...(found.leftOut.scrapes || found.leftOut.unscraped || found.leftOut.foreign ? [0] : []));
  return {
    queue_time: time(reader.perRequest('queue')),
    prefill_time: time(reader.perRequest('prefill')),
    decode_time: time(reader.perRequest('decode')),
    outside_time: time(reader.outside()),
    prefill_tps: bounded(reader.perRequest('prefillSpeed'), 0, Infinity),
    running: bounded(reader.peak('running'), Infinity),
    waiting: bounded(reader.peak('waiting'), Infinity),
    kv_usage: bounded(reader.peak('kvUsage'), 1),
    preemptions: bounded(reader.preemptions(), Infinity),
    cache_hit_rate: bounded(reader.cacheHits(cacheHitRate), 0, 1),
    acceptance_rate: bounded(reader.speculation('acceptance'), 0, 1),
    acceptance_length: bounded(reader.speculation('acceptanceLength'), 1, Infinity),
  };
}

export function engineFigures(bounds: EngineBounds): EngineFigures {
  const entries = ENGINE_METRIC_NAMES.map((name) => [
    name,
    { unit: ENGINE_METRICS[name].unit, value: bounds[name].value },
  ]);
  return Object.fromEntries(entries);
}
