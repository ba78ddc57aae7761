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
  streamed: boolean;
  /** False for embeddings and rerank. */
  generates: boolean;
  /** The length of the prompt as planned, for a server that gives no count. */
  contextTokens: number;
}

/** A frame this long is not one token. */
const LONGEST_TOKEN = 16;

function estimatedOutput({ tokens, characters, frameTokens }: Observed, streamed: boolean): number {
  const framesAreTokens = streamed && (frameTokens !== null || characters <= tokens * LONGEST_TOKEN);
  return framesAreTokens ? tokens : Math.ceil(characters / 4);
}

/** The one place where a reply's events become its figures. A frame is not a token. */
export function measure(record: RequestRecord, seen: Observed, timing: Timing): void {
  const { sentMs, endedMs, streamed, generates } = timing;
  const { outputMs, known } = seen;
  const began = record.status === 'ok' || outputMs.length > 0;
  const outputTokens = generates && began ? (known.outputTokens ?? estimatedOutput(seen, streamed)) : null;
  const counted = known.inputTokens !== undefined && (!generates || known.outputTokens !== undefined);

  record.e2e_ms = roundMs(endedMs - sentMs);
  record.input_tokens = known.inputTokens ?? (began ? timing.contextTokens : null);
  record.output_tokens = outputTokens;
  record.cached_tokens = known.cachedTokens ?? null;
  record.reasoning_tokens = known.reasoningTokens;
  if (began) record.token_source = counted ? 'server' : 'estimate';

  const first = streamed ? outputMs[0] : undefined;
  record.ttft_ms = first === undefined ? null : roundMs(first - sentMs);
  record.time_to_answer_ms = first === undefined || seen.answerMs === null ? null : roundMs(seen.answerMs - sentMs);
  record.tpot_ms = null;
  if (first === undefined) return;

  const unstreamed = seen.sawReasoning ? 0 : (known.reasoningTokens ?? 0);
  const laterTokens = (outputTokens ?? 0) - unstreamed - seen.firstFrameTokens;
  if (outputMs.length > 1 && laterTokens > 0)
    record.tpot_ms = roundMs(((outputMs.at(-1) as number) - first) / laterTokens);
  const gaps: number[] = [];
  for (let frame = 1; frame < outputMs.length; frame++)
    gaps.push(roundMs((outputMs[frame] as number) - (outputMs[frame - 1] as number)));
  record.itl_ms = gaps;
  record.frame_tokens = seen.frameTokens ?? undefined;
}
