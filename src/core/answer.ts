import { asCount, asText, dig, nestsWithin, parseJson } from '../util/json';
import { type Answer, compressionOf, type Endpoint, type HttpFailure } from './endpoint';

const DEEPEST = 100;

export const JSON_TYPE = 'application/json';

/** `url` is the whole URL that was called. */
export type CallResult = (Answer | { failure: HttpFailure }) & { url: string };

/** A request with no body has no `contentType`. */
export function headersFor(endpoint: Endpoint, session: string, contentType?: string): Record<string, string> {
  const headers: Record<string, string> = contentType ? { 'content-type': contentType } : {};
  for (const name in endpoint.headers)
    headers[name] = (endpoint.headers[name] as string).replaceAll('{{session}}', session);
  return headers;
}

/** The error in a body, or in the first event of a stream. vLLM and some gateways send one with status 200. */
function refusalIn(text: string): unknown {
  if (!text.includes('"error"')) return undefined;
  const body = parseJson(/^data:(.*)/.exec(text)?.[1] ?? text);
  const error = dig(body, 'object') === 'error' ? body : dig(body, 'error');
  const isEmpty = !error || (typeof error === 'object' && Object.keys(error).length === 0);
  return isEmpty ? undefined : error;
}

function isAccepting({ status }: Answer): boolean {
  return status >= 200 && status < 300;
}

/** A 2xx status, with no refusal in the body. */
export function succeeded(result: CallResult): result is CallResult & Answer & { status: 200 } {
  return 'status' in result && isAccepting(result) && refusalIn(result.text) === undefined;
}

/** The status that the server meant: a refusal inside a 2xx may give its own. Undefined where nothing answered. */
export function statusOf(result: CallResult): number | undefined {
  if ('failure' in result) return undefined;
  const code = isAccepting(result) ? (asCount(dig(refusalIn(result.text), 'code')) ?? 0) : 0;
  return code >= 400 && code < 600 ? code : result.status;
}

/** Whether a server's value can be written out again: `JSON.parse` takes any depth, but `JSON.stringify` does not. */
export function isShallow(value: unknown): boolean {
  return nestsWithin(value, DEEPEST);
}

/** The message in any of the shapes that servers give their errors. */
export function errorMessage(body: unknown): string | undefined {
  const error = dig(body, 'error') ?? dig(body, 'detail') ?? (dig(body, 'message') === undefined ? undefined : body);
  if (error === undefined || error === null) return undefined;
  return asText(error) ?? asText(dig(error, 'message')) ?? (isShallow(error) ? JSON.stringify(error) : 'an error');
}

export function describeAnswer({ status, headers, text }: Answer): string {
  const redirect = status < 400 && headers.location ? `a redirect to ${headers.location}, which is never followed` : '';
  const compression = compressionOf(headers);
  const body = compression ? `a body compressed with ${compression}` : (errorMessage(parseJson(text)) ?? text.trim());
  const message = redirect || body;
  return message ? `HTTP ${status}: ${message}` : `HTTP ${status}`;
}

export function describeResult(result: CallResult): string {
  return 'failure' in result ? result.failure.message : describeAnswer(result);
}

/** Servers' messages are masked before they are cut, so that no half of a key is left. */
export function shortMessage(message: string, redact: (text: string) => string): string {
  const masked = redact(message);
  return masked.length > 500 ? `${masked.slice(0, 500)}…` : masked;
}
