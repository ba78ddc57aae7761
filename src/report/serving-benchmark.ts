// The arithmetic that vLLM's and SGLang's serving benchmarks share, applied to a point's records.
import { isDeepStrictEqual } from 'node:util';
import type { RunView } from '../core/manifest';
import type { Slo } from '../core/outline';
import { isError, type RequestRecord } from '../core/record';
import type { PointSummary } from '../core/summary';
import { LatencyCounts } from './latency-counts';

/** Where the two tools differ. */
export interface Definitions {
  latencyMs(record: RequestRecord): number;
  gapsMs(record: RequestRecord): number[];
}

export interface Measures {
  /** Null if nothing was sent. */
  seconds: number | null;
  completed: number;
  failed: number;
  /** Null without an `slo`. */
  good: number | null;
  inputTokens: number | null;
  outputTokens: number | null;
  ttft: LatencyCounts;
  tpot: LatencyCounts;
  itl: LatencyCounts;
  latency: LatencyCounts;
  /** The most in any one second. */
  peakTokens: number | null;
  peakRequests: number | null;
}

/** Trials are pooled, and their durations added. */
export function measure(run: RunView, point: PointSummary, definitions: Definitions): Measures {
  const slos = slosOf(run, point);
  const measures: Measures = {
    seconds: null,
    completed: 0,
    failed: 0,
    good: slos.size > 0 ? 0 : null,
    inputTokens: null,
    outputTokens: null,
    ttft: new LatencyCounts(),
    tpot: new LatencyCounts(),
    itl: new LatencyCounts(),
    latency: new LatencyCounts(),
    peakTokens: null,
    peakRequests: null,
  };
  for (const { trial } of point.trials) {
    const span = spanOf(run.records(point, trial));
    if (!span) continue;
    measures.seconds = plus(measures.seconds, span.seconds);
    const timeline = new SecondCounts(span.firstOkMs);
    for (const record of run.records(point, trial)) {
      if (isError(record.status)) measures.failed++;
      if (record.status !== 'ok') continue;
      const [latencyMs, gapsMs] = [definitions.latencyMs(record), definitions.gapsMs(record)];
      addRequest(measures, record, latencyMs, gapsMs, slos.get(record.workload));
      timeline.add(record, latencyMs, gapsMs);
    }
    measures.peakTokens = highest(measures.peakTokens, timeline.tokens);
    measures.peakRequests = highest(measures.peakRequests, timeline.requests);
  }
  return measures;
}

export function perSecond(amount: number | null, { seconds }: Measures): number | null {
  return amount !== null && seconds ? amount / seconds : null;
}

export function plus(total: number | null, amount: number | null | undefined): number | null {
  return amount === null || amount === undefined ? total : (total ?? 0) + amount;
}

/** Keys that neither tool has, which say what the point is and whether to trust it. */
export function pointKeys({ phase, params, trials, simulated, valid, warnings }: PointSummary): object {
  return { phase, params, trials: trials.length, simulated, valid, warnings: warnings.map(({ code }) => code) };
}

function slosOf({ manifest }: RunView, point: PointSummary): Map<string, Slo> {
  const phase = manifest.outline.phases.find(({ name }) => name === point.phase);
  const slos = phase?.points.find(({ params }) => isDeepStrictEqual(params, point.params))?.slo ?? {};
  return new Map(Object.entries(slos).filter(([, slo]) => Object.keys(slo).length > 0));
}

/** From the first send to the last end, whatever `settle` says. */
function spanOf(records: Iterable<RequestRecord>): { seconds: number; firstOkMs: number } | null {
  let firstMs = Number.POSITIVE_INFINITY;
  let firstOkMs = Number.POSITIVE_INFINITY;
  let lastMs = 0;
  for (const { sent_ms, e2e_ms = 0, status } of records) {
    if (typeof sent_ms !== 'number') continue;
    firstMs = Math.min(firstMs, sent_ms);
    if (status === 'ok') firstOkMs = Math.min(firstOkMs, sent_ms);
    lastMs = Math.max(lastMs, sent_ms + e2e_ms);
  }
  return lastMs >= firstMs ? { seconds: (lastMs - firstMs) / 1000, firstOkMs } : null;
}

/** Their formula is for one choice, streamed token by token from the first. Where that is untrue, we give ours. */
function tpotOf(record: RequestRecord, latencyMs: number): number | null {
  const { ttft_ms, output_tokens, frame_tokens, caveats, choices } = record;
  if (caveats || choices || (frame_tokens?.[0] ?? 1) > 1) return record.tpot_ms ?? null;
  const laterTokens = (output_tokens ?? 0) - 1;
  return typeof ttft_ms === 'number' && laterTokens > 0 ? (latencyMs - ttft_ms) / laterTokens : null;
}

function addRequest(measures: Measures, record: RequestRecord, latencyMs: number, gapsMs: number[], slo?: Slo): void {
  const ttftMs = record.ttft_ms ?? null;
  const tpotMs = tpotOf(record, latencyMs);
  measures.completed++;
  measures.inputTokens = plus(measures.inputTokens, record.input_tokens);
  measures.outputTokens = plus(measures.outputTokens, record.output_tokens);
  measures.latency.add(latencyMs);
  if (ttftMs !== null) measures.ttft.add(ttftMs);
  if (tpotMs !== null) measures.tpot.add(tpotMs);
  for (const gapMs of gapsMs) measures.itl.add(gapMs);
  const within = (ms: number, limit = Number.POSITIVE_INFINITY): boolean => ms <= limit;
  const firstMs = record.caveats?.includes('no_output') ? Infinity : (ttftMs ?? latencyMs);
  if (
    slo &&
    within(firstMs, slo.ttft) &&
    within(tpotMs ?? record.tpot_at_most_ms ?? 0, slo.tpot) &&
    within(latencyMs, slo.e2e)
  ) {
    measures.good = plus(measures.good, 1);
  }
}

/** For each whole second from the first good request's send: the outputs that arrived and the requests that were open. */
class SecondCounts {
  readonly tokens: number[] = [];
  readonly requests: number[] = [];

  constructor(private readonly originMs: number) {}

  add({ sent_ms = 0, ttft_ms }: RequestRecord, latencyMs: number, gapsMs: number[]): void {
    const startMs = sent_ms - this.originMs;
    for (let second = Math.floor(startMs / 1000); second * 1000 <= startMs + latencyMs; second++) {
      this.requests[second] = (this.requests[second] ?? 0) + 1;
    }
    if (typeof ttft_ms !== 'number') return;
    let atMs = startMs;
    for (const gapMs of [ttft_ms, ...gapsMs]) {
      atMs += gapMs;
      const second = Math.floor(atMs / 1000);
      this.tokens[second] = (this.tokens[second] ?? 0) + 1;
    }
  }
}

function highest(soFar: number | null, counts: number[]): number | null {
  return counts.reduce<number | null>((most, count) => Math.max(most ?? 0, count), soFar);
}
