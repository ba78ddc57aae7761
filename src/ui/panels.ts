// The parts of the live display, each as a few lines.
import { basename } from 'node:path';
import { DASH, formatCount, formatNumber, formatShare, formatValue } from '../core/format';
import { countFailed } from '../core/record';
import { otherOutcomes } from '../report/figures';
import { MARKS, worstFirst } from '../report/findings';
import { pad, type Terminal, widthOf } from '../report/terminal';
import { groupBy } from '../util/lists';
import { printable } from '../util/printable';
import { progressBar, sparkline } from './gauges';
import { type Histogram, percentile } from './histogram';
import { clock, type Progress, recent, runProgress, trialLabel, trialProgress } from './readings';
import { currentPhase, type RecentSecond, type RunState, type Total } from './state';

const LABEL_WIDTH = 8;
/** Where the sparklines start, from the end of the labels. */
const FIGURES_WIDTH = 39;
const PROGRESS_TEXT_WIDTH = 34;
const BUSY_SHARE_TO_WARN = 0.9;

function row({ paint }: Terminal, label: string, text: string): string {
  return paint.dim(label.padEnd(LABEL_WIDTH)) + text;
}

function dotted(phrases: (string | false | null | undefined)[]): string {
  return phrases.filter(Boolean).join(' · ');
}

export function titleLine({ paint, width }: Terminal, { name, simulated, directory }: RunState): string {
  const title = dotted([paint.bold(name), simulated && paint.yellow('simulated')]);
  const room = width - widthOf(title);
  const place = [directory, basename(directory)].find((path) => widthOf(path) + 2 <= room);
  return place ? title + pad(paint.dim(place), room, 'right') : title;
}

/** The checklist on one line. If it is too long, the phases furthest from the current one become counts. */
export function phaseLine(terminal: Terminal, { phases, phase }: RunState): string {
  const { paint } = terminal;
  const current = phase?.index ?? -1;
  const item = (index: number): string => {
    const name = printable(phases[index]?.name ?? '');
    if (index === current) return paint.cyan(`▸ ${paint.bold(name)}`);
    return index < current ? `${paint.green('✓')} ${name}` : paint.dim(`○ ${name}`);
  };
  const line = (from: number, to: number): string =>
    [
      ...(from > 0 ? [`${paint.green('✓')} ${from} done`] : []),
      ...phases.slice(from, to).map((_, offset) => item(from + offset)),
      ...(to < phases.length ? [paint.dim(`○ ${phases.length - to} more`)] : []),
    ].join('  ');
  const room = terminal.width - LABEL_WIDTH;
  const around = (reach: number): string => line(Math.max(0, current - reach), Math.max(0, current) + reach + 1);
  let reach = Math.min(phases.length, Math.floor(room / 6));
  while (reach > 0 && widthOf(around(reach)) > room) reach = Math.floor(reach * 0.7);
  return row(terminal, 'Phases', around(reach));
}

function progressRow(terminal: Terminal, label: string, { share, elapsedMs, left }: Progress): string {
  const barWidth = terminal.width - LABEL_WIDTH - PROGRESS_TEXT_WIDTH;
  const bar = barWidth >= 5 ? `${progressBar(share ?? 0, barWidth, terminal.paint)} ` : '';
  const percent = share === null ? DASH : `${Math.floor(share * 100)}%`;
  return row(terminal, label, `${bar}${percent.padStart(4)}  ${dotted([clock(elapsedMs), left])}`);
}

export function runLine(terminal: Terminal, state: RunState, now: number): string {
  return progressRow(terminal, 'Run', runProgress(state, now));
}

export function trialLine(terminal: Terminal, { trial }: RunState): string {
  return progressRow(terminal, 'Trial', trial ? trialProgress(trial) : { share: null, elapsedMs: 0, left: '' });
}

export function nowLine(terminal: Terminal, state: RunState): string {
  const { trial, activity, phase } = state;
  const planned = currentPhase(state);
  if (!trial?.running) {
    const between = phase?.trialsDone && phase.trialsDone === planned?.trials ? 'summing up' : 'getting ready';
    return row(terminal, 'Now', `${activity ?? between}…`);
  }
  const place = `trial ${(phase?.trialsDone ?? 0) + 1}${planned?.trials ? ` of ${planned.trials}` : ''}`;
  const text = dotted([
    terminal.paint.bold(trialLabel({ ...trial.preview, trial: 0 })),
    trial.latest.stage && `stage ${terminal.paint.bold(printable(trial.latest.stage))}`,
    trial.own && planned?.trials !== 1 && place,
    !trial.preview.measured && 'not measured',
    activity,
  ]);
  return row(terminal, 'Now', text);
}

export function rateLine(terminal: Terminal, state: RunState): string {
  const rates = recent(state);
  const offered = state.trial?.latest.offeredRate ?? null;
  const users = state.trial?.preview.concurrency;
  const asked = offered === null ? users && `${formatCount(users)} at a time` : `${formatNumber(offered)}/s offered`;
  const achieved = rates ? [`${formatNumber(rates.sent)}/s sent`, `${formatNumber(rates.ok)}/s completed`] : [DASH];
  return row(terminal, 'Rate', dotted([asked || null, ...achieved]));
}

export function requestLine(terminal: Terminal, { trial }: RunState): string {
  if (!trial) return row(terminal, 'Load', DASH);
  const { inFlight, queued } = trial.latest;
  const waiting = `${formatCount(queued)} queued`;
  const phrases = [
    `${formatCount(inFlight)} in flight`,
    queued > 0 ? terminal.paint.yellow(waiting) : waiting,
    `${formatCount(trial.ended.ok ?? 0)} ok`,
  ];
  return row(terminal, 'Load', dotted(phrases));
}

function chartRow(terminal: Terminal, label: string, figures: string, values: (number | null)[]): string {
  const chart = sparkline(values, terminal.width - LABEL_WIDTH - FIGURES_WIDTH);
  return row(terminal, label, pad(figures, FIGURES_WIDTH) + terminal.paint.cyan(chart));
}

export function tokenLine(terminal: Terminal, state: RunState): string {
  const perSecond = state.slices.map(({ tokens, ms }) => (tokens > 0 && ms > 0 ? tokens / ms : null));
  const figure = perSecond.some(Boolean) ? formatValue(recent(state)?.tokens, 'tokens/s') : DASH;
  return chartRow(terminal, 'Output', figure, perSecond);
}

function percentiles({ paint }: Terminal, histogram: Histogram | undefined): string {
  if (!histogram?.count) return DASH;
  return [50, 90, 99]
    .map((percent) => `${paint.dim(`p${percent}`)} ${formatValue(percentile(histogram, percent), 'ms').padEnd(8)}`)
    .join(' ');
}

export function latencyLine(terminal: Terminal, { trial, slices }: RunState, metric: 'ttft' | 'tpot'): string {
  const mean = ({ sum, count }: Total): number | null => (count > 0 ? sum / count : null);
  const means = slices.map((slice: RecentSecond) => mean(slice[metric]));
  return chartRow(terminal, metric.toUpperCase(), percentiles(terminal, trial?.[metric]), means);
}

export function errorLines(terminal: Terminal, { trial }: RunState): string[] {
  const { paint } = terminal;
  const kinds = dotted(otherOutcomes(trial?.ended ?? {}));
  const painted = countFailed(trial?.ended ?? {}) > 0 ? paint.red(kinds) : kinds;
  return [
    row(terminal, 'Errors', painted || 'none'),
    ...(trial?.lastError ? [row(terminal, '', trial.lastError)] : []),
  ];
}

export function healthLine(terminal: Terminal, state: RunState): string {
  const rates = recent(state);
  if (!rates) return row(terminal, 'Runner', DASH);
  const strained = rates.lagMs > state.maxLagMs || rates.busyShare > BUSY_SHARE_TO_WARN;
  const phrases = [
    strained ? terminal.paint.yellow('! under strain') : `${terminal.paint.green('✓')} keeping up`,
    `send lag up to ${formatValue(rates.lagMs, 'ms')}`,
    `busiest thread ${formatShare(rates.busyShare)} busy`,
  ];
  return row(terminal, 'Runner', dotted(phrases));
}

/** A tally, then a line for each check at the point where it fares worst, or else at the latest. */
export function checkLines(terminal: Terminal, state: RunState, most: number): string[] {
  const checks = worstFirst([...state.checks.values()].reverse());
  if (checks.length === 0) return [row(terminal, 'Checks', terminal.paint.dim('judged as each trial ends'))];
  const tally = groupBy(checks, (check) => check.verdict).map(([{ verdict }, ...rest]) =>
    terminal.judged(verdict, `${rest.length + 1} ${verdict.replace('_', ' ')}`),
  );
  const lines = groupBy(checks, (check) => check.name)
    .slice(0, most)
    .map(([{ verdict, name, value, subject }]) => {
      const text = `${terminal.judged(verdict, MARKS[verdict])} ${name}  ${terminal.judged(verdict, value)}`;
      return row(terminal, '', `${text}  ${terminal.paint.dim(subject)}`);
    });
  return [row(terminal, 'Checks', `${dotted(tally)} so far`), ...lines];
}

export function noticeLines(terminal: Terminal, notices: string[]): string[] {
  return notices.flatMap((notice) => terminal.paragraph(`${terminal.paint.yellow('!')} `, notice));
}
