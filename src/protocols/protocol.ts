import type { Content } from '../core/content';
import type { Engine } from '../core/plan';
import type { Json, JsonObject } from '../core/record';

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
  /** Other fields that the server gave the call, such as a signature, and wants back with it. */
  extra?: Record<string, unknown>;
}

export interface Image {
  mediaType: string;
  base64: Content;
}

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: Content;
  images?: Image[];
  toolCalls?: ToolCall[];
  /** The call that a tool's message answers. */
  answers?: ToolCall;
}

/** One request, in no protocol's words. */
export interface Ask {
  model?: string;
  engine?: Engine;
  stream: boolean;
  /** The conversation so far, or just its new part where the server keeps the history. */
  messages: Message[];
  /** A file's own messages, which follow `messages` as written. */
  recorded?: JsonObject[];
  /** The inputs of an embeddings request, or the documents of a rerank request. */
  inputs: Content[];
  outputField: string;
  maxTokens: number;
  ignoreEos: boolean;
  /** The next turn is built from this reply's ids. */
  needsIds: boolean;
  temperature?: number;
  lora?: string;
  rank?: number;
  session?: { id: string; previousRequest: string | null };
}

/** What a server tells of a reply. A later report of a fact replaces the earlier one. */
export interface ReplyFacts {
  inputTokens?: number;
  outputTokens?: number;
  cachedTokens?: number;
  reasoningTokens?: number;
  finishReason?: string;
  requestId?: string;
  rank?: number;
  loadMs?: number;
  /** The server's own time for making the output. */
  decodeMs?: number;
  /** The whole answer, from a protocol whose frames do not hold it piece by piece. */
  text?: string;
  ids?: number[];
  toolCalls?: ToolCall[];
  /** How many embeddings or scores came back. */
  results?: number;
  meta?: Json;
}

/** `hidden`: tokens that were counted but show no text, such as the marker that opens reasoning. */
export type OutputKind = 'answer' | 'reasoning' | 'tool' | 'hidden';

export interface Finish {
  /** False for a choice other than the one that is timed. */
  timed?: boolean;
  /** For a reason that is a failure: the server's own words, and the HTTP status that it gave. */
  detail?: string;
  code?: number;
}

/** What a reader reports. It says what each frame held, and leaves it to `metrics/` to decide what that means. */
export interface ReplyEvents {
  /** At most once a frame. `tokens` is the frame's own count, where the server tells it. */
  output(kind: OutputKind, text: string, tokens?: number): void;
  /** Text of another kind, in the frame that was just reported. */
  moreOutput(kind: OutputKind, text: string): void;
  /** A frame in the place of a token, with no text and no count. */
  blank(): void;
  /** A frame that the server sends as it makes its first token, even if it holds that token back. */
  opened(): void;
  /** A frame of a choice other than the first. */
  otherChoice(text: string): void;
  /** A frame with no known output, but with text in this field. */
  unread(field: string): void;
  finish(reason: string, more?: Finish): void;
  facts(facts: ReplyFacts): void;
  /** The protocol's own proper ending. */
  end(): void;
  /** The end marker came without a finish reason. */
  endWithoutReason(): void;
  /** `code` is the HTTP status that an error inside a 200 gave itself. */
  fail(status: 'stream_error' | 'malformed' | 'truncated' | 'mismatch', message: string, code?: number): void;
}

export type Body = Record<string, unknown>;

/** What a body asks for, after the plan's `body` has had its say. */
export interface Asked {
  /** The most output tokens, and whether exactly that many must come. */
  limit?: number;
  forced?: boolean;
  /** How many replies it asks for at once. `limit` is for all of them together. */
  choices?: number;
  /** Whether it holds something besides the plan's text that the server adds to the prompt, such as tools. */
  extraPrompt?: boolean;
  /** How many embeddings or scores must come. */
  results?: number;
}

export interface SessionCall {
  route: string;
  body: Body;
}

export interface Protocol {
  route: string;
  /** How a streamed reply is framed. Null for a protocol that generates nothing and answers in one piece. */
  framing: 'sse' | 'ndjson' | null;
  /** The engine that it belongs to, if only one speaks it. */
  engine?: Engine;
  can: readonly (
    | 'messages'
    | 'ids'
    | 'force-length'
    | 'sessions'
    | 'ranks'
    | 'lora'
    | 'no-model'
    | 'query'
    | 'openai-bodies'
  )[];
  /** A value from `spliced` may stand for any string or list of ids. */
  body(ask: Ask): Body;
  headers?(ask: Ask): Record<string, string>;
  asksFor(body: Body): Asked;
  /** The part of a body that `save: [prompts]` keeps. */
  promptOf(body: Body): unknown;
  /** For a protocol that can `sessions`. */
  sessionCalls?(id: string, streaming: boolean): Record<'open' | 'close', SessionCall>;
  /** Makes a reader of one reply's frames. A reply that is not streamed is one frame. */
  reader(events: ReplyEvents, streamed: boolean, choices?: number): (frame: string) => void;
}
