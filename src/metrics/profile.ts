import { median } from 'simple-statistics';
import type { LonePrompts, Profile } from '../core/profile';
import { ratio, sum, sumOf } from '../util/arithmetic';
import { roundMs } from '../util/units';
import { scrapedQueue } from './engine-scrapes';
import { StepTimes } from './step-times';
import type { Glimpse } from './timeline';
import { Traffic } from './traffic';
import type { TrialFold } from './trial-fold';

const FEWEST_IN_A_THIRD = 4;
/** The longest third must be this many times the shortest for a slope to be drawn through them. */
const WIDE_ENOUGH = 1.5;
/** First tokens that come within this time are of one step, where the reply itself shows no step. */
const SAME_STEP_MS = 2;

interface Prompt {
  tokens: number;
  ttftMs: number;
}

function lonePromptsOf(prompts: Prompt[]): LonePrompts[] {
  const describe = (some: Prompt[]): LonePrompts => ({
    n: some.length,
    tokens: median(some.map(({ tokens }) => tokens)),
    ttft_ms: roundMs(median(some.map(({ ttftMs }) => ttftMs))),
  });
  if (prompts.length === 0) return [];
  const third = Math.floor(prompts.length / 3);
  if (third < FEWEST_IN_A_THIRD) return [describe(prompts)];
  prompts.sort((a, b) => a.tokens - b.tokens);
  const parts = [prompts.slice(0, third), prompts.slice(third, -third), prompts.slice(-third)];
  const [short, middle, long] = parts.map(describe) as [LonePrompts, LonePrompts, LonePrompts];
  return long.tokens >= WIDE_ENOUGH * short.tokens ? [short, middle, long] : [describe(prompts)];
}

function prefilledWith({ firstMs, frameMs }: Glimpse, traffic: Traffic): number {
  const gaps = Array.from(frameMs.subarray(1, 10), (ms, before) => ms - (frameMs[before] as number));
  const withinMs = gaps.length > 0 ? median(gaps) / 2 : SAME_STEP_MS;
  return Math.max(1, traffic.firstTokensIn(firstMs - withinMs, firstMs + withinMs));
}

/** Over the whole of a point's trials: their start, settling and drain show the server at lighter loads. */
export function profileOf(folds: readonly TrialFold[]): Profile {
  const labels = [...new Set(folds.flatMap(({ timeline }) => [...timeline.urls.keys()]))];
  const lone: Prompt[] = [];
  const seen = { requests: 0, together: 0, aboveMs: 0, fullMs: 0, beyondMs: 0 };
  const urls = labels.map((label) => {
    const trials = folds
      .flatMap(({ timeline }) => timeline.urls.get(label) ?? [])
      .map((own) => ({ glimpses: own.glimpses, traffic: new Traffic(own) }));
    const most = Math.max(...trials.map(({ traffic }) => traffic.mostStreaming()));
    const steps = new StepTimes();
    for (const { glimpses, traffic } of trials) {
      const { ms, fullMs, requestMs } = traffic.timeAbove(most);
      seen.aboveMs += ms;
      seen.fullMs += fullMs;
      seen.beyondMs += requestMs;
      for (const glimpse of glimpses) {
        const { sentMs, firstMs, uncachedTokens: tokens } = glimpse;
        steps.add(glimpse, traffic);
        const hadRoom = traffic.inFlightAt(sentMs) <= Math.max(1, most);
        const together = prefilledWith(glimpse, traffic);
        seen.requests++;
        seen.together += together;
        if (hadRoom && tokens !== null && together === 1 && traffic.awaitingIn(sentMs, sentMs) === 1)
          lone.push({ tokens, ttftMs: firstMs - sentMs });
      }
    }
    return { most, steps };
  });
  const rounded = (value: number | null): number | null => value && Number(value.toPrecision(4));
  const sent = sumOf(folds, ({ timeline }) => sumOf([...timeline.urls.values()], ({ sentMs }) => sentMs.length));
  const misses = folds.flatMap(({ timeline }) => timeline.sloMisses ?? []);
  const missed = (limit: keyof (typeof misses)[number]): number => sumOf(misses, (each) => each[limit]);
  return {
    steps: StepTimes.pool(urls.map(({ steps }) => steps)),
    lone_prompts: lonePromptsOf(lone),
    prefilled_together: rounded(ratio(seen.together, seen.requests)) ?? 1,
    most_streaming: sum(urls.map(({ most }) => most)),
    beyond_most_ms: roundMs(ratio(seen.beyondMs, sent) ?? 0),
    streaming_at_most: rounded(ratio(seen.fullMs, seen.aboveMs)),
    scrapes: scrapedQueue(folds.map(({ served }) => served.whole())),
    slo_misses:
      misses.length > 0
        ? { failed: missed('failed'), ttft: missed('ttft'), tpot: missed('tpot'), e2e: missed('e2e') }
        : undefined,
  };
}
