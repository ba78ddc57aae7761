// The live display's account of the checks so far.
import type { ReactElement } from 'react';
import { type CheckLine, MARKS, worstFirst } from '../report/findings';
import { groupBy } from '../util/lists';
import { dotted, TextRow, useTerminal } from './layout';
import type { RunState } from './state';

function ranked({ checks }: RunState): CheckLine[] {
  return worstFirst([...checks.values()].reverse());
}

/** Each check at the point where it fares worst, or else at the latest. */
export function worstOfEachCheck(state: RunState): CheckLine[] {
  return groupBy(ranked(state), (check) => check.name).map(([worst]) => worst);
}

export function TallyRow({ state }: { state: RunState }): ReactElement {
  const terminal = useTerminal();
  const tally = groupBy(ranked(state), (check) => check.verdict).map(([{ verdict }, ...rest]) =>
    terminal.judged(verdict, `${rest.length + 1} ${verdict.replace('_', ' ')}`),
  );
  const text = tally.length > 0 ? `${dotted(tally)} so far` : terminal.paint.dim('judged as each trial ends');
  return <TextRow label="Checks" text={text} />;
}

export function CheckRow({ check: { verdict, name, value, subject } }: { check: CheckLine }): ReactElement {
  const terminal = useTerminal();
  const mark = terminal.judged(verdict, MARKS[verdict]);
  return <TextRow text={`${mark} ${name}  ${terminal.judged(verdict, value)}  ${terminal.paint.dim(subject)}`} />;
}
