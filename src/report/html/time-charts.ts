// One trial over time: what the runner saw, and beside it what the server said.
import type { RunView } from '../../core/manifest';
import type { Unit } from '../../core/metrics/definition';
import { titleOf, unitOf } from '../../core/metrics/lookup';
import type { PointOutline } from '../../core/outline';
import type { ScrapeRecord } from '../../core/record';
import type { PointSummary, TrialSummary } from '../../core/summary';
import type { Color, Dot, Rule, Series } from './chart';
import { PALETTE_SIZE } from './chart';
import { figure, figures } from './figure';
import { limitRules } from './limits';
import { clip, type Fragment, type Markup } from './markup';
import { Timeline, type TimeStep } from './timeline';

const MOST_STEPS = 80;
const REQUESTS_PER_STEP = 12;
/** Even a small run gets steps this short, or a second's burst would be averaged away. */
const USUAL_STEP_MS = 1000;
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

/** What a failed check wants to be seen. */
export interface Focus {
  /** The distribution that it is on. */
  metric?: string;
  /** Its worst requests in this trial: when each was sent, its value, and its reference. */
  requests: Dot[];
}

interface ChartFrame {
  step_ms: number;
  end_ms: number;
  cuts: readonly number[];
  rules: Rule[];
}

function frameOf(timeline: Timeline, trial: TrialSummary, outline: PointOutline | undefined, focus: Focus): ChartFrame {
  const length_ms = Math.max(1, timeline.end_ms);
  const smooth_ms = Math.min(USUAL_STEP_MS, length_ms / 10, (length_ms * REQUESTS_PER_STEP) / trial.counts.total);
  const step_ms = Math.max(length_ms / MOST_STEPS, smooth_ms);
  const { from_ms, width_ms } = timeline.steps('sent', step_ms).at(-1) as TimeStep;
  const end_ms = Math.max(from_ms + width_ms, ...focus.requests.map(([at_ms]) => at_ms));
  const stages = (outline?.stages ?? []).slice(0, STAGES_MARKED);
  const marks = [...stages, ...(outline?.settle_ms ? [{ name: 'settled', from_ms: outline.settle_ms }] : [])];
  const rules = marks
    .filter((mark) => mark.from_ms < end_ms)
    .map((mark): Rule => ({ axis: 'x', value: mark.from_ms, label: clip(mark.name, 30), color: 'muted' }));
  return { step_ms, end_ms, cuts: timeline.cuts, rules };
}

function overTime(frame: ChartFrame, title: string, label: string, unit: Unit, series: Series[]): Markup | null {
  return figure(title, {
    x: { label: 'Time', unit: 'time', domain: [0, frame.end_ms] },
    y: { label, unit },
    series,
    rules: frame.rules,
    height: 170,
  });
}

const middle = ({ from_ms, width_ms }: TimeStep): number => from_ms + width_ms / 2;
const short = (value: number | null): number | null => (value === null ? null : Number(value.toPrecision(4)));

function clientFigures(
  timeline: Timeline,
  frame: ChartFrame,
  outline: PointOutline | undefined,
  focus: Focus,
): (Markup | null)[] {
  const line = (
    track: string,
    name: string,
    color: Color,
    value: (step: TimeStep, i: number) => number | null,
  ): Series => {
    const steps = timeline.has(track) ? timeline.steps(track, frame.step_ms) : [];
    const dots = steps.map((step, i): Dot => [step.from_ms, short(value(step, i))]);
    const ends = steps.slice(-1).map(({ from_ms, width_ms }): Dot => [from_ms + width_ms, null]);
    return { name, color, mark: 'steps', dots: [...dots, ...ends] };
  };
  const level = ({ sum, width_ms }: TimeStep): number => sum / width_ms;
  const perSecond = (step: TimeStep): number => 1000 * level(step);
  const marked = (dots: Dot[]): Series => ({ name: "the check's requests", color: 'bad', mark: 'dots', dots });
  const latency = (metric: string): Markup | null => {
    const subject = { metric, stat: null };
    const unit = unitOf(subject);
    const highest = Math.max(...timeline.steps(metric, frame.step_ms).map(({ peak }) => peak ?? 0));
    // A limit far above every request would flatten the lines.
    const limits = limitRules(outline ? [outline] : [], subject, 'y').filter(({ value }) => value < 2 * highest);
    const rules = [...frame.rules, ...limits];
    return overTime({ ...frame, rules }, `${titleOf(subject)}, by time of sending`, titleOf(subject), unit, [
      line(metric, 'mean', 0, (step) => step.mean),
      line(metric, unit === 'ms' ? 'slowest' : 'highest', 1, (step) => step.peak),
      marked(metric === focus.metric ? focus.requests : []),
    ]);
  };
  const inputs = timeline.steps('input', frame.step_ms);
  const usual = [timeline.has('ttft') ? 'ttft' : 'e2e', 'tpot'].filter((metric) => metric !== focus.metric);
  return [
    focus.metric ? latency(focus.metric) : null,
    overTime(frame, 'Requests per second', 'Requests/s', 'requests/s', [
      line('sent', 'sent', 0, perSecond),
      line('ok', 'ended well', 'good', perSecond),
      line('failed', 'failed', 'bad', perSecond),
      marked(focus.metric ? [] : focus.requests.map(([at_ms, , name]) => [at_ms, 0, name])),
    ]),
    overTime(frame, 'Requests open', 'Mean count', 'requests', [
      line('open', 'in flight', 0, level),
      line('waiting', 'waiting in the client', 1, level),
    ]),
    ...usual.map(latency),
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
    if (!urls.has(url) && urls.size < PALETTE_SIZE) urls.set(url, new Timeline(frame.cuts));
    for (const name of names) {
      const value = values[name];
      if (typeof value === 'number') urls.get(url)?.add(name, Math.min(at_ms, frame.end_ms), value);
    }
  }
  return names.map((name) => {
    const series = [...urls].map(([url, timeline], color): Series => {
      const dots = timeline
        .steps(name, frame.end_ms / MOST_STEPS)
        .flatMap((step): Dot[] => (step.peak === null ? [] : [[Math.min(middle(step), frame.end_ms), step.peak]]));
      return { name: clip(url, 80), color, mark: 'line', dots };
    });
    return overTime(frame, `Server: ${clip(name, 80)}`, 'Highest scraped', 'number', series);
  });
}

export interface TrialData {
  point: PointSummary;
  trial: TrialSummary;
  timeline: Timeline;
  outline: PointOutline | undefined;
}

export function timeFigures(run: RunView, data: TrialData, focus: Focus = { requests: [] }): Fragment {
  const { point, trial, timeline, outline } = data;
  if (!timeline.has('sent')) return null;
  const frame = frameOf(timeline, trial, outline, focus);
  return figures(
    [
      ...clientFigures(timeline, frame, outline, focus),
      ...serverFigures(run.scrapes(point, trial.trial), chooseSeries(trial, outline), frame),
    ],
    'small',
  );
}
