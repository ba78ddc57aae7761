import type { Tokenizer } from '../core/content';
import { LIMITS } from '../core/limits';
import type { FileSpec } from '../core/rows';
import { sumOf } from '../util/arithmetic';
import { NumberColumn } from './column';
import { TOO_LARGE } from './containers/container';
import type { DraftContent, Format } from './formats/format';
import { RowError, type RowProblems } from './problems';
import { type FileShape, readRows } from './read-rows';
import type { Row } from './row';
import { fillTemplate } from './template';
import { countTokens, textsOf } from './texts';
import { Times } from './times';
import type { Payload, TurnTable } from './turn-table';

/** How many rows were passed over or changed, by the reason. */
export class RowCounts extends Map<string, number> {
  count(reason: string, rows = 1): void {
    if (rows > 0) this.set(reason, (this.get(reason) ?? 0) + rows);
  }
}

/** What one pass over a file found. The arrays go by row. */
export interface Scan extends FileShape {
  lines: Uint32Array;
  times: Float64Array | null;
  /** The row's session or, with `parents`, the row's own id. Names are numbered from 1, and 0 is none. */
  labels: Uint32Array;
  parents: Uint32Array | null;
  /** Whether any length is an estimate. */
  estimated: boolean;
  skipped: RowCounts;
}

function applyTemplate(content: DraftContent, row: Row, { template, multiply }: FileSpec): Payload['content'] {
  if (content.kind !== 'text' && content.kind !== 'templated') {
    if (template === undefined && multiply === 1) return content;
    throw new RowError(`${template === undefined ? 'multiply' : 'template'} needs plain text, which this row lacks`);
  }
  const prompt = content.kind === 'text' ? content.text : undefined;
  const text = template === undefined ? (prompt ?? '') : fillTemplate(template, prompt, (name) => row.column(name));
  if (text.length * multiply > LIMITS.rowCharacters) throw new RowError(`with template and multiply, ${TOO_LARGE}`);
  return { kind: 'text', text: Array(multiply).fill(text).join(' ') };
}

/** Reads and checks the whole file, filling `turns`. */
export async function scanFile(
  spec: FileSpec,
  turns: TurnTable,
  problems: RowProblems,
  tokenizer?: Tokenizer,
): Promise<Scan> {
  const [lines, labels, parents] = [
    new NumberColumn(Uint32Array),
    new NumberColumn(Uint32Array),
    new NumberColumn(Uint32Array),
  ];
  const times = new Times();
  const skipped = new RowCounts();
  const numbers = new Map<string, number>();
  const isRewritten = spec.template !== undefined || spec.multiply > 1;
  let estimated = false;
  let firstRow: { line: number; isTimed: boolean } | undefined;

  const { from = 0, count = Number.POSITIVE_INFINITY } = spec.rows ?? {};
  const measure = (text: string): number => {
    estimated ||= !tokenizer;
    // Tokenizing is slow, so it is spared for a row that is already known to lie outside `rows`.
    const isPlaceFinal = !firstRow?.isTimed && spec.maxInput === undefined;
    const isLeftOut = isPlaceFinal && (lines.length < from || lines.length >= from + count);
    return isLeftOut ? 0 : countTokens(text, tokenizer);
  };
  const numberOf = (name: string | undefined): number => {
    if (name === undefined) return 0;
    // The key is copied, since a slice would keep its whole piece of the file in memory.
    if (!numbers.has(name)) numbers.set(structuredClone(name), numbers.size + 1);
    return numbers.get(name) as number;
  };
  const addTime = (row: Row, format: Format): void => {
    const value = row.get('time');
    if (value === undefined && format.required.includes('time')) throw row.lacks('time');
    firstRow ??= { line: row.line, isTimed: value !== undefined };
    if (firstRow.isTimed !== (value !== undefined)) {
      const [here, there] = firstRow.isTimed ? ['empty', 'set'] : ['set', 'empty'];
      throw new RowError(`"${row.nameOf('time')}" is ${here} here, but ${there} on line ${firstRow.line}`);
    }
    if (value === undefined) return;
    const unit = spec.timeUnit ?? format.timeUnit;
    times.add({ value, name: row.nameOf('time'), unit, delimiter: row.layout.header.table?.delimiter }, row.line);
  };

  const shape = await readRows(problems, spec, {
    skip: (reason) => skipped.count(reason),
    take({ system, turns: drafts }, row, format) {
      if (drafts.some(({ output }) => output === 0)) return skipped.count('rows with 0 output tokens');
      if (drafts.some(({ input }) => input === 0)) return skipped.count('rows with 0 input tokens');
      const id = row.label('id');
      addTime(row, format);
      if (system !== undefined) turns.systemTokens.set(turns.length, measure(system));
      for (const [i, draft] of drafts.entries()) {
        const content = applyTemplate(draft.content, row, spec);
        const own = isRewritten ? undefined : draft.input;
        const input = own ?? sumOf(textsOf(content), (text) => measure(text));
        const output = draft.output ?? (draft.answer === undefined ? 0 : measure(draft.answer));
        turns.add({ row: lines.length, input, output }, { id, system: i === 0 ? system : undefined, content });
      }
      lines.push(row.line);
      const isChained = format.columns.parent !== undefined && spec.columns?.session === undefined;
      labels.push(numberOf(isChained ? id : row.label('session')));
      if (isChained) parents.push(numberOf(row.label('parent')));
    },
  });
  return {
    ...shape,
    lines: lines.values,
    times: times.settle(problems),
    labels: labels.values,
    parents: parents.length > 0 ? parents.values : null,
    estimated,
    skipped,
  };
}
