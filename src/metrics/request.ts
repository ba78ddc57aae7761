import type { DistributionName } from '../core/check';
import type { Slo } from '../core/outline';
import type { RequestRecord } from '../core/record';
import { roundMs } from '../core/units';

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

function silenceMs({ e2e_ms = 0, ttft_ms, itl_ms = [] }: RequestRecord): number {
  return isNumber(ttft_ms) ? itl_ms.reduce((left, gap) => left - gap, e2e_ms - ttft_ms) : 0;
}

export function longestGap(record: RequestRecord): Maybe {
  return record.itl_ms?.length ? record.itl_ms.reduce((most, gap) => Math.max(most, gap)) : null;
}

/** For a request that was cut off: what each latency had reached by then. */
export const AGE_OF: Partial<Record<DistributionName, (record: RequestRecord) => Maybe>> = {
  ttft: (record) => record.ttft_ms ?? record.e2e_ms,
  time_to_answer: (record) => record.time_to_answer_ms ?? record.e2e_ms,
  tpot: (record) => record.tpot_ms,
  itl: (record) => roundMs(Math.max(longestGap(record) ?? 0, silenceMs(record))),
  e2e: VALUE_OF.e2e,
  wait: VALUE_OF.wait,
  ttft_from_due: (record) => fromDue(record, record.ttft_ms ?? record.e2e_ms),
  e2e_from_due: VALUE_OF.e2e_from_due,
};

/** Null for a request that says nothing either way. */
export function meetsSlo(record: RequestRecord, slo: Slo | undefined, openLoop: boolean): boolean | null {
  const { status } = record;
  if (!slo || status === 'cancelled' || record.due_ms === null) return null;
  if (status !== 'unfinished' && status !== 'ok') return false;
  const queuedMs = openLoop ? (record.wait_ms ?? 0) + (record.lag_ms ?? 0) : 0;
  const e2e = (record.e2e_ms ?? 0) + queuedMs;
  // Where nothing was streamed, the first output came with the end.
  const ttft = isNumber(record.ttft_ms) ? record.ttft_ms + queuedMs : e2e;
  const within =
    ttft <= (slo.ttft ?? Infinity) && e2e <= (slo.e2e ?? Infinity) && (record.tpot_ms ?? 0) <= (slo.tpot ?? Infinity);
  return within && status === 'unfinished' ? null : within;
}

/** Calls back with the time and the tokens of each frame. Where frames have no counts, they share the total evenly. */
export function eachFrame(record: RequestRecord, onFrame: (atMs: number, tokens: number) => void): void {
  const { sent_ms = 0, ttft_ms, e2e_ms = 0, itl_ms = [], frame_tokens } = record;
  const tokens = record.output_tokens ?? 0;
  const told = frame_tokens?.reduce((sum, count) => sum + count, 0);
  let atMs = sent_ms + (ttft_ms ?? e2e_ms);
  for (let frame = 0; frame <= itl_ms.length; frame++) {
    onFrame(atMs, told ? (tokens * (frame_tokens?.[frame] ?? 0)) / told : tokens / (itl_ms.length + 1));
    atMs += itl_ms[frame] ?? 0;
  }
}
