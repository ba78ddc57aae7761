import { DISTRIBUTIONS, type DistributionName, type Selection, SINGLES, type SingleName } from '../core/check';
import type { Counts, Figures, Metrics, SeriesSummary } from '../core/summary';
import { sumOf } from '../util/arithmetic';
import { type Cell, noCounts } from './cell';
import type { CutOff } from './cut-off';
import { Gaps } from './gaps';
import type { Sorter } from './samples';
import { GPU_SERIES, poolSeries, type Span } from './scrapes';
import type { Segment } from './segments';
import { describe, type Ranked, rankedOf, ratio, tidy } from './statistics';
import type { Lane, TrialFold } from './trial-fold';

interface TrialPart {
  fold: TrialFold;
  cells: readonly Cell[];
  segments: readonly Segment[];
  /** Up to the end of the drain, and so with no span of its own. */
  whole: boolean;
  span: Span;
}

/** The requests that a selection picks from some trials, and their figures. */
export class Slice {
  readonly cells: Cell[];
  private readonly parts: TrialPart[];

  constructor(
    folds: readonly TrialFold[],
    private readonly selection: Selection,
    private readonly sorter: Sorter,
  ) {
    this.parts = folds.map((fold) => {
      const segments = fold.measured.segments.pick({ stage: selection.stage, window: selection.window });
      const whole = segments.at(-1)?.sending === false;
      const span = { fromMs: whole ? -Infinity : (segments[0]?.fromMs ?? 0), untilMs: segments.at(-1)?.untilMs ?? 0 };
      return { fold, cells: fold.measured.cells.pick(selection), segments, whole, span };
    });
    this.cells = this.parts.flatMap((part) => part.cells);
  }

  tally(name: keyof Cell['tally']): number {
    return sumOf(this.cells, (cell) => cell.tally[name]);
  }

  flow(name: keyof Cell['flow']): number {
    return sumOf(this.cells, (cell) => cell.flow[name]);
  }

  /** A turn, workload or URL is set against the whole trial's time, so that the parts add up to the whole. */
  elapsedMs(): number {
    return sumOf(this.parts, ({ fold, whole, span }) => (whole ? fold.elapsedMs() : span.untilMs - span.fromMs));
  }

  cutOffs(): CutOff[] {
    return this.cells.flatMap((cell) => cell.cutOffs);
  }

  /** They have no records, so each part of a trial is given its share of them. */
  skippedAtCap(): number {
    const due = (cells: readonly Cell[]): number => sumOf(cells, (cell) => cell.tally.due);
    return Math.round(sumOf(this.parts, ({ fold, cells }) => fold.skippedPerRequest * due(cells)));
  }

  unanswered(among: (cutOff: CutOff) => boolean = () => true): number {
    return this.cutOffs().filter((cutOff) => cutOff.unanswered && among(cutOff)).length + this.skippedAtCap();
  }

  /** Whether any request is missing from a distribution for a reason other than its failure. */
  hasLeftOut(): boolean {
    const untimed = this.tally('noOutput') + this.tally('noAnswer') + this.tally('withoutGaps');
    return untimed + this.skippedAtCap() > 0 || this.cells.some((cell) => cell.cutOffs.length > 0);
  }

  tpotBounds(): number[] {
    return [...this.sorter.sort(this.cells.map((cell) => cell.tpotBounds))];
  }

  longestUntimedMs(): number {
    return this.cells.reduce((most, cell) => Math.max(most, cell.longestUntimedMs), 0);
  }

  /** To count only the cancelled requests that missed would be unfair, so those that had met every limit join them. */
  sloCounts(): { n: number; met: number } {
    const kept = this.tally('sloCancelledMissed') > 0 ? this.tally('sloCancelledKept') : 0;
    return { n: this.tally('sloJudged') + kept, met: this.tally('sloMet') + kept };
  }

  /** The failed scrapes that could hide something of a series. */
  missedScrapes(name: string, endsOnly: boolean): number {
    return sumOf(this.parts, ({ fold, span }) => fold.scraped.missed(name, span, endsOnly));
  }

  counts(): Counts {
    const counts = noCounts();
    for (const name of Object.keys(counts) as (keyof Counts)[])
      counts[name] = sumOf(this.cells, (cell) => cell.counts[name]);
    return counts;
  }

  /** Valid until the next call. `cutOffGaps` adds the gaps of streams that were cut off to `itl`. */
  ranked(name: DistributionName, extra: readonly number[] = [], cutOffGaps = false): Ranked {
    if (name === 'itl') {
      const more = new Gaps();
      more.add(extra);
      return Gaps.ranked([
        more,
        ...this.cells.flatMap((cell) => (cutOffGaps ? [cell.gaps, cell.cutOffGaps] : cell.gaps)),
      ]);
    }
    const parts = this.cells.map((cell) => cell.samplesOf(name));
    const zeros = name === 'cached_tokens' ? this.uncached('untold') : 0;
    return rankedOf(this.sorter.sort(parts, zeros > 0 ? extra.concat(new Array(zeros).fill(0)) : extra));
  }

  series(name: string): SeriesSummary | undefined {
    const reached = this.parts.filter(({ segments }) => segments.length > 0);
    return poolSeries(reached.map(({ fold, span }) => fold.scraped.over(name, span)));
  }

  figures(extraStats: (name: DistributionName) => string[]): Figures {
    const counts = this.counts();
    const metrics = {} as Metrics;
    for (const name of Object.keys(DISTRIBUTIONS) as DistributionName[]) {
      metrics[name] = describe(this.ranked(name), DISTRIBUTIONS[name], extraStats(name));
    }
    for (const [name, value] of Object.entries(this.singles(counts, metrics)) as [SingleName, number | null][]) {
      metrics[name] = { unit: SINGLES[name], value: value === null ? null : tidy(value) };
    }
    return { counts, metrics };
  }

  /**
   * Servers leave the cached count out when it is 0. So a missing one is 0 where the workload had others, or where
   * a server that generates is known to give them. Elsewhere it is unknown.
   */
  private uncached(name: 'untold' | 'untoldInput'): number {
    const tells = (cell: Cell): boolean =>
      this.parts.some(
        ({ fold: { toldCached, data } }) =>
          toldCached.workloads.has(cell.keys.workload) ||
          (cell.samplesOf('output_tokens').length > 0 &&
            (data.start.reports_cache || toldCached.urls.has(cell.keys.url))),
      );
    return sumOf(this.cells, (cell) => (tells(cell) ? cell.tally[name] : 0));
  }

  private singles({ ok }: Counts, { cached_tokens }: Metrics): Record<SingleName, number | null> {
    const elapsedMs = this.elapsedMs();
    const flow = (name: keyof Cell['flow']): number => this.flow(name);
    const slo = this.sloCounts();
    const perSecond = (...names: (keyof Lane['gave'])[]): number | null => {
      const given = this.parts.some(({ fold }) => names.some((name) => fold.lane(this.selection).gave[name]));
      return given ? ratio(1000 * sumOf(names, flow), elapsedMs) : null;
    };
    const decided = this.tally('decided');
    const { turn, workload, url } = this.selection;
    const joules = (turn ?? workload ?? url) === undefined ? this.joules(elapsedMs) : null;
    const utilization = this.series(GPU_SERIES.utilization)?.mean ?? null;
    return {
      elapsed: elapsedMs > 0 ? elapsedMs : null,
      request_throughput: perSecond('requests'),
      input_throughput: perSecond('input'),
      output_throughput: perSecond('output'),
      total_throughput: perSecond('input', 'output'),
      error_rate: ratio(this.tally('failed'), decided),
      success_rate: ratio(ok, decided),
      retry_rate: ratio(this.tally('retried'), decided),
      slo_rate: ratio(slo.met, slo.n),
      goodput: perSecond('good'),
      cache_hit_rate:
        cached_tokens.sum === null
          ? null
          : ratio(cached_tokens.sum, this.tally('toldInput') + this.uncached('untoldInput')),
      planned_cache_hit_rate:
        this.tally('plannedFor') === ok ? ratio(this.tally('plannedCached'), this.tally('plannedInput')) : null,
      send_rate: this.sendRate(),
      peak_concurrency: this.peakConcurrency(),
      gpu_utilization: utilization === null ? null : utilization / 100,
      gpu_memory: this.series(GPU_SERIES.memory)?.max ?? null,
      joules_per_token: joules === null ? null : ratio(joules, flow('output')),
      unanswered_rate: ratio(this.unanswered(), this.tally('due') + this.skippedAtCap()),
    };
  }

  /** DCGM's exporter refreshes every 30 s by default, too seldom for a short span: then the energy is unknown. */
  private joules(elapsedMs: number): number | null {
    const millijoules = this.series(GPU_SERIES.energy)?.increase;
    if (millijoules !== undefined) {
      const fresh = this.parts.every(({ fold, span }) => fold.scraped.keepsUp(GPU_SERIES.energy, span));
      return millijoules && fresh ? millijoules / 1000 : null;
    }
    const watts = this.series(GPU_SERIES.power)?.mean;
    return watts ? (watts * elapsedMs) / 1000 : null;
  }

  private sendRate(): number | null {
    let [sends, ms] = [0, 0];
    for (const { fold, cells, whole, span } of this.parts) {
      const spanMs = whole ? fold.sendSpanMs() : span.untilMs - span.fromMs;
      if (spanMs === null) continue;
      sends += sumOf(cells, (cell) => cell.flow.sent);
      ms += spanMs;
    }
    return ratio(1000 * sends, ms);
  }

  private peakConcurrency(): number | null {
    let peak: number | null = null;
    for (const { fold, segments } of this.parts) {
      const { peaks } = fold.lane(this.selection);
      for (const { index } of segments) peak = Math.max(peak ?? 0, peaks[index] as number);
    }
    return peak;
  }
}
