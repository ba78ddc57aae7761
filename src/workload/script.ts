import type { Attachment, Content } from '../core/content';
import type { JsonObject } from '../core/record';

export interface TurnScript {
  id?: string;
  /** The new content, after any prefix: one, or a batch. */
  inputs: Content[];
  /** A rerank request's query. */
  query?: Content;
  images?: Attachment[];
  /** A file's own messages or body, sent as written, and their length. */
  recorded?: { messages?: JsonObject[]; body?: JsonObject; tokens: number };
  /** It is the whole prompt, and builds on no history. */
  standalone: boolean;
  output: number;
  thinkMs: number;
  /** Its recorded time in a trace. */
  atMs?: number;
  cancelAfterMs?: number;
  /** Leading tokens that other sessions send too. Undefined for users' text, which may share any. */
  shared?: number;
  /** Its length is a guess from the size of its text. */
  guessed: boolean;
  repeated: boolean;
}

/** What one session sends. */
export interface Script {
  part: number;
  url: number;
  rank: number;
  /** Unique to the run, phase, point, trial and session. */
  id: string;
  system?: Content;
  turns: number;
  turn(index: number): TurnScript;
}
