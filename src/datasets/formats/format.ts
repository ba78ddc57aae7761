import type { JsonObject } from '../../core/record';
import type { Columns, Row, RowField } from '../row';

export type DraftContent =
  | { kind: 'text'; text: string }
  /** Text that the template alone supplies, from other columns. */
  | { kind: 'templated' }
  | { kind: 'messages'; messages: JsonObject[] }
  | { kind: 'body'; body: JsonObject; url?: string }
  | { kind: 'length' }
  | { kind: 'blocks'; ids: number[]; blockTokens: number };

export interface DraftTurn {
  content: DraftContent;
  input?: number;
  output?: number;
  /** The recorded answer, whose length is the output. */
  answer?: string;
}

/** What one row sends, before the template and any counting; or why it is passed over. */
export type Draft = { system?: string; turns: DraftTurn[] } | { skip: string };

export interface Format {
  /** `id`, `time`, `session` and `parent` are read for any format. */
  columns: Columns;
  /** A file whose first row has all of these fields is in this format. */
  required: RowField[];
  /** Of numeric times. Without one, times are dates. */
  timeUnit?: 's' | 'ms' | 'likely-s';
  read(row: Row, hasTemplate: boolean): Draft;
}
