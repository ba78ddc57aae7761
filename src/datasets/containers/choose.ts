import { extname } from 'node:path';
import { jsonArray } from './array';
import type { Container, RowSink } from './container';
import { jsonLines, promptLines } from './lines';
import { findHeader, table } from './table';

const TABLE_EXTENSIONS = ['.csv', '.tsv'];
const JSON_EXTENSIONS = ['.json', '.jsonl', '.ndjson'];

/** By the file's extension where that settles it, and otherwise by how the file begins. */
export function chooseContainer(head: string, sink: RowSink, isKnown: (name: string) => boolean): Container {
  const extension = extname(sink.problems.file.toLowerCase().replace(/\.gz$/, ''));
  const isJson = JSON_EXTENSIONS.includes(extension);
  if (isJson ? /^\s*\[/.test(head) : /^\s*\[\s*\{\s*"/.test(head)) return jsonArray(sink);
  if (isJson || (extension !== '.txt' && /^\s*\{\s*"/.test(head))) return jsonLines(sink);
  const start = findHeader(head, isKnown);
  // Spreadsheets save tables as .txt too. Further down, a line with names and commas is more likely a prompt.
  const isTable = start.known > 1 && (start.line === 1 || !start.delimiter.startsWith(','));
  if (isTable || TABLE_EXTENSIONS.includes(extension)) return table(sink, start);
  return promptLines(sink);
}
