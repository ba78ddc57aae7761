// Fits the parts of the live display to the terminal.
import { Terminal } from '../report/terminal';
import { finishedTable } from './finished';
import { shorten } from './gauges';
import {
  checkLines,
  errorLines,
  healthLine,
  latencyLine,
  noticeLines,
  nowLine,
  phaseLine,
  rateLine,
  requestLine,
  runLine,
  titleLine,
  tokenLine,
  trialLine,
} from './panels';
import type { RunState } from './state';

export interface Screen {
  columns: number;
  rows: number;
  color: boolean;
}

const MAX_WIDTH = 120;

/** A line, and how soon it gives way on a short terminal: the highest number goes first. */
type RankedLine = [rank: number, line: string];

/** No more lines than leave a row for the cursor, and none wider than the screen. */
export function drawFrame(state: RunState, now: number, { columns, rows, color }: Screen): string[] {
  const width = Math.min(columns, MAX_WIDTH);
  const height = Math.max(1, rows - 1);
  const terminal = new Terminal({ color, width });
  if (state.phases.length === 0) return [shorten(nowLine(terminal, state), width)];
  const panels: RankedLine[] = [
    [5, titleLine(terminal, state)],
    [4, phaseLine(terminal, state)],
    [0, runLine(terminal, state, now)],
    [2, trialLine(terminal, state)],
    [1, nowLine(terminal, state)],
    [9, ''],
    [2, rateLine(terminal, state)],
    [3, requestLine(terminal, state)],
    [3, tokenLine(terminal, state)],
    [1, latencyLine(terminal, state, 'ttft')],
    [3, latencyLine(terminal, state, 'tpot')],
    ...errorLines(terminal, state).map((line, index): RankedLine => [index === 0 ? 1 : 5, line]),
    [4, healthLine(terminal, state)],
    ...checkLines(terminal, state, Math.max(2, Math.floor(height / 7))).map(
      (line, index): RankedLine => [index === 0 ? 4 : 7, line],
    ),
    ...noticeLines(terminal, state.notices.slice(-1))
      .slice(0, 2)
      .map((line): RankedLine => [5, line]),
  ];
  const kept = new Set(panels.toSorted(([a], [b]) => a - b).slice(0, height));
  const lines = panels.filter((panel) => kept.has(panel)).map(([, line]) => line);
  const table = finishedTable(terminal, state, height - lines.length - 1);
  return [...lines, ...(table.length > 0 ? ['', ...table] : [])].slice(0, height).map((line) => shorten(line, width));
}
