import type { Json } from './record';

export const MASK = '***';

/** Masking a shorter one wherever it occurs would garble everything else, and reveal it by doing so. */
const SHORTEST_MASKED = 4;

/** Whether a header, variable, flag or query key of this name holds a secret. `max_tokens` does not. */
export function isSecretName(name: string): boolean {
  return /authorization|cookie|secret|passw|credential|signature|api.?key|(^|[^a-z])(auth|key|token|sig|jwt)($|[^a-z])/i.test(
    name.replace(/([a-z])([A-Z])/g, '$1-$2'),
  );
}

export type Redact = (text: string) => string;

/** Masks each secret as it is, and as a server might echo it in JSON or a URL. */
export function redactor(secrets: readonly string[]): Redact {
  const forms = secrets
    .filter((secret) => secret.length >= SHORTEST_MASKED)
    .flatMap((secret) => {
      const escaped = JSON.stringify(secret).slice(1, -1);
      return [secret, escaped, escaped.replaceAll('/', '\\/'), new URLSearchParams({ '': secret }).toString().slice(1)];
    });
  const longestFirst = [...new Set(forms)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((masked, form) => masked.replaceAll(form, MASK), text);
}

export function redactJson<Value extends Json>(value: Value, redact: Redact): Value {
  return JSON.parse(JSON.stringify(value), (_key, item) => (typeof item === 'string' ? redact(item) : item));
}
