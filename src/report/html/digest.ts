// One pass over a point's records, keeping only what its charts draw.
import type { RunView } from '../../core/manifest';
import type { DistributionMetric } from '../../core/metrics/definition';
import { distributionNamed } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import { countFailed, isError, type RequestRecord } from '../../core/record';
import type { Distribution, PointSummary, ProbeSummary, RequestRef, TrialSummary } from '../../core/summary';
import { type Blame, BY_E2E, blameOf } from './blame';
import { needsLog } from './figure';
import type { RunIndex } from './run-index';
import { Highest, Histogram, Reservoir } from './samples';
import { Timeline } from './timeline';

export const HISTOGRAMS = ['ttft', 'tpot', 'itl', 'e2e'] as const;

const SLOWEST = 10;
const MOST_LISTS = 3;
const MOST_CUTS = 400;
/** Of a point's checks that did not pass, those whose trials get charts. */
const CHECKS_CHARTED = 20;
const WATERFALL_ROWS = 50;
const PROMPT_SAMPLE = 300;

export type SentRecord = RequestRecord & { sent_ms: number; e2e_ms: number };

export interface Digest {
  histograms: Partial<Record<(typeof HISTOGRAMS)[number], Histogram>>;
  /** The worst requests by each thing that failed, or else the slowest. */
  lists: { blame: Blame; worst: Highest<SentRecord> }[];
  prompts: Reservoir<{ tokens: number; ttft_ms: number; cached: boolean }>;
  /** The trial that the point's own charts show. */
  trial: TrialSummary | undefined;
  /** For that trial, and for those that hold the worst requests of a check. */
  timelines: Map<number, Timeline>;
  /** The requests that the point's checks name, by `refKey`. */
  named: Map<string, RequestRecord | undefined>;
  /** Consecutive requests from the middle of that trial. */
  waterfall: Highest<SentRecord>;
}

export function refKey({ trial, session, turn }: Pick<RequestRef, 'trial' | 'session' | 'turn'>): string {
  return `${trial} ${session} ${turn}`;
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

function addToTimeline(timeline: Timeline, record: SentRecord, charted: [string, DistributionMetric][]): void {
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
  for (const [name, metric] of charted) {
    const value = metric.sample(record);
    if (typeof value === 'number') timeline.add(name, sent_ms, value);
  }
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

function cutsOf(outline: PointOutline | undefined): number[] {
  const edges = (outline?.stages ?? []).flatMap(({ from_ms, until_ms }) => [from_ms, until_ms]);
  return [...new Set([outline?.settle_ms ?? 0, ...edges])].filter(Number.isFinite).slice(0, MOST_CUTS);
}

/** A probe has no checks of its own, and answers to those under `holds`. */
function blamesOf(point: PointSummary | ProbeSummary, index: RunIndex): Blame[] {
  const outline = index.outline(point);
  if (!outline) return [];
  const checks =
    'holds' in point
      ? (outline.search?.holds ?? []).filter(() => !point.holds)
      : index.troubles(point).flatMap((result) => index.checkOf(result) ?? []);
  const blames = checks.flatMap((check) => blameOf(check, outline) ?? []);
  return [...new Map(blames.map((blame) => [blame.title, blame])).values()];
}

/** The one with the worst request of a failed check, or with the most failures, or else the first that is sound. */
function tellingTrial({ trials }: PointSummary, worst: RequestRef | undefined): TrialSummary | undefined {
  const [mostFailed] = trials
    .filter(({ counts }) => countFailed(counts) > 0)
    .sort((a, b) => countFailed(b.counts) - countFailed(a.counts));
  const sound = trials.find(({ valid, complete }) => valid && complete);
  return trials.find(({ trial }) => trial === worst?.trial) ?? mostFailed ?? sound ?? trials[0];
}

function digestPoint(run: RunView, point: PointSummary, index: RunIndex): Digest {
  const outline = index.outline(point);
  const settle_ms = outline?.settle_ms ?? 0;
  const worstOfEach = index.troubles(point).map(({ worst = [] }) => worst);
  const trial = tellingTrial(point, worstOfEach.flat()[0]);
  const chartedTrials = new Set(
    [...(trial ? [trial] : []), ...worstOfEach.slice(0, CHECKS_CHARTED).flat()].map((each) => each.trial),
  );
  const blames = blamesOf(point, index);
  const charted = [...new Set(['e2e', 'ttft', 'tpot', ...blames.flatMap(({ metric }) => metric ?? [])])].map(
    (name): [string, DistributionMetric] => [name, distributionNamed(name) as DistributionMetric],
  );
  const middle_ms = settle_ms + (trial?.metrics.elapsed.value ?? 0) / 2;
  const digest: Digest = {
    histograms: Object.fromEntries(HISTOGRAMS.map((name) => [name, histogramFor(point.metrics[name])])),
    lists: (blames.length > 0 ? blames.slice(0, MOST_LISTS) : [BY_E2E]).map((blame) => ({
      blame,
      worst: new Highest<SentRecord>(SLOWEST, blame.score),
    })),
    prompts: new Reservoir(PROMPT_SAMPLE),
    trial,
    timelines: new Map([...chartedTrials].map((number) => [number, new Timeline(cutsOf(outline))])),
    named: new Map(worstOfEach.flat().map((ref) => [refKey(ref), undefined])),
    waterfall: new Highest(WATERFALL_ROWS, (record) => -Math.abs(record.sent_ms - middle_ms)),
  };
  for (const each of point.trials) {
    const timeline = digest.timelines.get(each.trial);
    for (const record of run.records(point, each.trial)) {
      if (digest.named.size > 0 && digest.named.has(refKey(record))) digest.named.set(refKey(record), record);
      if (!wasSent(record)) continue;
      if (timeline) addToTimeline(timeline, record, charted);
      if (each === trial) digest.waterfall.add(record);
      if ((record.due_ms ?? 0) < settle_ms) continue;
      for (const { worst } of digest.lists) worst.add(record);
      if (record.status === 'ok') addLatencies(digest, record);
    }
  }
  return digest;
}

/** What the parts of the page that read records are made from. */
export interface PageSource {
  run: RunView;
  index: RunIndex;
  digestOf(point: PointSummary): Digest;
}

/** A point is read once, although both its detail and its checks draw on it. */
export function digestsOf(run: RunView, index: RunIndex): PageSource['digestOf'] {
  const known = new Map<PointSummary, Digest>();
  return (point) => {
    const digest = known.get(point) ?? digestPoint(run, point, index);
    known.set(point, digest);
    return digest;
  };
}
