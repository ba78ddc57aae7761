import type { JsonObject } from '../core/record';

/** Where a request from a user's file keeps its text, at any level. */
const TEXT_KEYS = ['messages', 'content', 'text', 'prompt', 'input'];

/** Returns a copy of a recorded request with a tag in front of its first text, so that no cache has seen it. */
export function withTag(holder: JsonObject, tag: string): JsonObject {
  for (const key of TEXT_KEYS) {
    const value = holder[key];
    if (typeof value === 'string') return { ...holder, [key]: tag + value };
    if (!Array.isArray(value) || value.length === 0) continue;
    const [first, ...rest] = value;
    return { ...holder, [key]: [typeof first === 'string' ? tag + first : withTag(first as JsonObject, tag), ...rest] };
  }
  return holder;
}
