// The live display's table of finished trials.

import { Box } from 'ink';
import { memo, type ReactElement } from 'react';
import { formatCount, formatNumber, formatShare, formatValue } from '../core/format';
import { countFailed } from '../core/record';
import { MARKS, worstFirst } from '../report/findings';
import { type TableField, type TextColumn, tabulate } from '../report/table';
import type { Terminal } from '../report/terminal';
import { shorten } from './gauges';
import { Phrase, useTerminal } from './layout';
import { trialLabel } from './readings';
import type { RunState, TrialResult } from './state';

function mark(terminal: Terminal, { valid, verdicts }: TrialResult): string {
  if (!valid) return terminal.paint.yellow('!');
  const [worst] = worstFirst(verdicts.map((verdict) => ({ verdict })));
  return worst ? terminal.judged(worst.verdict, MARKS[worst.verdict]) : '·';
}

function latency(name: 'ttft' | 'tpot' | 'e2e', stat: 'p50' | 'p99', title: string): TableField<TrialResult> {
  return { title, cell: ({ metrics }) => formatValue(metrics[name][stat], 'ms') };
}

function columnsOf(terminal: Terminal, rows: TrialResult[], resultCount: number): TextColumn[] {
  // The end of a label is what tells neighbouring rows apart.
  const label = (result: TrialResult): string =>
    shorten(trialLabel(result), Math.floor(terminal.width * 0.33), 'start');
  const failed: TableField<TrialResult> = { title: 'failed', cell: ({ counts }) => formatCount(countFailed(counts)) };
  return tabulate(rows, [
    {
      title: resultCount > rows.length ? `last ${rows.length} of ${resultCount}` : 'finished',
      key: true,
      cell: (result) => `${mark(terminal, result)} ${label(result)}`,
    },
    { title: 'ok', cell: ({ counts }) => formatCount(counts.ok) },
    ...(rows.some(({ counts }) => countFailed(counts) > 0) ? [failed] : []),
    { title: 'req/s', cell: ({ metrics }) => formatNumber(metrics.request_throughput.value) },
    { title: 'tok/s', cell: ({ metrics }) => formatNumber(metrics.output_throughput.value) },
    { title: 'in SLO', cell: ({ metrics }) => formatShare(metrics.slo_rate.value) },
    latency('ttft', 'p50', 'TTFT p50'),
    latency('ttft', 'p99', 'TTFT p99'),
    latency('tpot', 'p50', 'TPOT p50'),
    latency('e2e', 'p50', 'e2e p50'),
    latency('e2e', 'p99', 'e2e p99'),
  ]);
}

function Column({ column: { title, key, cells } }: { column: TextColumn }): ReactElement {
  const { paint } = useTerminal();
  return (
    <Box flexDirection="column" alignItems={key ? 'stretch' : 'flex-end'} marginLeft={2} flexShrink={key ? 1 : 0}>
      {[paint.dim(title), ...cells].map((text, line) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a cell is known by its line alone
        <Phrase key={line} text={text} />
      ))}
    </Box>
  );
}

type FinishedTableProps = Pick<RunState, 'results' | 'resultCount'> & { height: number };

/** A blank line, a heading and the latest rows, in at most `height` lines. It changes only when a trial ends. */
export const FinishedTable = memo(({ results, resultCount, height }: FinishedTableProps): ReactElement | null => {
  const terminal = useTerminal();
  if (height < 3 || results.length === 0) return null;
  const rows = results.slice(2 - height);
  // The columns that do not fit wrap to below the box, where they are hidden.
  return (
    <Box marginTop={1} height={rows.length + 1} flexWrap="wrap" overflowY="hidden">
      {columnsOf(terminal, rows, resultCount).map((column) => (
        <Column key={column.title} column={column} />
      ))}
    </Box>
  );
});
