import { type Check, DISTRIBUTIONS, type Selection } from '../core/check';
import { isDecided, isError, type RequestRecord, STATUSES } from '../core/record';
import type { Counts, RequestRef } from '../core/summary';
import { roundMs } from '../util/units';
import type { CutOff } from './cut-off';
import { Gaps } from './gaps';
import { longestGap, type PerRequest, VALUE_OF } from './request';
import { Samples } from './samples';
import type { Segment } from './segments';
import type { SloOutcome } from './slo';

const PER_REQUEST = Object.keys(VALUE_OF) as PerRequest[];
const VALUES = PER_REQUEST.map((name) => VALUE_OF[name]);
export const WORST_KEPT = 5;

export function noCounts(): Counts {
  return Object.fromEntries(['total', ...STATUSES].map((status) => [status, 0])) as Counts;
}

/** Whether the bad requests are those with high values. */
function highIsBad({ op, metric }: Check): boolean {
  return !(metric in DISTRIBUTIONS) || (op !== '>' && op !== '>=');
}

export function worstFirst(check: Check): (a: RequestRef, b: RequestRef) => number {
  const sign = highIsBad(check) ? -1 : 1;
  return (a, b) => sign * ((a.value ?? 0) - (b.value ?? 0));
}

/** What to show of a request among a check's worst. Undefined for one that has no place there. */
function valueAgainst({ metric }: Check, record: RequestRecord, slo: SloOutcome | null): number | null | undefined {
  if (metric === 'error_rate' || metric === 'success_rate') return isError(record.status) ? null : undefined;
  if (metric === 'slo_rate' || metric === 'goodput') return slo === 'missed' ? (record.e2e_ms ?? null) : undefined;
  if (record.status !== 'ok') return undefined;
  return (metric === 'itl' ? longestGap(record) : VALUE_OF[metric as PerRequest]?.(record)) ?? undefined;
}

/**
 * The requests of one trial that no selector can tell apart. Every figure is a fold over some cells.
 * A request belongs to the segment in which it fell due; its tokens flow into the segments in which they arrived.
 */
export class Cell {
  readonly counts = noCounts();
  private readonly samples = PER_REQUEST.map(() => new Samples());
  readonly gaps = new Gaps();
  readonly sentMs = new Samples();
  readonly endedMs = new Samples();
  /** For each check, its worst requests among those that ended. */
  readonly worst: RequestRef[][];
  readonly cutOffs: CutOff[] = [];
  readonly cutOffGaps = new Gaps();
  /** For each reply without a `tpot`, the most that it can be. */
  readonly tpotBounds = new Samples();
  /** The longest reply without an `itl`. */
  longestUntimedMs = 0;
  readonly tally = {
    due: 0,
    decided: 0,
    failed: 0,
    retried: 0,
    sloJudged: 0,
    sloMet: 0,
    sloUnknown: 0,
    /** Cancelled requests that had missed the `slo` by then, and those that had met all of it. */
    sloCancelledMissed: 0,
    sloCancelledKept: 0,
    stalledTimeouts: 0,
    /** Streamed replies that ended well: with no output, with reasoning alone, and with and without an `itl`. */
    noOutput: 0,
    noAnswer: 0,
    withGaps: 0,
    withoutGaps: 0,
    plannedFor: 0,
    plannedCached: 0,
    plannedInput: 0,
    /** The prompt tokens of replies with a cached count. */
    toldInput: 0,
    /** Replies whose usage left that count out, and their prompt tokens. */
    untold: 0,
    untoldInput: 0,
  };
  readonly flow = { sent: 0, requests: 0, good: 0, input: 0, output: 0 };

  constructor(
    readonly keys: Selection & { workload: string; url: string },
    readonly segment: Segment,
    private readonly checks: readonly Check[],
  ) {
    this.worst = checks.map(() => []);
  }

  samplesOf(name: PerRequest): Samples {
    return this.samples[PER_REQUEST.indexOf(name)] as Samples;
  }

  add(record: RequestRecord, slo: SloOutcome | null): void {
    const { status, sent_ms, e2e_ms = 0 } = record;
    const { tally } = this;
    this.counts.total++;
    this.counts[status]++;
    if (isDecided(status)) tally.decided++;
    if (isError(status)) tally.failed++;
    if (isDecided(status) && record.attempts > 1) tally.retried++;
    if (record.due_ms !== null) tally.due++;
    if (slo) this.addSlo(slo, status === 'cancelled');
    if (sent_ms !== undefined) {
      this.sentMs.add(sent_ms);
      this.endedMs.add(roundMs(sent_ms + e2e_ms));
    }
    if (status === 'ok') this.addSamples(record);
    for (let index = 0; index < this.checks.length; index++) {
      this.weigh(this.checks[index] as Check, this.worst[index] as RequestRef[], record, slo);
    }
  }

  private addSlo(outcome: SloOutcome, cancelled: boolean): void {
    const { tally } = this;
    if (cancelled && outcome === 'missed') tally.sloCancelledMissed++;
    if (cancelled && outcome === 'kept') tally.sloCancelledKept++;
    if (outcome === 'open' || outcome === 'kept') return;
    tally.sloJudged++;
    if (outcome === 'met') tally.sloMet++;
    if (outcome === 'unknown') tally.sloUnknown++;
  }

  /** Counts a reply that ended well by the times that it lacks. */
  private addUntimed(record: RequestRecord): void {
    const { caveats, streamed, ttft_ms, time_to_answer_ms } = record;
    const { tally } = this;
    if (caveats?.includes('no_output') && streamed !== false) tally.noOutput++;
    if (typeof ttft_ms === 'number' && time_to_answer_ms === null) tally.noAnswer++;
    if (record.tpot_at_most_ms !== undefined) this.tpotBounds.add(record.tpot_at_most_ms);
    if (!record.arrival_gaps_ms) return;
    tally.withoutGaps++;
    this.longestUntimedMs = Math.max(this.longestUntimedMs, record.e2e_ms ?? 0);
  }

  private addSamples(record: RequestRecord): void {
    for (let index = 0; index < VALUES.length; index++) {
      const value = VALUES[index]?.(record);
      if (typeof value === 'number') this.samples[index]?.add(value);
    }
    const { tally } = this;
    if (record.itl_ms) this.gaps.add(record.itl_ms);
    if (record.itl_ms?.length) tally.withGaps++;
    this.addUntimed(record);
    if (typeof record.cached_tokens === 'number') tally.toldInput += record.input_tokens ?? 0;
    else if (record.token_source === 'server') {
      tally.untold++;
      tally.untoldInput += record.input_tokens ?? 0;
    }
    if (record.planned_cached_tokens === undefined) return;
    tally.plannedFor++;
    tally.plannedInput += record.planned_input_tokens ?? 0;
    tally.plannedCached += record.planned_cached_tokens;
  }

  private weigh(check: Check, worst: RequestRef[], record: RequestRecord, slo: SloOutcome | null): void {
    const { status, trial, session, turn } = record;
    const value = valueAgainst(check, record, slo);
    if (value === undefined) return;
    const last = worst[WORST_KEPT - 1];
    if (last && (highIsBad(check) ? (value ?? 0) <= (last.value ?? 0) : (value ?? 0) >= (last.value ?? 0))) return;
    worst.push({ trial, session, turn, status, value });
    worst.sort(worstFirst(check)).splice(WORST_KEPT);
  }
}
