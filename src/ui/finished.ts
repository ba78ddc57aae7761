// The live display's table of finished trials.

import { formatCount, formatNumber, formatShare, formatValue } from '../core/format';
import { countFailed } from '../core/record';
import { MARKS, worstFirst } from '../report/findings';
import { type TableField, tabulate } from '../report/table';
import type { Terminal } from '../report/terminal';
import { shorten } from './gauges';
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

/** A heading and the latest rows, in at most `height` lines, with as many columns as fit. */
export function finishedTable(terminal: Terminal, { results, resultCount }: RunState, height: number): string[] {
  if (height < 2) return [];
  const rows = results.slice(1 - height);
  // The end of a label is what tells neighbouring rows apart.
  const label = (result: TrialResult): string =>
    shorten(trialLabel(result), Math.floor(terminal.width * 0.33), 'start');
  const failed: TableField<TrialResult> = { title: 'failed', cell: ({ counts }) => formatCount(countFailed(counts)) };
  const columns = tabulate(rows, [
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
  return terminal.tableParts(columns)[0] ?? [];
}
