import { dig, isObject } from '../core/json';
import { LIMITS } from '../core/limits';
import { suggest } from '../core/nearest';
import type { Path } from './source';

const REFERENCE = /\$\$\{|\$\{([^{}]*)\}|\$\{/g;
const WHOLE_REFERENCE = /^\$\{([^{}]*)\}$/;

export type Environment = Readonly<Record<string, string | undefined>>;

/** Text from the environment, which becomes a number or a boolean only where one is due. */
class FromEnvironment {
  constructor(readonly text: string) {}
}

class Unfillable extends Error {}

export interface Filled {
  value: unknown;
  problems: { path: Path; message: string }[];
  /** Where text from the environment stands. */
  loose: Path[];
  /** Each variable (or `env.NAME`) that was used, directly or through another, and where. */
  uses: { name: string; path: Path }[];
}

class Filler {
  readonly result: Omit<Filled, 'value'> = { problems: [], loose: [], uses: [] };
  private readonly open: string[] = [];
  private budget: number = LIMITS.planValues;
  private textBudget: number = LIMITS.textLength;

  constructor(
    private readonly vars: Record<string, unknown>,
    private readonly env: Environment,
  ) {}

  /** A string that cannot be filled in stays as it is written. */
  fill(value: unknown, path: Path): unknown {
    if (typeof value !== 'string') return mapInside(value, (item, key) => this.fill(item, [...path, key]));
    try {
      return this.settle(this.expand(value, path), path);
    } catch (error) {
      if (!(error instanceof Unfillable)) throw error;
      this.open.length = 0;
      this.result.problems.push({ path, message: error.message });
      return value;
    }
  }

  private settle(value: unknown, path: Path): unknown {
    if (value instanceof FromEnvironment) {
      this.result.loose.push(path);
      return value.text;
    }
    return mapInside(value, (item, key) => this.settle(item, [...path, key]));
  }

  private expand(value: unknown, path: Path): unknown {
    if (--this.budget < 0)
      throw new Unfillable(`the variables expand to more than the limit of ${LIMITS.planValues} values`);
    if (typeof value !== 'string') return mapInside(value, (item) => this.expand(item, path));
    const whole = WHOLE_REFERENCE.exec(value)?.[1];
    if (whole !== undefined) return this.lookUp(whole.trim(), path);
    let fromEnvironment = false;
    const text = value.replace(REFERENCE, (written, reference?: string) => {
      if (written === '$${') return '${';
      if (reference === undefined) throw new Unfillable('a "${" has no "}". For a literal one, write "$${"');
      const found = this.lookUp(reference.trim(), path);
      fromEnvironment ||= found instanceof FromEnvironment;
      const part = found instanceof FromEnvironment ? found.text : found;
      if (typeof part === 'object')
        throw new Unfillable(
          `${written} is ${part === null ? 'empty' : 'a list or a map'}, and cannot stand inside text`,
        );
      this.textBudget -= String(part).length;
      if (this.textBudget < 0)
        throw new Unfillable(`the variables expand to more than the limit of ${LIMITS.textLength} characters`);
      return String(part);
    });
    return fromEnvironment ? new FromEnvironment(text) : text;
  }

  private lookUp(reference: string, path: Path): unknown {
    const [, variable, fallback] = /^env\.(.*?)(?::-(.*))?$/s.exec(reference) ?? [];
    if (variable !== undefined) {
      this.result.uses.push({ name: `env.${variable}`, path });
      const text = fallback === undefined ? this.env[variable] : this.env[variable] || fallback;
      if (typeof text !== 'string')
        throw new Unfillable(
          `the environment variable ${variable} is not set. Set it, or write \${env.${variable}:-fallback}`,
        );
      return new FromEnvironment(text);
    }
    const [name = '', ...keys] = reference.split('.');
    if (!Object.hasOwn(this.vars, name))
      throw new Unfillable(`"${name}" is not declared under vars. ${suggest(name, Object.keys(this.vars))}`);
    if (this.open.includes(name)) throw new Unfillable(`the variable "${name}" refers to itself`);
    if (this.open.push(name) > LIMITS.planDepth)
      throw new Unfillable(`the variables nest deeper than the limit of ${LIMITS.planDepth}`);
    this.result.uses.push({ name, path });
    let found = this.expand(this.vars[name], path);
    this.open.pop();
    for (const key of keys) {
      const inner = found instanceof FromEnvironment ? undefined : dig(found, key);
      if (inner === undefined)
        throw new Unfillable(
          `"${reference}" has no key "${key}". ${suggest(key, isObject(found) ? Object.keys(found) : [])}`,
        );
      found = inner;
    }
    return found;
  }
}

function mapInside(value: unknown, change: (item: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map(change);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, change(item, key)]))
    : value;
}

/** Fills in every `${...}`. What is filled in is not read again, so text from the environment stays text. */
export function fillVariables(value: unknown, vars: Record<string, unknown>, env: Environment): Filled {
  const filler = new Filler(vars, env);
  return { value: filler.fill(value, []), ...filler.result };
}
