import type { RequestRecord } from '../core/record';
import { roundMs } from '../core/units';

/** What was seen of one reply. Times are from the trial's start. */
export interface Observed {
  /** When each frame with output arrived. */
  outputMs: readonly number[];
  frameTokens: number[] | null;
  firstFrameTokens: number;
  answerMs: number | null;
  sawReasoning: boolean;
  characters: number;
  /** The frames' own counts, with 1 for a frame that has none. */
  tokens: number;
  known: { inputTokens?: number; outputTokens?: number; cachedTokens?: number; reasoningTokens?: number };
}

export interface Timing {
  sentMs: number;
  endedMs: number;
  ok: boolean;
  streamed: boolean;
  /** False for embeddings and rerank. */
  generates: boolean;
  /** The length of the prompt as planned, for a server that gives no count. */
  contextTokens: number;
}

export type Measured = Pick<
  RequestRecord,
  | 'ttft_ms'
  | 'time_to_answer_ms'
  | 'tpot_ms'
  | 'e2e_ms'
  | 'itl_ms'
  | 'frame_tokens'
  | 'input_tokens'
  | 'output_tokens'
  | 'cached_tokens'
  | 'token_source'
>;

/** A frame this long is not one token. */
const LONGEST_TOKEN = 16;

function estimatedOutput({ tokens, characters, frameTokens }: Observed, streamed: boolean): number {
  const framesAreTokens = streamed && (frameTokens !== null || characters <= tokens * LONGEST_TOKEN);
  return framesAreTokens ? tokens : Math.ceil(characters / 4);
}

function gapsOf(outputMs: readonly number[]): number[] {
  const gaps: number[] = [];
  for (let frame = 1; frame < outputMs.length; frame++)
    gaps.push(roundMs((outputMs[frame] as number) - (outputMs[frame - 1] as number)));
  return gaps;
}

/** The one place where a reply's events become its figures. A frame is not a token. */
export function measure(seen: Observed, timing: Timing): Measured {
  const { sentMs, endedMs, streamed, generates } = timing;
  const { outputMs, known } = seen;
  const began = timing.ok || outputMs.length > 0;
  const outputTokens = generates && began ? (known.outputTokens ?? estimatedOutput(seen, streamed)) : null;
  const counted = known.inputTokens !== undefined && (!generates || known.outputTokens !== undefined);
  const first = streamed ? outputMs[0] : undefined;
  const unstreamed = seen.sawReasoning ? 0 : (known.reasoningTokens ?? 0);
  const laterTokens = (outputTokens ?? 0) - unstreamed - seen.firstFrameTokens;
  const decoded = first !== undefined && outputMs.length > 1 && laterTokens > 0;
  return {
    ttft_ms: first === undefined ? null : roundMs(first - sentMs),
    time_to_answer_ms: first === undefined || seen.answerMs === null ? null : roundMs(seen.answerMs - sentMs),
    tpot_ms: decoded ? roundMs(((outputMs.at(-1) as number) - first) / laterTokens) : null,
    e2e_ms: roundMs(endedMs - sentMs),
    itl_ms: first === undefined ? undefined : gapsOf(outputMs),
    frame_tokens: first === undefined ? undefined : (seen.frameTokens ?? undefined),
    input_tokens: known.inputTokens ?? (began ? timing.contextTokens : null),
    output_tokens: outputTokens,
    cached_tokens: known.cachedTokens ?? null,
    token_source: began ? (counted ? 'server' : 'estimate') : undefined,
  };
}
