import { unescape as percentDecoded } from 'node:querystring';
import { isSecretName, MASK } from '../util/secrets';

// Recognising a secret inside a piece of text.

const URL_CREDENTIALS = /:\/\/([^/\s]{1,2000})@/g;
/** In a query, after a flag, in an assignment for a shell, and in a header. */
const NAMED_VALUES = [
  /[?&]([\w.-]{1,64})=([^&#\s"']+)/g,
  /(?:^|\s)--?([\w.-]{1,64})[= ]["']?([^\s"'-][^\s"']*)/g,
  /(?:^|[\s=])([A-Z][A-Z\d_]{0,63})=["']?([^\s"']+)/g,
  /^([\w.-]{1,64})(?:=|: )((?:Bearer |Basic )?\S+)$/g,
];
/** Only this much of a line is shown in an error. */
const LINE_READ = 1000;

export function isSecretFlag(word: unknown): word is string {
  return typeof word === 'string' && /^--?[\w-]+$/.test(word) && isSecretName(word);
}

/** What people give a server that asks for no key. Masking these everywhere would mask `protocol: ollama`. */
export function isPlaceholder(text: string): boolean {
  return /^(|empty|none|null|true|false|dummy|test|token|bearer|basic|ollama|vllm|sglang|\{\{(session|request|traceparent)\}\})$/i.test(
    text,
  );
}

export function secretsInside(text: string): string[] {
  const credentials = [...text.matchAll(URL_CREDENTIALS)].flatMap(([, pair = '']) => {
    const password = pair.replace(/^(\$\{[^{}]*\}|[^:$])*:/, '');
    if (pair.includes('${')) return [password];
    const basic = Buffer.from(percentDecoded(pair === password ? `${pair}:` : pair)).toString('base64');
    return [password, percentDecoded(password), basic];
  });
  const named = NAMED_VALUES.flatMap((pattern) => [...text.matchAll(pattern)]).flatMap(([, name = '', value = '']) =>
    isSecretName(name) ? [value, percentDecoded(value)] : [],
  );
  return [...credentials, ...named];
}

/** Of a part that nothing names as a secret. Masking `theme=dark` or `v=2024` would garble ordinary text. */
const ORDINARY_PART = /^([a-zA-Z][a-z]{0,6}|\d{1,4})$/;
const SHORTEST_PIECE = 8;

/**
 * What a server may echo of a secret header's value: each cookie or parameter without its name, the credentials
 * without their scheme, the password inside `Basic`, and the long pieces of a signed value such as `id.signature`.
 */
export function partsOfHeader(value: string): string[] {
  const [, basic] = /^Basic +([\w+/=]+)$/i.exec(value.trim()) ?? [];
  const pair = Buffer.from(basic ?? '', 'base64').toString();
  const credentials = pair.includes(':') ? [pair, pair.slice(pair.indexOf(':') + 1) || pair.slice(0, -1)] : [];
  const afterScheme = value.trim().replace(/^[\w-]+ +(?=[^\s=])/, '');
  // A cookie ends only at a semicolon, where a parameter ends at a comma or a space too.
  const items = [...afterScheme.split(';'), ...(afterScheme.match(/("[^"]*"|[^\s;,&"])+/g) ?? [])];
  const values = items.flatMap((item) => {
    // The `=` that pads base64 ends no name.
    const [, name = '', written = ''] = /^(?:([^\s="]+) *= *(?=[^=]))?(.*)$/s.exec(item.trim()) ?? [];
    const part = written.replace(/^"(.*)"$/, '$1');
    const named = isSecretName(name) || /sess|sid$/i.test(name);
    return named || !ORDINARY_PART.test(part) ? [part, percentDecoded(part)] : [];
  });
  const pieces = values.flatMap((part) => part.split(/[.:|]/)).filter(({ length }) => length >= SHORTEST_PIECE);
  return [...credentials, ...values, ...pieces];
}

/** For text from a faulty plan, in which a secret may not stand where it should: what has the shape of one. */
export function maskLookalikes(text: string): string {
  return text
    .replace(/(?<=:\/\/|[\s"'[])(?!\w+:\/\/)[^\s"'/:{]{1,200}:[^\s"'{]{1,200}@/g, `${MASK}@`)
    .replace(/\b(sk-|hf_)[\w-]{8,}/g, MASK);
}

/** A key that has been commented out. */
export function maskComment(comment: string): string {
  return maskLookalikes(comment)
    .replace(/(?<=cookie["']?: ).*=.*/i, MASK)
    .replace(
      /(?<![\w-])([\w-]+)[:=] ?["']?(?:Bearer )?([\w./+=-]{8,})(?=["']?\s*($|[#,}&]))/g,
      (all, name: string, value: string) => (isSecretName(name) ? all.slice(0, -value.length) + MASK : all),
    );
}

/** For a line that may not parse, or whose key is misspelt: the value after any name that looks secret. */
export function maskLine(line: string): string {
  let [masked, rest] = ['', maskLookalikes(line.trim().slice(0, LINE_READ))];
  const inFlow = /(?<!\$)[[{]/.test(rest);
  for (;;) {
    const named = [...rest.matchAll(/(?<![\w-])(?:(--?[\w-]+)["']?[=,\s]+|([\w-]+)["']?\s*[:=]\s*)/g)].find(
      ([, flag, name = '']) => isSecretName(flag ?? name) || /^api[\w-]{0,4}$/i.test(name),
    );
    if (!named) return masked + rest;
    const at = named.index + named[0].length;
    const [value = ''] = (inFlow ? /^("[^"]*"|'[^']*'|\$\{[^{}]*\}|[^,}])*/ : /^.*/).exec(rest.slice(at)) ?? [];
    const harmless = /^["']?(\$\{[\w.]+(:-)?\})?["']?\s*$/.test(value);
    masked += rest.slice(0, at) + (harmless ? value : value.replace(/^.*\S/, MASK));
    rest = rest.slice(at + value.length);
  }
}
