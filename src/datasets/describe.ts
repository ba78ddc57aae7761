import { plural } from '../core/format';
import { percentile, sum } from '../util/arithmetic';
import { printable } from '../util/printable';
import { formatDuration } from '../util/units';
import type { Scan } from './scan';
import type { Replay, Written } from './write-sessions';

export interface RowSelection {
  /** The rows that are replayed, and those that `rows` chose them from. */
  rows: number;
  available: number;
  spanMs: number | null;
  cut: number;
}

const figure = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: 1 });

function spread(sorted: Uint32Array): string {
  const samples = { n: sorted.length, at: (rank: number) => sorted[rank] as number };
  const at = (percent: number): string => figure(percentile(samples, percent));
  return `min ${at(0)}, p50 ${at(50)}, p90 ${at(90)}, p99 ${at(99)}, max ${at(100)}`;
}

export function describeSkipped(skipped: Scan['skipped']): string {
  return [...skipped].map(([reason, count]) => `${reason}: ${figure(count)}`).join('; ');
}

/** The traffic in a few lines, for `runner validate`. Sorts the lengths in place. */
export function describe(scan: Scan, selection: RowSelection, replay: Replay, written: Written): string[] {
  const { rows, available, spanMs, cut } = selection;
  const { requests, sessions, reusable } = replay;
  const { inputs, outputs, repeats } = written;
  const given = outputs.sort().subarray(outputs.lastIndexOf(0) + 1);
  const part = rows < available ? ` of ${figure(available)}` : '';
  const rate = spanMs ? `, ${Number(((requests / spanMs) * 1000).toPrecision(3))} requests/s` : '';
  const lacking = given.length < requests ? ` (none for ${plural(requests - given.length, 'request')})` : '';
  return [
    `${plural(rows, 'row')}${part} (${scan.format}): ${plural(requests, 'request')} in ${plural(sessions.firsts.length, 'session')}`,
    spanMs !== null && `span ${formatDuration(spanMs)}${rate}`,
    `input tokens: ${spread(inputs.sort())}`,
    given.length > 0 && `output tokens: ${spread(given)}${lacking}`,
    scan.estimated && 'lengths of text are estimated, since there is no tokenizer',
    reusable.size > 0 &&
      `reusable prefix: ${((100 * sum(reusable.values())) / sum(inputs)).toFixed(1)}% of input tokens`,
    repeats > 0 && `repeated prompts: ${figure(repeats)}`,
    cut > 0 && `cut to max_input: ${plural(cut, 'request')}`,
    scan.skipped.size > 0 && `skipped ${describeSkipped(scan.skipped)}`,
    scan.unused.length > 0 && `columns not used: ${printable(scan.unused.join(', ')).slice(0, 300)}`,
  ].filter((line) => line !== false);
}
