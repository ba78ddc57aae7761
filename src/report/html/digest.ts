// One pass over a point's records, keeping only what its charts draw.
import type { RunView } from '../../core/manifest';
import type { PointOutline } from '../../core/outline';
import { isError, type RequestRecord } from '../../core/record';
import type { Distribution, PointSummary, TrialSummary } from '../../core/summary';
import { needsLog } from './figure';
import { Highest, Histogram, Reservoir } from './samples';
import { Timeline } from './timeline';

export const HISTOGRAMS = ['ttft', 'tpot', 'itl', 'e2e'] as const;

const SLOWEST = 10;
const WATERFALL_ROWS = 50;
const PROMPT_SAMPLE = 300;

export type SentRecord = RequestRecord & { sent_ms: number; e2e_ms: number };

export interface Digest {
  histograms: Partial<Record<(typeof HISTOGRAMS)[number], Histogram>>;
  slowest: Highest<SentRecord>;
  prompts: Reservoir<{ tokens: number; ttft_ms: number; cached: boolean }>;
  /** The trial that the timeline and the waterfall show. */
  trial: TrialSummary | undefined;
  timeline: Timeline;
  /** Consecutive requests from the middle of that trial. */
  waterfall: Highest<SentRecord>;
}

function histogramFor({ n, min, max }: Distribution): Histogram | undefined {
  if (min === null || max === null) return undefined;
  const bins = Math.min(48, Math.max(12, Math.round(2 * Math.sqrt(n))));
  if (max === min) return new Histogram(min * 0.9, max * 1.1 || 1, false, bins);
  // Frames that arrive together have gaps of next to nothing, which would take up most of a log axis.
  const floor = Math.max(min, Math.min(0.1, max / 100));
  return needsLog([floor, max], 20) ? new Histogram(floor, max, true, bins) : new Histogram(min, max, false, bins);
}

function wasSent(record: RequestRecord): record is SentRecord {
  return record.sent_ms !== undefined && record.e2e_ms !== undefined;
}

function addToTimeline(timeline: Timeline, record: SentRecord): void {
  const { sent_ms, e2e_ms, ttft_ms, wait_ms, status, output_tokens, input_tokens, cached_tokens } = record;
  const end_ms = sent_ms + e2e_ms;
  timeline.add('sent', sent_ms, 1);
  timeline.spread('open', sent_ms, end_ms, e2e_ms);
  if (wait_ms) timeline.spread('waiting', Math.max(0, sent_ms - wait_ms), sent_ms, wait_ms);
  if (isError(status)) timeline.add('failed', end_ms, 1);
  else if (output_tokens)
    timeline.spread('tokens', sent_ms + Math.min(ttft_ms ?? e2e_ms, e2e_ms), end_ms, output_tokens);
  if (status !== 'ok') return;
  timeline.add('ok', end_ms, 1);
  timeline.add('e2e', sent_ms, e2e_ms);
  if (typeof ttft_ms === 'number') timeline.add('ttft', sent_ms, ttft_ms);
  if (typeof record.tpot_ms === 'number') timeline.add('tpot', sent_ms, record.tpot_ms);
  if (input_tokens) timeline.add('input', sent_ms, input_tokens);
  if (cached_tokens) timeline.add('cached', sent_ms, cached_tokens);
}

function addLatencies({ histograms, prompts }: Digest, record: SentRecord): void {
  const { ttft_ms, tpot_ms, input_tokens } = record;
  histograms.e2e?.add(record.e2e_ms);
  for (const gap of record.itl_ms ?? []) histograms.itl?.add(gap);
  if (typeof tpot_ms === 'number') histograms.tpot?.add(tpot_ms);
  if (typeof ttft_ms !== 'number') return;
  histograms.ttft?.add(ttft_ms);
  if (input_tokens)
    prompts.add({ tokens: input_tokens, ttft_ms, cached: (record.cached_tokens ?? 0) >= input_tokens / 2 });
}

export function digestPoint(run: RunView, point: PointSummary, outline: PointOutline | undefined): Digest {
  const settle_ms = outline?.settle_ms ?? 0;
  const trial = point.trials.find(({ valid, complete }) => valid && complete) ?? point.trials[0];
  const middle_ms = settle_ms + (trial?.metrics.elapsed.value ?? 0) / 2;
  const digest: Digest = {
    histograms: Object.fromEntries(HISTOGRAMS.map((name) => [name, histogramFor(point.metrics[name])])),
    slowest: new Highest(SLOWEST, (record) => record.e2e_ms),
    prompts: new Reservoir(PROMPT_SAMPLE),
    trial,
    timeline: new Timeline(),
    waterfall: new Highest(WATERFALL_ROWS, (record) => -Math.abs(record.sent_ms - middle_ms)),
  };
  for (const each of point.trials) {
    for (const record of run.records(point, each.trial)) {
      if (!wasSent(record)) continue;
      if (each === trial) {
        addToTimeline(digest.timeline, record);
        digest.waterfall.add(record);
      }
      if ((record.due_ms ?? 0) < settle_ms) continue;
      digest.slowest.add(record);
      if (record.status === 'ok') addLatencies(digest, record);
    }
  }
  return digest;
}
