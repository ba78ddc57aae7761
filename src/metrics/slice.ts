import { DISTRIBUTIONS, type DistributionName, type Selection, SINGLES, type SingleName } from '../core/check';
import type { Counts, Figures, Metrics, SeriesSummary } from '../core/summary';
import { type Cell, noCounts, PER_REQUEST } from './cell';
import { Gaps } from './gaps';
import type { Samples, Sorter } from './samples';
import { GPU_ENERGY, poolSeries, type Span } from './scrapes';
import type { Segment } from './segments';
import { describe, type Ranked, rankedOf, tidy } from './statistics';
import type { TrialFold } from './trial-fold';

const total = <Item>(items: readonly Item[], of: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + of(item), 0);
const ratio = (part: number, whole: number): number | null => (whole > 0 ? part / whole : null);

function inTime(segment: Segment, { stage, window }: Selection): boolean {
  return (
    segment.measured && (stage ?? segment.stage) === segment.stage && (window ?? segment.window) === segment.window
  );
}

function inLane({ keys }: Cell, { turn, workload, url }: Selection): boolean {
  return (
    (turn ?? keys.turn) === keys.turn && (workload ?? keys.workload) === keys.workload && (url ?? keys.url) === keys.url
  );
}

interface TrialPart {
  fold: TrialFold;
  cells: Cell[];
  segments: Segment[];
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
      const segments = fold.segments.list.filter((segment) => inTime(segment, selection));
      const cells = fold.cells.filter((cell) => inTime(cell.segment, selection) && inLane(cell, selection));
      const whole = segments.some((segment) => !segment.sending);
      const span = { fromMs: whole ? -Infinity : (segments[0]?.fromMs ?? 0), untilMs: segments.at(-1)?.untilMs ?? 0 };
      return { fold, cells, segments, whole, span };
    });
    this.cells = this.parts.flatMap((part) => part.cells);
  }

  tally(name: keyof Cell['tally']): number {
    return total(this.cells, (cell) => cell.tally[name]);
  }

  counts(): Counts {
    const counts = noCounts();
    for (const name of Object.keys(counts) as (keyof Counts)[])
      counts[name] = total(this.cells, (cell) => cell.counts[name]);
    return counts;
  }

  /** Valid until the next call. */
  ranked(name: DistributionName, extra: readonly number[] = []): Ranked {
    if (name === 'itl') {
      const more = new Gaps();
      more.add(extra);
      return Gaps.ranked([more, ...this.cells.map((cell) => cell.gaps)]);
    }
    const parts = this.cells.map((cell) => cell.samples[PER_REQUEST.indexOf(name)] as Samples);
    // Servers leave the count out when it is 0. It is unknown only if none is ever seen or promised.
    const zeros =
      name === 'cached_tokens' && this.reportsCache() ? this.counts().ok - total(parts, (part) => part.length) : 0;
    return rankedOf(this.sorter.sort(parts, zeros > 0 ? new Array(zeros).fill(0) : extra));
  }

  series(name: string): SeriesSummary | undefined {
    return poolSeries(this.parts.map(({ fold, span }) => fold.scraped.over(name, span)));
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

  private reportsCache(): boolean {
    const column = PER_REQUEST.indexOf('cached_tokens');
    const workloads = new Set(this.cells.map((cell) => cell.keys.workload));
    return this.parts.some(
      ({ fold }) =>
        fold.data.start.reports_cache ||
        fold.cells.some((cell) => workloads.has(cell.keys.workload) && cell.samples[column]?.length),
    );
  }

  private singles(
    { ok }: Counts,
    { input_tokens, output_tokens, cached_tokens }: Metrics,
  ): Record<SingleName, number | null> {
    // A turn, workload or URL is set against the whole trial's time, so that the parts add up to the whole.
    const elapsedMs = total(this.parts, ({ fold, whole, span }) =>
      whole ? fold.elapsedMs() : span.untilMs - span.fromMs,
    );
    const flow = (name: keyof Cell['flow']): number => total(this.cells, (cell) => cell.flow[name]);
    const perSecond = (amount: number): number | null => ratio(1000 * amount, elapsedMs);
    const generates = output_tokens.n > 0 || ok === 0 || flow('output') > 0;
    const decided = this.tally('decided');
    const hasSlo = this.tally('sloJudged') > 0;
    const inputTokens = input_tokens.sum ?? 0;
    const { turn, workload, url } = this.selection;
    const joules = (turn ?? workload ?? url) === undefined ? this.joules(elapsedMs) : null;
    const utilization = this.series('DCGM_FI_DEV_GPU_UTIL');
    return {
      elapsed: elapsedMs > 0 ? elapsedMs : null,
      request_throughput: perSecond(flow('requests')),
      input_throughput: perSecond(flow('input')),
      output_throughput: generates ? perSecond(flow('output')) : null,
      total_throughput: perSecond(flow('input') + flow('output')),
      error_rate: ratio(this.tally('failed'), decided),
      success_rate: ratio(ok, decided),
      retry_rate: ratio(this.tally('retried'), decided),
      slo_rate: ratio(this.tally('sloMet'), this.tally('sloJudged')),
      goodput: hasSlo ? perSecond(flow('good')) : null,
      cache_hit_rate: cached_tokens.sum === null ? null : ratio(cached_tokens.sum, inputTokens),
      planned_cache_hit_rate:
        this.tally('plannedFor') === ok ? ratio(this.tally('plannedCached'), this.tally('plannedInput')) : null,
      send_rate: this.sendRate(),
      peak_concurrency: this.peakConcurrency(),
      gpu_utilization: utilization ? utilization.mean / 100 : null,
      gpu_memory: this.series('DCGM_FI_DEV_FB_USED')?.max ?? null,
      joules_per_token: joules === null ? null : ratio(joules, flow('output')),
    };
  }

  /** An exporter may refresh too seldom for its energy counter to move: then the energy is unknown. */
  private joules(elapsedMs: number): number | null {
    const millijoules = this.series(GPU_ENERGY)?.increase;
    if (millijoules !== undefined) return millijoules ? millijoules / 1000 : null;
    const watts = this.series('DCGM_FI_DEV_POWER_USAGE')?.mean;
    return watts ? (watts * elapsedMs) / 1000 : null;
  }

  private sendRate(): number | null {
    let [sends, ms] = [0, 0];
    for (const { cells, whole, span } of this.parts) {
      const sent = total(cells, (cell) => cell.flow.sent);
      if (whole && sent === 0) continue;
      const lastMs = cells.reduce((last, cell) => Math.max(last, cell.lastSentMs), 0);
      const firstMs = cells.reduce((first, cell) => Math.min(first, cell.firstSentMs), Infinity);
      sends += whole ? sent - 1 : sent;
      ms += whole ? lastMs - firstMs : span.untilMs - span.fromMs;
    }
    return ratio(1000 * sends, ms);
  }

  private peakConcurrency(): number {
    const { turn, workload, url } = this.selection;
    let peak = 0;
    for (const { fold, segments } of this.parts) {
      const peaks = fold.peaks(JSON.stringify([turn, workload, url]), (cell) => inLane(cell, this.selection));
      for (const segment of segments) peak = Math.max(peak, peaks.get(segment) ?? 0);
    }
    return peak;
  }
}
