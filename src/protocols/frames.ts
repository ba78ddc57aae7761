import { errorMessage } from '../core/call';
import { isObject, parseJson } from '../core/json';
import type { ReplyEvents } from './protocol';

export type Frame = Record<string, unknown>;

export const END_MARKER = '[DONE]';

/** The frame as an object. Undefined once it has been reported as an error or as malformed. */
export function parseFrame(text: string, events: ReplyEvents): Frame | undefined {
  const frame = parseJson(text);
  if (!isObject(frame)) events.fail('malformed', `expected a JSON object, got: ${text || 'nothing'}`);
  else if (frame.error || frame.object === 'error') events.fail('stream_error', errorMessage(frame) ?? text);
  else return frame;
  return undefined;
}

export function asIds(value: unknown): number[] | undefined {
  return Array.isArray(value) && value.every(Number.isSafeInteger) ? value : undefined;
}
