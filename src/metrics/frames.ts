import { arrivalGaps, type RequestRecord } from '../core/record';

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
