// One frame of the live display: its rows in order, and which of them give way on a short terminal.
import { Box } from 'ink';
import { Fragment, type ReactElement, useMemo } from 'react';
import { Terminal } from '../report/terminal';
import { CheckRow, TallyRow, worstOfEachCheck } from './check-rows';
import { ErrorsRow, LatencyRow, LoadRow, OutputRow, RateRow, RunnerRow } from './figure-rows';
import { FinishedTable } from './finished';
import { LABEL_WIDTH, MAX_WIDTH, Phrase, TerminalContext, TextRow, useTerminal } from './layout';
import { noticeLines } from './notices';
import { NowRow, PhasesRow, ProgressRow, TitleRow } from './progress-rows';
import { type Progress, runProgress, trialProgress } from './readings';
import type { RunState } from './state';

export interface Screen {
  columns: number;
  rows: number;
  color: boolean;
}

const NOT_BEGUN: Progress = { share: null, elapsedMs: 0, left: '' };

/** A row one line high, and how soon it gives way on a short terminal: the highest rank goes first. */
interface RankedRow {
  key: string;
  rank: number;
  row: ReactElement;
}

function Rows({ state, now, height }: { state: RunState; now: number; height: number }): ReactElement {
  const { trial, results, resultCount } = state;
  const checks = worstOfEachCheck(state).slice(0, Math.max(2, Math.floor(height / 7)));
  const notice = noticeLines(useTerminal(), state.notices.slice(-1)).slice(0, 2);
  const rows: RankedRow[] = [
    { key: 'title', rank: 5, row: <TitleRow state={state} /> },
    { key: 'phases', rank: 4, row: <PhasesRow state={state} /> },
    { key: 'run', rank: 0, row: <ProgressRow label="Run" progress={runProgress(state, now)} /> },
    { key: 'trial', rank: 2, row: <ProgressRow label="Trial" progress={trial ? trialProgress(trial) : NOT_BEGUN} /> },
    { key: 'now', rank: 1, row: <NowRow state={state} /> },
    { key: 'gap', rank: 9, row: <Box height={1} /> },
    { key: 'rate', rank: 2, row: <RateRow state={state} /> },
    { key: 'load', rank: 3, row: <LoadRow state={state} /> },
    { key: 'output', rank: 3, row: <OutputRow state={state} /> },
    { key: 'ttft', rank: 1, row: <LatencyRow state={state} metric="ttft" /> },
    { key: 'tpot', rank: 3, row: <LatencyRow state={state} metric="tpot" /> },
    { key: 'errors', rank: 1, row: <ErrorsRow state={state} /> },
    ...(trial?.lastError ? [{ key: 'last error', rank: 5, row: <TextRow text={trial.lastError} /> }] : []),
    { key: 'runner', rank: 4, row: <RunnerRow state={state} /> },
    { key: 'tally', rank: 4, row: <TallyRow state={state} /> },
    ...checks.map((check) => ({ key: `check ${check.name}`, rank: 7, row: <CheckRow check={check} /> })),
    ...notice.map((text, line) => ({ key: `notice ${line}`, rank: 5, row: <Phrase text={text} /> })),
  ];
  const kept = new Set(rows.toSorted((a, b) => a.rank - b.rank).slice(0, height));
  return (
    <>
      {rows
        .filter((row) => kept.has(row))
        .map(({ key, row }) => (
          <Fragment key={key}>{row}</Fragment>
        ))}
      <FinishedTable results={results} resultCount={resultCount} height={height - kept.size} />
    </>
  );
}

/** It leaves a line for the cursor, and is never wider than the screen. */
export function Frame({ state, now, screen }: { state: RunState; now: number; screen: Screen }): ReactElement {
  const width = Math.min(screen.columns, MAX_WIDTH);
  const terminal = useMemo(() => new Terminal({ color: screen.color, width }), [screen.color, width]);
  const height = Math.max(1, screen.rows - 1);
  return (
    <TerminalContext value={terminal}>
      <Box flexDirection="column" width={width} overflowX={width <= LABEL_WIDTH ? 'hidden' : 'visible'}>
        {state.phases.length === 0 ? <NowRow state={state} /> : <Rows state={state} now={now} height={height} />}
      </Box>
    </TerminalContext>
  );
}
