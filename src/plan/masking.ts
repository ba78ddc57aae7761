import { isDeepStrictEqual } from 'node:util';
import { isPair, isScalar, visit } from 'yaml';
import type { Problem } from '../core/errors';
import { dig, isObject } from '../core/json';
import type { Json } from '../core/record';
import { isSecretName, MASK, type Redact, redactJson, redactor } from '../core/secrets';
import type { Path, Source } from './source';

const URL_CREDENTIALS = /\b[a-z][a-z0-9+]{0,15}:\/\/([^/\s]{1,2000})@/gi;
const NAMED_VALUE = /(?:^|[?&\s])-{0,2}([\w.-]{1,64})=([^&#\s]+)/g;

/** `tls.key` is a path, and these maps are keyed by the user's own names for other things. */
const NOT_SECRET_UNDER = ['tls', 'columns', 'where'];

export function isSecretPath(path: Path): boolean {
  const names = path.filter((key) => typeof key === 'string');
  return isSecretName(names.at(-1) ?? '') && !NOT_SECRET_UNDER.includes(names.at(-2) ?? '');
}

function decoded(text: string): string {
  return new URLSearchParams(`value=${text.replaceAll('+', '%2B').replaceAll('&', '%26')}`).get('value') ?? text;
}

/** The secrets inside a URL or a command's argument. */
function secretsInside(text: string): string[] {
  const credentials = [...text.matchAll(URL_CREDENTIALS)].flatMap(([, pair = '']) => {
    const password = pair.slice(pair.indexOf(':') + 1);
    return [
      pair,
      password,
      decoded(password),
      Buffer.from(decoded(pair.includes(':') ? pair : `${pair}:`)).toString('base64'),
    ];
  });
  const named = [...text.matchAll(NAMED_VALUE)].flatMap(([, name = '', value = '']) =>
    isSecretName(name) ? [value, decoded(value)] : [],
  );
  return [...credentials, ...named];
}

/** Learns a plan's secrets, from where they stand, and masks them. */
export class Secrets {
  private readonly known = new Set<string>();

  get list(): string[] {
    return [...this.known];
  }

  /** The whole value is secret, or for a reference its fallback. */
  add(value: unknown): void {
    if (Array.isArray(value)) for (const item of value) this.add(item);
    if (typeof value !== 'string' && typeof value !== 'number') return;
    const text = String(value).trim();
    const literal = text.includes('${')
      ? [...text.matchAll(/:-([^{}]+)\}/g)].map(([, fallback = '']) => fallback)
      : [text];
    for (const secret of literal) this.known.add(secret.replace(/^(Bearer|Basic|Token) +/i, ''));
    for (const line of literal.flatMap((secret) => (/[\r\n]/.test(secret) ? secret.split(/[\r\n]+/) : [])))
      this.known.add(line);
  }

  learn(value: unknown, path: Path = []): void {
    const prose = path.includes('prompts') || ['system', 'template', 'description'].includes(path.at(-1) as string);
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) {
        const flag = String(value[index - 1]);
        if (/^--?[\w-]+$/.test(flag) && isSecretName(flag)) this.add(item);
        this.learn(item, [...path, index]);
      }
    } else if (isObject(value)) {
      for (const [key, item] of Object.entries(value)) this.learn(item, [...path, key]);
    } else if (isSecretPath(path)) {
      this.add(value);
    } else if (typeof value === 'string' && !prose) {
      for (const secret of secretsInside(value)) if (!secret.includes('${')) this.known.add(secret);
    }
  }

  private get redact(): Redact {
    const redact = redactor(this.list);
    return (text) =>
      redact(text).replace(URL_CREDENTIALS, (url, pair: string) =>
        pair.includes('${') ? url : url.replace(`${pair}@`, `${MASK}@`),
      );
  }

  maskText(text: string): string {
    return this.known.has(text) && text !== '' ? MASK : this.redact(text);
  }

  /** `name=value` from the command line. `values` has each as it was parsed. */
  maskSetting(setting: string, values: Record<string, unknown>): string {
    const name = setting.slice(0, setting.indexOf('='));
    const masked = dig(this.maskValue({ [name]: values[name] }), name);
    if (isDeepStrictEqual(masked, values[name])) return this.redact(setting);
    return `${name}=${typeof masked === 'string' ? masked : JSON.stringify(masked)}`;
  }

  /** By value, and by place too: a key that is too short to be masked everywhere is still masked where it is given. */
  maskValue(value: unknown): Json {
    const byPlace = (item: unknown, path: Path): unknown => {
      if (Array.isArray(item)) return item.map((inner, index) => byPlace(inner, [...path, index]));
      if (isObject(item))
        return Object.fromEntries(Object.entries(item).map(([key, inner]) => [key, byPlace(inner, [...path, key])]));
      const secret = this.known.has(String(item)) && String(item).length >= 4;
      return secret || (isSecretPath(path) && item && item !== true) ? MASK : item;
    };
    return redactJson(byPlace(value, []) as Json, this.redact);
  }

  /** Keeps the plan's own layout and comments, and leaves it valid YAML. */
  maskSource({ document, text }: Source): string {
    const { redact } = this;
    const edits: { from: number; to: number; text: string }[] = [];
    visit(document, {
      Scalar: (key, { value, range }, ancestors) => {
        if (key === 'key' || !range) return;
        const path = ancestors.flatMap((node) => (isPair(node) && isScalar(node.key) ? [String(node.key.value)] : []));
        const written = String(value);
        const masked =
          isSecretPath(path) && value && value !== true && !written.includes('${') ? MASK : redact(written);
        const lineEnd = text[range[1] - 1] === '\n' ? '\n' : '';
        if (masked !== written) edits.push({ from: range[0], to: range[1], text: JSON.stringify(masked) + lineEnd });
      },
    });
    const edited = edits.reduceRight(
      (whole, edit) => whole.slice(0, edit.from) + edit.text + whole.slice(edit.to),
      text,
    );
    return edited.replace(/(^|\s)#.*/g, redact);
  }

  maskProblem({ message, excerpt, ...place }: Problem): Problem {
    return { ...place, message: this.redact(message), excerpt: excerpt && this.redact(maskLine(excerpt)) };
  }
}

/** For a line that could not be parsed, or whose key is misspelt: all that follows a name that looks secret. */
export function maskLine(line: string): string {
  const secret = [...line.slice(0, 1000).matchAll(/([\w-]+)["']?[:=,\s]+/g)].find(
    ([, name = '']) => isSecretName(name) || /api|key|auth|bearer/i.test(name),
  );
  const at = secret ? secret.index + secret[0].length : line.length;
  return at < line.length && !/^["']?\$\{[\w.]+\}["']?\s*$/.test(line.slice(at)) ? line.slice(0, at) + MASK : line;
}
