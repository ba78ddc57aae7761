import { isDeepStrictEqual } from 'node:util';
import { isPair, isScalar, isSeq, visit } from 'yaml';
import type { Json } from '../core/record';
import type { Problem } from '../util/errors';
import { dig, isObject } from '../util/json';
import { isSecretName, MASK, type Redact, redactor } from '../util/secrets';
import { keyText } from './bounds';
import {
  isPlaceholder,
  isSecretFlag,
  maskComment,
  maskLine,
  maskLookalikes,
  partsOfHeader,
  secretsInside,
} from './secret-text';
import type { PlanSource } from './source';
import { type Environment, referencesIn, withoutReferences } from './variables';

/** The keys that lead to a value. An argument has the secret flag before it as its last. */
type Names = readonly string[];

/** `tls.key` is a path, and these maps are keyed by the user's own names for other things. */
const NOT_SECRET_UNDER = ['tls', 'columns', 'mix'];
const PROSE = ['prompts', 'system', 'template', 'description'];
/** Of text that may be ordinary: a variable that the plan never names, or what stands beside a reference. */
const SHORTEST_LIKELY = 12;
/** How many variables a secret is followed through. */
const STEPS_FOLLOWED = 8;

const namesOfItem = (names: Names, previous: unknown, item: unknown): Names =>
  isSecretFlag(previous) && !String(item).startsWith('-') ? [...names, previous] : names;

function mapLeaves(value: unknown, names: Names, change: (leaf: unknown, names: Names) => unknown): unknown {
  if (Array.isArray(value))
    return value.map((item, index) => mapLeaves(item, namesOfItem(names, value[index - 1], item), change));
  if (!isObject(value)) return change(value, names);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapLeaves(item, [...names, key], change)]),
  );
}

/** Learns a plan's secrets, from where they stand, and masks them. */
export class Secrets {
  private readonly known = new Set<string>();
  /** Each `name` or `name.key` that is referred to where a secret stands. */
  private readonly variables = new Set<string>();
  /** The environment variables that the plan takes secrets from, with their values. */
  readonly byVariable: Record<string, string> = {};
  private redaction?: Redact;

  /** A launched server inherits the environment, and may print it. */
  constructor(private readonly env: Environment) {
    for (const [name, value = ''] of Object.entries(env)) {
      if (isSecretName(name) && value.length >= SHORTEST_LIKELY) this.add(value);
      if (/_proxy$/i.test(name)) this.learn(value);
    }
  }

  get list(): string[] {
    return [...this.known];
  }

  get count(): number {
    return this.known.size;
  }

  /** From a value whose variables are filled in. */
  learn(value: unknown): void {
    mapLeaves(value, [], (leaf, names) => {
      for (const secret of this.secretsAt(leaf, names)) this.add(secret);
    });
  }

  /** From a plan as it is written, following references, so that a value that was overridden is known too. */
  learnWritten(value: unknown): void {
    for (let step = 0, before = -1; step < STEPS_FOLLOWED && before < this.variables.size; step++) {
      before = this.variables.size;
      mapLeaves(value, [], (leaf, names) => {
        for (const secret of this.secretsAt(leaf, names)) this.addWritten(secret);
        for (const { variable, written } of referencesIn(String(leaf)))
          if (variable && isSecretName(variable)) this.addWritten(written);
      });
    }
  }

  maskText(text: string): string {
    this.redaction ??= redactor(this.list);
    return this.redaction(text).replace(/(?<=:\/\/)(?![^/\s]*\$\{)[^/\s]+@/g, `${MASK}@`);
  }

  /** By value, and by place too: a key that is too short to be masked everywhere is still masked where it is given. */
  maskValue(value: unknown, names: Names = []): Json {
    return mapLeaves(value, names, (leaf, at) => this.maskLeaf(leaf, at)) as Json;
  }

  /** `name=value` from the command line. `values` has each as it was parsed. */
  maskSetting(setting: string, values: Record<string, unknown>): string {
    const name = setting.slice(0, setting.indexOf('='));
    const masked = this.maskValue(dig(values, name), ['vars', name]);
    if (isDeepStrictEqual(masked, dig(values, name))) return this.maskText(setting);
    return `${name}=${typeof masked === 'string' ? masked : JSON.stringify(masked)}`;
  }

  /** Keeps the plan's own layout and comments, and leaves it valid YAML. */
  maskSource({ document, text }: PlanSource): string {
    const between = (from: number, to?: number): string =>
      text.slice(from, to).replace(/#.*/g, (comment) => maskComment(this.maskText(comment)));
    let masked = '';
    let done = 0;
    visit(document, {
      Scalar: (key, { value, range }, ancestors) => {
        if (!range || range[0] < done) return;
        const parent = ancestors.at(-1);
        const previous = isSeq(parent) ? parent.items[Number(key) - 1] : undefined;
        const names = ancestors.flatMap((node) => (isPair(node) ? keyText(node.key) : []));
        const shown =
          key === 'key' ? value : this.maskLeaf(value, namesOfItem(names, isScalar(previous) && previous.value, value));
        const written = text.slice(range[0], range[1]);
        masked += between(done, range[0]);
        masked += Object.is(shown, value) ? written : JSON.stringify(shown) + (written.endsWith('\n') ? '\n' : '');
        done = range[1];
      },
    });
    return masked + between(done);
  }

  maskProblem({ message, excerpt, ...place }: Problem): Problem {
    return {
      ...place,
      message: maskLookalikes(this.maskText(message)),
      excerpt: excerpt && maskLine(this.maskText(excerpt)),
    };
  }

  private isSecretPlace(names: Names): boolean {
    const variable = names.slice(names[0] === 'vars' ? 1 : names.lastIndexOf('sweep') + 1 || Infinity).join('.');
    if (this.variables.has(variable)) return true;
    return isSecretName(names.at(-1) ?? '') && !NOT_SECRET_UNDER.includes(names.at(-2) ?? '');
  }

  private secretsAt(leaf: unknown, names: Names): string[] {
    if (typeof leaf !== 'string' && typeof leaf !== 'number') return [];
    if (this.isSecretPlace(names)) {
      const text = String(leaf);
      const sentAsHeader = names.at(-2) === 'headers' || names.at(-1) === 'api_key';
      return sentAsHeader && referencesIn(text).length === 0 ? [text, ...partsOfHeader(text)] : [text];
    }
    return typeof leaf === 'number' || PROSE.includes(names.at(-1) ?? '') ? [] : secretsInside(leaf);
  }

  private maskLeaf(leaf: unknown, names: Names): unknown {
    if (typeof leaf !== 'string' && typeof leaf !== 'number') return leaf;
    const text = String(leaf);
    if (text && this.isSecretPlace(names))
      return referencesIn(text).length > 0 ? this.maskText(text).replace(/:-[^{}]+\}/g, `:-${MASK}}`) : MASK;
    const masked = this.maskText(text);
    return masked === text ? leaf : masked;
  }

  private addWritten(text: string): void {
    const references = referencesIn(text);
    if (references.length === 0) return this.add(text);
    for (const { reference, variable, fallback = '' } of references) {
      if (variable === undefined) this.variables.add(reference);
      else for (const value of [dig(this.env, variable) ?? '', fallback]) this.add(String(value));
      if (variable && dig(this.env, variable)) this.byVariable[variable] = String(this.env[variable]);
    }
    for (const literal of withoutReferences(text)) if (literal.length >= SHORTEST_LIKELY) this.add(literal);
  }

  private add(text: string): void {
    const whole = text.trim().replace(/^(Bearer|Basic|Token) +/i, '');
    for (const secret of [whole, ...whole.split(/[\r\n]+/)]) {
      if (isPlaceholder(secret) || this.known.has(secret)) continue;
      this.known.add(secret);
      this.redaction = undefined;
    }
  }
}
