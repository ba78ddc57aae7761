import type { JsonObject } from './record';

/** How a workload reads its `file`. */
export interface FileSpec {
  /** Absolute. */
  readonly path: string;
  readonly format?: string;
  readonly columns?: Readonly<Partial<Record<'id' | 'prompt' | 'input' | 'output' | 'time' | 'session', string>>>;
  readonly timeUnit?: 's' | 'ms';
  readonly rows?: { readonly from?: number; readonly count?: number };
  /** The seed to shuffle sessions with; undefined keeps them in order. */
  readonly shuffleSeed?: number;
  readonly template?: string;
  readonly multiply: number;
  readonly maxInput?: number;
  readonly tooLong: 'refuse' | 'skip' | 'cut';
}

/** What a row sends. Only `text` builds on the turns before it; the others are the whole prompt. */
export type RowContent =
  /** With the template and `multiply` applied. */
  | { kind: 'text'; text: string }
  | { kind: 'messages'; messages: JsonObject[] }
  /** Sent as written. `url` is the row's own route. */
  | { kind: 'body'; body: JsonObject; url?: string }
  /** Only a length: the text is generated. */
  | { kind: 'length' }
  /** `reusable`: the leading tokens that an earlier row has already sent. */
  | { kind: 'blocks'; ids: number[]; blockTokens: number; reusable: number };

export interface RowTurn {
  id?: string;
  content: RowContent;
  /** The row's own count, or a tokenizer's, or else an estimate. */
  input: number;
  output?: number;
  /** Milliseconds after the earliest row. */
  at?: number;
  /** An earlier session of the file opens with the same text. */
  repeated?: boolean;
}

/** One row, or the rows of one recorded conversation. */
export interface RowSession {
  system?: string;
  turns: RowTurn[];
}

/** A checked file. It is cheap to hand to a thread: its arrays are shared, and its rows lie in a spool file. */
export interface Dataset {
  path: string;
  format: string;
  sha256: string;
  sessions: number;
  requests: number;
  /** The kinds of content that its rows hold. */
  kinds: RowContent['kind'][];
  /** When each session starts, in ascending milliseconds from 0. Null if the file has no times, or is shuffled. */
  startsAt: Float64Array | null;
  /** For each session: its turns, its longest prompt with the history, and the output of that turn (0 if not given). */
  turns: Uint32Array;
  longestInput: Uint32Array;
  longestOutput: Uint32Array;
  spool: { path: string; offsets: Float64Array; lengths: Uint32Array };
  /** For `runner validate`: lines that describe the traffic, and what was skipped. */
  description: string[];
}
