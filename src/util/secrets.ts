export const MASK = '***';

/** Masking a shorter one wherever it occurs would garble everything else, and reveal it by doing so. */
const SHORTEST_MASKED = 4;

/** One that is shorter is masked only as a word of its own, so that the key `1234` spares the port 12345. */
const SHORTEST_MASKED_IN_A_WORD = 8;

const SECRET_NAME =
  /(authori[sz]ation|cookie|secret|passw(or)?d|passphrase|credential|signature|(api|access|secret)-?(key|token))s?(-?\d+)?$|(^|-)(auth|key|token|pass|sig|jwt)(-?\d+)?$/;
const ORDINARY_NAME =
  /(^|-)((eos|bos|pad|unk|stop|end|first|last|per|max|min)-token|(cache|routing|sort|idempotency)-key)$/;

/** Whether a header, variable, flag or query key of this name holds a secret. `max_tokens` and `key_file` do not. */
export function isSecretName(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1-$2')
    .replace(/[^a-z\d]/gi, '-')
    .toLowerCase();
  return SECRET_NAME.test(words) && !ORDINARY_NAME.test(words);
}

export type Redact = (text: string) => string;

/** Masks each secret as it is, and as a server might echo it in JSON or a URL. */
export function redactor(secrets: readonly string[]): Redact {
  const forms = secrets
    .filter((secret) => secret.length >= SHORTEST_MASKED)
    .flatMap((secret) => {
      const escaped = JSON.stringify(secret).slice(1, -1);
      const inForm = new URLSearchParams({ '': secret }).toString().slice(1);
      const inQuery = new URL(`http://host/?${secret.replaceAll('#', '%23')}`).search.slice(1) || secret;
      return [secret, escaped, escaped.replaceAll('/', '\\/'), inForm, inForm.replaceAll('+', '%20'), inQuery];
    });
  const patterns = [...new Set(forms)].sort((a, b) => b.length - a.length).map(patternOf);
  return (text) => patterns.reduce<string>((masked, pattern) => masked.replaceAll(pattern, MASK), text);
}

function patternOf(secret: string): string | RegExp {
  const isShortWord = secret.length < SHORTEST_MASKED_IN_A_WORD && /^[a-z\d]+$/i.test(secret);
  // An escape before it, as in `Bearer%20abcd`, is no part of the word.
  return isShortWord ? new RegExp(`(?<=^|[^a-zA-Z\\d]|%\\w\\w|\\\\\\w)${secret}(?![a-zA-Z\\d])`, 'g') : secret;
}

export function redactJson<Value>(value: Value, redact: Redact): Value {
  return JSON.parse(JSON.stringify(value), (_key, item) => (typeof item === 'string' ? redact(item) : item));
}
