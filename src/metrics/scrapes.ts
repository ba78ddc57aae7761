import type { ScrapeRecord } from '../core/record';
import { foldSeries } from '../core/series';
import type { SeriesSummary, Warning } from '../core/summary';
import { tidy } from './statistics';

export const GPU_ENERGY = 'DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION';

const isCounter = (name: string): boolean => /_(total|sum|count)$/.test(name) || name === GPU_ENERGY;

export interface Span {
  fromMs: number;
  untilMs: number;
}

interface Point {
  atMs: number;
  value: number;
}

/** One URL's scrapes, by series. A counter that appears late was 0 before. */
function seriesOf(scrapes: readonly ScrapeRecord[]): Map<string, Point[]> {
  const series = new Map<string, Point[]>();
  const earlier: Point[] = [];
  for (const { at_ms: atMs, values } of scrapes) {
    if (!values) continue;
    for (const [name, value] of Object.entries(values)) {
      const points = series.get(name) ?? (isCounter(name) ? [...earlier] : []);
      points.push({ atMs, value });
      series.set(name, points);
    }
    earlier.push({ atMs, value: 0 });
  }
  return series;
}

/** Each step between scrapes counts as far as it lies in the span. A counter that falls has started again from 0. */
function increaseOf(name: string, points: readonly Point[], { fromMs, untilMs }: Span): number | null {
  if (points.length < 2) return null;
  let increase = 0;
  for (const [index, after] of points.slice(1).entries()) {
    const before = points[index] as Point;
    const inside = (Math.min(untilMs, after.atMs) - Math.max(fromMs, before.atMs)) / (after.atMs - before.atMs);
    if (inside > 0)
      increase += inside * (isCounter(name) && after.value < before.value ? after.value : after.value - before.value);
  }
  return increase;
}

const mean = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** A trial's scrapes, ready to be summed up over any span of it. */
export class Scraped {
  private readonly byName = new Map<string, Point[][]>();

  constructor(private readonly scrapes: readonly ScrapeRecord[]) {
    for (const url of new Set(scrapes.map((scrape) => scrape.url))) {
      for (const [name, points] of seriesOf(scrapes.filter((scrape) => scrape.url === url))) {
        this.byName.set(name, [...(this.byName.get(name) ?? []), points]);
      }
    }
  }

  names(): Iterable<string> {
    return this.byName.keys();
  }

  over(name: string, span: Span): SeriesSummary | undefined {
    const urls = this.byName.get(name) ?? [];
    // The scrapes of one round share a time. The first and last are of an idle server, and would dilute a mean.
    const rounds = new Map<number, number[]>();
    for (const { atMs, value } of urls.flat()) rounds.set(atMs, [...(rounds.get(atMs) ?? []), value]);
    const whole = [...rounds].filter(([, values]) => values.length === urls.length).sort(([a], [b]) => a - b);
    const during = whole.length > 2 ? whole.slice(1, -1) : whole;
    const inSpan = (list: typeof whole): number[] =>
      list
        .filter(([atMs]) => atMs >= span.fromMs && atMs <= span.untilMs)
        .map(([, values]) => foldSeries(name, values));
    const values = inSpan(during);
    if (values.length === 0) return undefined;
    const increases = urls.map((points) => increaseOf(name, points, span));
    return {
      max: tidy(inSpan(whole).reduce((most, value) => Math.max(most, value))),
      mean: tidy(mean(values)),
      increase: increases.includes(null) ? null : tidy(foldSeries(name, increases as number[])),
    };
  }

  warnings(): Warning[] {
    const warnings: Warning[] = [];
    const failed = this.scrapes.filter((scrape) => scrape.error);
    if (failed[0]) {
      warnings.push({
        code: 'scrape_failed',
        message: `${failed.length} of ${this.scrapes.length} scrapes failed. The first, of ${failed[0].url}: ${failed[0].error}`,
      });
    }
    const fell = [...this.byName].find(
      ([name, urls]) =>
        name.endsWith('tokens_total') &&
        urls.some((points) => points.some((point, index) => point.value < (points[index - 1]?.value ?? 0))),
    );
    if (fell)
      warnings.push({
        code: 'server_restarted',
        message: `The counter ${fell[0]} fell during the trial, so the server restarted.`,
      });
    return warnings;
  }
}

/** Over several trials. */
export function poolSeries(trials: readonly (SeriesSummary | undefined)[]): SeriesSummary | undefined {
  const found = trials.filter((trial) => trial !== undefined);
  if (found.length === 0) return undefined;
  const increases = trials.map((trial) => trial?.increase ?? null);
  return {
    max: Math.max(...found.map((trial) => trial.max)),
    mean: tidy(mean(found.map((trial) => trial.mean))),
    increase: increases.includes(null) ? null : tidy(mean(increases as number[]) * increases.length),
  };
}
