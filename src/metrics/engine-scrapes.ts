import type { Profile } from '../core/profile';
import { HIGHEST } from '../core/series';
import type { EngineSeries, EngineTotals, Quotient } from '../engines/engine';
import { SERIES_RULES } from '../engines/series';
import { ratio, sum, sumOf } from '../util/arithmetic';
import type { Scraped, Span } from './scrapes';

// Reads one span of a trial's scrapes by the rules of whichever engines they came from.

export type Gauge = keyof NonNullable<EngineSeries['gauges']>;
export type QuotientName = Exclude<keyof EngineTotals, 'preemptions'>;

export const WHOLE_TRIAL: Span = { fromMs: -Infinity, untilMs: Infinity };
/** A scrape can fall between one request's end and the next one's start, so this share of the most counts as full. */
export const NEARLY_ALL = 0.85;

/** Undefined unless every one is known, since a part would pass for the whole. */
export function addQuotients(parts: readonly (Quotient | undefined)[]): Quotient | undefined {
  if (parts.length === 0 || parts.includes(undefined)) return undefined;
  const known = parts as Quotient[];
  return { amount: sumOf(known, ({ amount }) => amount), per: sumOf(known, ({ per }) => per) };
}

export function sumIfKnown(parts: readonly (number | undefined)[]): number | undefined {
  return parts.length === 0 || parts.includes(undefined) ? undefined : sum(parts as number[]);
}

interface ScrapedEngine {
  rules: EngineSeries;
  totals: EngineTotals;
  /** The series that the totals came from. */
  read: string[];
}

export class EngineScrapes {
  private readonly engines: ScrapedEngine[];

  constructor(
    private readonly scraped: Scraped,
    private readonly span: Span,
  ) {
    const found = SERIES_RULES.map((rules) => this.read(rules)).filter(
      ({ rules, read }) => read.length > 0 || Object.values(rules.gauges ?? {}).some((names) => this.firstOf(names)),
    );
    const behind = found.filter(({ rules }) => !rules.frontEnd);
    this.engines = behind.length > 0 ? behind : found;
  }

  get found(): boolean {
    return this.engines.length > 0;
  }

  quotient(name: QuotientName): Quotient | undefined {
    return addQuotients(this.engines.map(({ totals }) => totals[name]));
  }

  preemptions(): number | undefined {
    return sumIfKnown(this.engines.map(({ totals }) => totals.preemptions));
  }

  /** How many requests the engines say that they served. */
  requests(): number | undefined {
    const counts = this.engines.map(({ totals: { ttft, prefill, queue } }) => {
      const told = [ttft, prefill, queue].flatMap((each) => each?.per ?? []);
      return told.length > 0 ? Math.max(...told) : undefined;
    });
    return sumIfKnown(counts);
  }

  peak(gauge: Gauge): number | undefined {
    // One full rank or replica must not hide in a mean.
    const values =
      gauge === 'kvUsage'
        ? this.namesOf(gauge).flatMap((name) =>
            [name, name + HIGHEST].flatMap((each) => this.scraped.highestOfAny(each, this.span) ?? []),
          )
        : [...this.rounds(gauge).values()];
    return values.length > 0 ? values.reduce((most, value) => Math.max(most, value)) : undefined;
  }

  /** Failed scrapes that could hide something of a gauge, or without one of the totals. */
  missed(gauge?: Gauge): number {
    const names = gauge ? this.namesOf(gauge) : this.engines.flatMap(({ read }) => read);
    // A trial in which every scrape failed has no series to ask about, and any name finds those failures.
    return Math.max(...['', ...names].map((name) => this.scraped.missed(name, this.span, !gauge)));
  }

  /** The three gauges side by side, for each round that has those for running and waiting requests. */
  states(): { running: number; waiting: number; kvUsage?: number }[] {
    const [waiting, kvUsage] = [this.rounds('waiting'), this.rounds('kvUsage')];
    return [...this.rounds('running')]
      .filter(([ms]) => waiting.has(ms))
      .map(([ms, running]) => ({ running, waiting: waiting.get(ms) as number, kvUsage: kvUsage.get(ms) }));
  }

  private rounds(gauge: Gauge): Map<number, number> {
    const all = this.namesOf(gauge).map((name) => this.scraped.underLoad(name, this.span));
    const times = [...(all[0]?.keys() ?? [])].filter((ms) => all.every((rounds) => rounds.has(ms)));
    const parts = gauge === 'kvUsage' ? all.length : 1;
    return new Map(times.map((ms) => [ms, sumOf(all, (rounds) => rounds.get(ms) as number) / parts]));
  }

  /** One for each engine, or none if any engine lacks that gauge. */
  private namesOf(gauge: Gauge): string[] {
    const names = this.engines.map(({ rules }) => this.firstOf(rules.gauges?.[gauge]));
    return names.includes(undefined) ? [] : (names as string[]);
  }

  private firstOf(names: readonly string[] = []): string | undefined {
    return names.find((name) => this.scraped.has(name));
  }

  private read(rules: EngineSeries): ScrapedEngine {
    const read: string[] = [];
    const reader = (stat: 'increase' | 'mean') => (name: string) => {
      if (!this.scraped.has(name)) return undefined;
      read.push(name);
      return this.scraped.over(name, this.span)?.[stat] ?? undefined;
    };
    return { rules, totals: rules.totals?.({ rise: reader('increase'), mean: reader('mean') }) ?? {}, read };
  }
}

/** How running and waiting requests went together, over some trials. */
export function scrapedQueue(trials: readonly EngineScrapes[]): Profile['scrapes'] {
  const states = trials.flatMap((trial) => trial.states());
  if (states.length === 0) return undefined;
  const most = states.reduce((high, { running }) => Math.max(high, running), 0);
  const waiting = states.filter((state) => state.waiting > 0);
  const withUsage = states.filter(({ kvUsage }) => kvUsage !== undefined);
  return {
    waiting: waiting.length,
    at_most_running: waiting.filter(({ running }) => running >= NEARLY_ALL * most).length,
    kv_usage_per_request: ratio(
      sumOf(withUsage, ({ kvUsage = 0 }) => kvUsage),
      sumOf(withUsage, ({ running }) => running),
    ),
  };
}
