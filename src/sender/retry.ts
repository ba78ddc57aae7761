import type { Retries } from '../core/plan';
import type { Attempt } from './attempt';

function isPassing({ reply: { outputMs, failure }, httpStatus }: Attempt): boolean {
  if (outputMs.length > 0) return false;
  if (failure?.status === 'connection_error') return true;
  // A server that has already sent its 200 gives the status of a refusal in the first frame.
  const status = (failure?.status === 'http_error' ? httpStatus : failure?.code) ?? 0;
  return status === 408 || status === 429 || status >= 500;
}

/** `Retry-After` is a number of seconds or a date. */
function askedWaitMs({ headers }: Attempt, wallNowMs: number): number {
  const value = String(headers['retry-after'] ?? '').trim();
  return (/^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - wallNowMs) || 0;
}

export interface Tries {
  attempts: number;
  sinceFirstMs: number;
  wallNowMs: number;
  /** From 0 to 1. */
  jitter: number;
}

/** How long to wait before another attempt. Undefined if there is to be none. */
export function retryWaitMs(retries: Retries, failed: Attempt, tries: Tries): number | undefined {
  if (tries.attempts > retries.count || !(retries.onAny || isPassing(failed))) return undefined;
  const waitMs = Math.max(retries.waitMs * (0.5 + tries.jitter), askedWaitMs(failed, tries.wallNowMs));
  return tries.sinceFirstMs + waitMs <= retries.withinMs ? waitMs : undefined;
}
