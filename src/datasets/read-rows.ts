import type { Json } from '../core/record';
import type { FileSpec } from '../core/rows';
import { suggest } from '../util/nearest';
import { chooseContainer } from './containers/choose';
import type { Container, Header, RowSink } from './containers/container';
import { FORMATS } from './formats';
import type { Draft, Format } from './formats/format';
import { RowError, type RowProblems } from './problems';
import { ColumnLayout, nameKey, Row, type RowField } from './row';
import { templateColumns } from './template';
import { readText } from './text-file';

const HEAD_CHARACTERS = 64 * 1024;

type Options = Pick<FileSpec, 'format' | 'columns' | 'template'>;

interface RowConsumer {
  /** May throw a `RowError`. */
  take(draft: Exclude<Draft, { skip: string }>, row: Row, format: Format): void;
  skip(reason: string): void;
  /** True once no more rows are wanted. */
  isFull?(): boolean;
}

export interface FileShape {
  format: string;
  /** Columns of the first row that nothing reads. */
  unused: string[];
}

/** The format that the plan names, or the first whose columns are all here. */
function findFormat(header: Header, { format, columns }: Options): [string, Format] {
  const candidates = [...FORMATS].filter(([name]) => format === undefined || name === format);
  const fits = ([, candidate]: [string, Format]): boolean => {
    const { fields } = new ColumnLayout(header, candidate.columns, columns);
    // A renamed column says nothing of the format.
    const telling = candidate.required.filter((field) => !(field in (columns ?? {})));
    const isTold = candidate.required.length === 0 || telling.some((field) => field !== 'time' && field !== 'id');
    return isTold && candidate.required.every((field) => fields[field]);
  };
  return candidates.find(fits) ?? (candidates[0] as [string, Format]);
}

/** Words for a format that lacks just one of its columns here. */
function nearMiss(header: Header): string {
  for (const [name, { columns, required }] of FORMATS) {
    const { fields } = new ColumnLayout(header, columns);
    const missing = required.filter((field) => !fields[field]).map((field) => columns[field]?.[0]);
    if (required.length > 2 && missing.length === 1) return `, nor the "${missing[0]}" of format ${name}`;
  }
  return '';
}

/** What is wrong with the columns of a table, or of a JSON file's first row. */
function layoutFault(layout: ColumnLayout, format: Format, { columns = {}, template }: Options): string | undefined {
  const { fields, wanted, places, header } = layout;
  // A JSON row may leave out what the next one has.
  const renamed = header.table ? (Object.keys(columns) as RowField[]).filter((field) => wanted[field]) : [];
  const missing = [...format.required, ...renamed].find((field) => !fields[field]);
  if (missing) return layout.noColumn(wanted[missing]?.[0] ?? missing);
  const unknown = templateColumns(template).find(
    (name) => !places.has(nameKey(name)) && !(nameKey(name) === 'prompt' && fields.prompt),
  );
  if (unknown) return `the template has {{${unknown}}}, but ${layout.noColumn(unknown)}`;
  if (fields.prompt || fields.input || fields.body || template !== undefined) return undefined;
  const found = `The columns are ${header.names.slice(0, 20).join(', ')}`;
  const expected = `"prompt", "text", "messages" or "input_tokens"${nearMiss(header)}`;
  return `there is no column ${expected}. ${found}. Name yours under columns: { prompt, input, output, time }.`;
}

function unusedColumns({ header, fields }: ColumnLayout, template?: string): string[] {
  const read = Object.values(fields).map((places) => places[0]);
  const filled = templateColumns(template).map(nameKey);
  return header.names.filter((name, place) => name && !read.includes(place) && !filled.includes(nameKey(name)));
}

/** Streams a file's rows, as their format reads them, to `consumer`. Throws if any row is wrong. */
export async function readRows(problems: RowProblems, options: Options, consumer: RowConsumer): Promise<FileShape> {
  if (options.format !== undefined && !FORMATS.has(options.format)) {
    problems.stop(undefined, `unknown format "${options.format}". ${suggest(options.format, [...FORMATS.keys()])}`);
  }
  const neverSeen = new Set(Object.keys(options.columns ?? {}) as RowField[]);
  let first: { name: string; format: Format; layout: ColumnLayout; line: number } | undefined;
  let layout: ColumnLayout | undefined;

  const row = (header: Header, values: Json[], line: number): void => {
    if (!first) {
      const [name, format] = findFormat(header, options);
      first = { name, format, layout: new ColumnLayout(header, format.columns, options.columns), line };
      const fault = layoutFault(first.layout, format, options);
      if (fault) problems.stop(header.table?.line ?? line, fault);
    }
    const { format } = first;
    if (layout?.header !== header) {
      layout = new ColumnLayout(header, format.columns, options.columns);
      if (layout.duplicate) problems.stop(header.table?.line ?? line, `two columns are named "${layout.duplicate}"`);
      for (const field of neverSeen) if (layout.fields[field]) neverSeen.delete(field);
    }
    try {
      const current = new Row(layout, values, line);
      for (const field of format.required) if (!current.has(field)) throw current.lacks(field);
      const draft = format.read(current, options.template !== undefined);
      if ('skip' in draft) consumer.skip(draft.skip);
      else consumer.take(draft, current, format);
    } catch (error) {
      if (!(error instanceof RowError)) throw error;
      problems.add(line, error.message);
    }
  };

  const known = new Set(
    [
      ...[...FORMATS.values()].flatMap((format) => Object.values(format.columns).flat()),
      ...Object.values(options.columns ?? {}),
      ...templateColumns(options.template),
    ].map(nameKey),
  );
  const sink: RowSink = { problems, row, skip: (reason) => consumer.skip(reason) };
  let head = '';
  let container: Container | undefined;
  const begin = (): Container => {
    const chosen = chooseContainer(head, sink, (name) => known.has(nameKey(name)));
    chosen.write(head);
    return chosen;
  };
  await readText(problems, (text) => {
    if (container) container.write(text);
    else {
      head += text;
      if (head.length >= HEAD_CHARACTERS) container = begin();
    }
    return !consumer.isFull?.();
  });
  if (!consumer.isFull?.()) (container ?? begin()).end();

  if (!first) {
    problems.throwAny();
    return problems.stop(undefined, 'the file has no rows');
  }
  for (const field of neverSeen)
    problems.stop(first.line, first.layout.noColumn(options.columns?.[field as 'id'] ?? ''));
  problems.throwAny();
  return { format: first.name, unused: unusedColumns(first.layout, options.template) };
}
