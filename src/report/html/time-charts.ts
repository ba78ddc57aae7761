// One trial over time: what the runner saw, and beside it what the server said.
import type { Unit } from '../../core/metrics/definition';
import { titleOf } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import type { ScrapeRecord } from '../../core/record';
import type { TrialSummary } from '../../core/summary';
import type { Color, Dot, Rule, Series } from './chart';
import { PALETTE_SIZE } from './chart';
import { figure } from './figure';
import { clip, type Markup } from './markup';
import { Timeline, type TimeStep } from './timeline';

const MOST_STEPS = 80;
const SERIES_CHARTED = 6;
const STAGES_MARKED = 12;

/** Queues, cache, preemptions and the GPU, as vLLM, SGLang, llama.cpp and DCGM name them. */
const TELLING = [
  /requests_running|running_reqs|requests_processing/,
  /requests_waiting|queue_reqs|requests_deferred/,
  /cache_usage|token_usage/,
  /GPU_UTIL/,
  /POWER_USAGE/,
  /preemptions|retracted/,
  /FB_USED/,
];

interface ChartFrame {
  end_ms: number;
  rules: Rule[];
}

function frameOf(timeline: Timeline, outline: PointOutline | undefined): ChartFrame {
  const stages = (outline?.stages ?? []).slice(0, STAGES_MARKED);
  const marks = [...stages, ...(outline?.settle_ms ? [{ name: 'settled', from_ms: outline.settle_ms }] : [])];
  return {
    end_ms: Math.max(1, timeline.end_ms),
    rules: marks
      .filter(({ from_ms }) => from_ms < timeline.end_ms)
      .map(({ name, from_ms }) => ({ axis: 'x', value: from_ms, label: clip(name, 30), color: 'muted' })),
  };
}

function overTime(frame: ChartFrame, title: string, label: string, unit: Unit, series: Series[]): Markup | null {
  return figure(title, {
    x: { label: 'Time', unit: 'time', domain: [0, frame.end_ms] },
    y: { label, unit },
    series,
    rules: frame.rules,
    height: 160,
  });
}

const middle = ({ from_ms, width_ms }: TimeStep): number => from_ms + width_ms / 2;
const short = (value: number | null): number | null => (value === null ? null : Number(value.toPrecision(4)));

function clientFigures(timeline: Timeline, frame: ChartFrame, requests: number): (Markup | null)[] {
  const count = Math.min(MOST_STEPS, Math.max(10, Math.round(requests / 12)));
  const line = (
    track: string,
    name: string,
    color: Color,
    value: (step: TimeStep, i: number) => number | null,
  ): Series => ({
    name,
    color,
    mark: 'line',
    dots: timeline.has(track)
      ? timeline.steps(track, count).map((step, i) => [middle(step), short(value(step, i))])
      : [],
  });
  const level = ({ sum, width_ms }: TimeStep): number => sum / width_ms;
  const perSecond = (step: TimeStep): number => 1000 * level(step);
  const latency = (metric: string): Markup | null =>
    overTime(frame, `${titleOf({ metric, stat: null })}, by time of sending`, 'Latency', 'ms', [
      line(metric, 'mean', 0, (step) => step.mean),
      line(metric, 'slowest', 1, (step) => step.peak),
    ]);
  const inputs = timeline.steps('input', count);
  return [
    overTime(frame, 'Requests per second', 'Requests/s', 'requests/s', [
      line('sent', 'sent', 0, perSecond),
      line('ok', 'ended well', 'good', perSecond),
      line('failed', 'failed', 'bad', perSecond),
    ]),
    overTime(frame, 'Requests open', 'Mean count', 'requests', [
      line('open', 'in flight', 0, level),
      line('waiting', 'waiting in the client', 1, level),
    ]),
    latency(timeline.has('ttft') ? 'ttft' : 'e2e'),
    latency('tpot'),
    overTime(frame, 'Output tokens per second', 'Tokens/s', 'tokens/s', [line('tokens', 'output', 0, perSecond)]),
    overTime(frame, 'Cache hits', 'Of input tokens', 'share', [
      line('cached', 'cached', 2, ({ sum }, i) => (inputs[i]?.sum ? sum / inputs[i].sum : null)),
    ]),
  ];
}

/** The series that the plan checks, then those known to tell most; of an unknown server, any that moved. */
function chooseSeries({ server }: TrialSummary, outline: PointOutline | undefined): string[] {
  const names = Object.keys(server);
  const checked = names.filter((name) => outline?.checks.some((check) => check.metric === `server.${name}`));
  const telling = TELLING.flatMap((pattern) =>
    names.filter((name) => pattern.test(name) && !name.endsWith('_created') && server[name]?.max !== 0),
  );
  const moved = names.filter((name) => server[name]?.max !== server[name]?.mean);
  return [...new Set([...checked, ...(telling.length > 0 ? telling : moved)])].slice(0, SERIES_CHARTED);
}

function serverFigures(scrapes: Iterable<ScrapeRecord>, names: string[], frame: ChartFrame): (Markup | null)[] {
  if (names.length === 0) return [];
  const urls = new Map<string, Timeline>();
  for (const { url, at_ms, values = {} } of scrapes) {
    if (!urls.has(url) && urls.size < PALETTE_SIZE) urls.set(url, new Timeline());
    for (const name of names) {
      const value = values[name];
      if (typeof value === 'number') urls.get(url)?.add(name, Math.min(at_ms, frame.end_ms), value);
    }
  }
  return names.map((name) => {
    const series = [...urls].map(([url, timeline], color): Series => {
      const dots = timeline
        .steps(name, MOST_STEPS)
        .flatMap((step): Dot[] => (step.mean === null ? [] : [[middle(step), step.mean]]));
      return { name: clip(url, 80), color, mark: 'line', dots };
    });
    return overTime(frame, `Server: ${clip(name, 80)}`, 'As scraped', 'number', series);
  });
}

export function timeFigures(
  timeline: Timeline,
  trial: TrialSummary,
  scrapes: Iterable<ScrapeRecord>,
  outline: PointOutline | undefined,
): (Markup | null)[] {
  const frame = frameOf(timeline, outline);
  return [
    ...clientFigures(timeline, frame, trial.counts.total),
    ...serverFigures(scrapes, chooseSeries(trial, outline), frame),
  ];
}
