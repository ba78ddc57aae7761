import { randomUUID } from 'node:crypto';

/** What stood for `{{request}}` and `{{traceparent}}` in the headers of one attempt. */
export interface RequestIds {
  request?: string;
  traceparent?: string;
}

const PLACEHOLDER = /\{\{(request|traceparent)\}\}/g;

export function asksForIds(headers: Readonly<Record<string, string>>): boolean {
  return Object.values(headers).some((value) => value.search(PLACEHOLDER) >= 0);
}

/**
 * Fills in new ids. They are random and not seeded, so that no two runs, threads, shards or attempts share one. The
 * trace's id has the digits of the request's, so either leads to the other.
 */
export function withIds(written: Record<string, string>): { headers: Record<string, string>; ids: RequestIds } {
  const request = randomUUID();
  const digitsOf = (uuid: string): string => uuid.replaceAll('-', '');
  const fresh = { request, traceparent: `00-${digitsOf(request)}-${digitsOf(randomUUID()).slice(16)}-01` };
  const ids: RequestIds = {};
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(written)) {
    headers[name] = value.replace(PLACEHOLDER, (_all, which: keyof RequestIds) => {
      ids[which] = fresh[which];
      return fresh[which];
    });
  }
  return { headers, ids };
}
