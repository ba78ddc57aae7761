import type { Cause } from '../core/cause';
import { causeEvidence, causeNotes, causeTitle, timeTable } from './cause';
import { INDENT, Terminal } from './terminal';

/** A cause for the terminal, with every line set in by `indent`. */
export function causeLines(
  terminal: Terminal,
  cause: Cause,
  indent: string,
  sides?: readonly [string, string],
): string[] {
  // A table sets itself in once.
  const margin = indent.slice(INDENT.length);
  const narrower = new Terminal({ color: terminal.paint.level > 0, width: terminal.width - margin.length });
  const table = narrower.width + margin.length <= terminal.width ? narrower.table(timeTable(cause, sides)) : [];
  return [
    ...terminal.paragraph(indent, `${terminal.paint.bold(causeTitle(cause))} ${causeEvidence(cause)}`),
    ...table.map((line) => line && margin + line),
    ...causeNotes(cause).flatMap((note) => terminal.paragraph(indent, note)),
  ];
}
