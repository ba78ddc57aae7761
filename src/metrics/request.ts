import type { DistributionName } from '../core/check';
import { arrivalGaps, type RequestRecord } from '../core/record';
import { roundMs } from '../util/units';

// What one record says.

type Maybe = number | null | undefined;

export type PerRequest = Exclude<DistributionName, 'itl'>;

const isNumber = (value: Maybe): value is number => typeof value === 'number';

function fromDue({ wait_ms = 0, lag_ms = 0 }: RequestRecord, ms: Maybe): Maybe {
  return isNumber(ms) ? roundMs(ms + wait_ms + lag_ms) : null;
}

function perSecond(tokens: Maybe, ms: Maybe): Maybe {
  return isNumber(tokens) && ms ? (1000 * tokens) / ms : null;
}

export const VALUE_OF: Record<PerRequest, (record: RequestRecord) => Maybe> = {
  ttft: (record) => record.ttft_ms,
  time_to_answer: (record) => record.time_to_answer_ms,
  tpot: (record) => record.tpot_ms,
  e2e: (record) => record.e2e_ms,
  wait: (record) => record.wait_ms,
  lag: (record) => record.lag_ms,
  ttft_from_due: (record) => fromDue(record, record.ttft_ms),
  e2e_from_due: (record) => fromDue(record, record.e2e_ms),
  model_load: (record) => record.load_ms,
  decode_tps: (record) => perSecond(1, record.tpot_ms),
  e2e_tps: (record) => perSecond(record.output_tokens, record.e2e_ms),
  input_tokens: (record) => record.input_tokens,
  output_tokens: (record) => record.output_tokens,
  cached_tokens: (record) => record.cached_tokens,
};

export function longestGap(record: RequestRecord): Maybe {
  return record.itl_ms?.length ? record.itl_ms.reduce((most, gap) => Math.max(most, gap)) : null;
}

/** Calls back with the time and the tokens of each frame. Where frames have no counts, they share the total evenly. */
export function eachFrame(record: RequestRecord, onFrame: (atMs: number, tokens: number) => void): void {
  const { sent_ms = 0, ttft_ms, e2e_ms = 0, frame_tokens } = record;
  const gaps = arrivalGaps(record);
  const tokens = record.output_tokens ?? 0;
  const told = frame_tokens?.reduce((sum, count) => sum + count, 0);
  let atMs = sent_ms + (ttft_ms ?? e2e_ms);
  for (let frame = 0; frame <= gaps.length; frame++) {
    onFrame(atMs, told ? (tokens * (frame_tokens?.[frame] ?? 0)) / told : tokens / (gaps.length + 1));
    atMs += gaps[frame] ?? 0;
  }
}
