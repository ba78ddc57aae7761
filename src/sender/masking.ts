import type { HttpRequest, ResponseHeaders } from '../core/endpoint';
import { urlAt } from '../core/endpoint';
import type { BodyChange, KeptRequest } from '../core/failure-record';
import { LIMITS } from '../core/limits';
import { isSecretName, MASK, type Redact } from '../util/secrets';

// What may be written down of a request and its reply.

/** More than half of any secret or short echo, which a cut through it would leave unrecognised. */
export const MARGIN = 4096;
const SCHEME = /^(Bearer|Basic|Token) +/i;
const ONLY_AN_ID = /^\{\{\w+\}\}$/;

/**
 * Cleans the start of a text that may be of any length. `more` says that the text itself is only a start. What lies
 * next to a cut is dropped after cleaning.
 */
export function cleanStart(
  text: string,
  length: number,
  clean: (text: string) => string,
  more = false,
): { text: string; more: boolean } {
  const read = text.slice(0, length + MARGIN);
  const cleaned = clean(read);
  if (!more && read === text) return { text: cleaned, more: false };
  let same = 0;
  while (same < MARGIN && same < cleaned.length && cleaned.at(-1 - same) === read.at(-1 - same)) same++;
  return { text: cleaned.slice(0, cleaned.length - same), more: true };
}

/** Masks a body, takes out what it echoes, and then cuts it. */
export function keptBody(
  whole: string,
  redact: Redact,
  { removeEchoes = String, more = false }: { removeEchoes?: (text: string) => string; more?: boolean } = {},
): { body: string; changes: BodyChange[] } {
  const changes: BodyChange[] = [];
  const clean = (text: string): string => {
    const masked = redact(text);
    const bare = removeEchoes(masked);
    if (bare !== masked) changes.push('withheld');
    if (masked !== text) changes.push('masked');
    return bare;
  };
  const start = cleanStart(whole, LIMITS.keptBodyBytes, clean, more);
  const { read } = new TextEncoder().encodeInto(start.text, new Uint8Array(LIMITS.keptBodyBytes));
  if (start.more || read < start.text.length) changes.push('cut');
  return { body: start.text.slice(0, read), changes };
}

/** The URL and headers with their secrets masked. `secretVariables` holds the environment's secrets by their names. */
export function maskedHead(
  { endpoint, method, path, headers }: HttpRequest,
  redact: Redact,
  secretVariables: Readonly<Record<string, string>> = {},
): Pick<KeptRequest, 'method' | 'url' | 'headers' | 'variables' | 'proxy'> {
  const variables: Record<string, string> = {};
  const traced = (place: string, sent: string, masked: string): string => {
    const restores = ([, secret]: [string, string]): boolean => masked.split(MASK).join(secret) === sent;
    const [name] = (masked !== sent && Object.entries(secretVariables).find(restores)) || [];
    if (name) variables[place] = name;
    return masked;
  };
  const shown = Object.entries(headers).map(([name, value]) => {
    // A key that is too short to be masked everywhere is still masked in its own place.
    const isSecret = isSecretName(name) && value !== '' && !ONLY_AN_ID.test(endpoint.headers[name] ?? '');
    const hidden = isSecret || redact(value) !== value;
    return [name, hidden ? traced(name, value, (SCHEME.exec(value)?.[0] ?? '') + MASK) : value];
  });
  const url = urlAt(endpoint, path);
  const byName = url.replace(/(?<=[?&])([^=&]+)=[^&]+/g, (all, name) => (isSecretName(name) ? `${name}=${MASK}` : all));
  return {
    method,
    url: traced('url', url, redact(byName)),
    headers: Object.fromEntries(shown),
    variables: Object.keys(variables).length > 0 ? variables : undefined,
    proxy: endpoint.proxy?.replace(/(?<=:\/\/).*@/, `${MASK}@`),
  };
}

export function maskedReplyHeaders(headers: ResponseHeaders, clean: (text: string) => string): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [
      name,
      isSecretName(name) ? MASK : clean([value].flat().join(', ')),
    ]),
  );
}
