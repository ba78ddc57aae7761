import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  type Pair,
  Parser,
  parseDocument,
} from 'yaml';
import { InputError, messageOf, type Problem } from '../core/errors';
import { LIMITS } from '../core/limits';

export type Path = readonly (string | number)[];

/** Stops at once, where building the whole tree first would take seconds and overflow the stack. */
function nestsTooDeep(text: string): boolean {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (parser.stack.length > LIMITS.planDepth) return true;
  }
  return false;
}

/** Throws at a size or depth that only aliases could have given it. */
export function measureValue(value: unknown, budget = { left: LIMITS.planValues as number }, depth = 0): void {
  if (depth > LIMITS.planDepth) throw new Error(`it nests deeper than the limit of ${LIMITS.planDepth}`);
  if (--budget.left < 0) throw new Error(`it expands to more than the limit of ${LIMITS.planValues} values`);
  if (typeof value === 'object' && value !== null)
    for (const inner of Object.values(value)) measureValue(inner, budget, depth + 1);
}

/** A plan's text, parsed, with the line of every value in it. */
export class Source {
  readonly document: Document;
  readonly value: unknown;
  private readonly counter = new LineCounter();
  private readonly lines: string[];

  constructor(
    readonly file: string,
    readonly text: string,
  ) {
    if (nestsTooDeep(text))
      throw new InputError({ file, message: `the plan nests deeper than the limit of ${LIMITS.planDepth}` });
    this.lines = text.split(/\r?\n/);
    this.document = parseDocument(text, {
      merge: true,
      lineCounter: this.counter,
      prettyErrors: false,
      stringKeys: true,
    });
    const problems = [...this.document.errors, ...this.document.warnings].map(({ message, pos }) => {
      const problem = this.problemAt(pos[0], `not valid YAML: ${message}`);
      if (/[[{].*[^"']\$\{/.test(problem.excerpt ?? ''))
        problem.message += '. Inside { } or [ ], put a ${reference} in quotes.';
      return problem;
    });
    if (problems.length > 0)
      throw new InputError(
        problems.filter((problem, index) => problem.line !== problems[index - 1]?.line).slice(0, 10),
      );
    try {
      this.value = this.document.toJS({ maxAliasCount: LIMITS.planAliases });
      measureValue(this.value);
    } catch (error) {
      const aliases = /Excessive alias/.test(messageOf(error));
      throw new InputError({
        file,
        message: aliases
          ? `the plan's aliases expand past the limit of ${LIMITS.planAliases}`
          : `the plan cannot be read: ${messageOf(error)}`,
      });
    }
  }

  /** At the deepest part of the path that is written in the file, through aliases and merges. */
  problem(path: Path, message: string): Problem {
    let node: unknown = this.document.contents;
    let offset = isNode(node) ? (node.range?.[0] ?? 0) : 0;
    for (const key of path) {
      node = this.resolve(node);
      const pair = this.pairOf(node, key);
      const marker: unknown = isSeq(node) ? node.items[Number(key)] : pair?.key;
      if (!isNode(marker)) break;
      offset = marker.range?.[0] ?? offset;
      node = pair ? pair.value : marker;
    }
    return this.problemAt(offset, message);
  }

  private problemAt(offset: number, message: string): Problem {
    const line = Math.max(1, this.counter.linePos(offset).line);
    return { file: this.file, line, message, excerpt: this.lines[line - 1] };
  }

  private resolve(node: unknown): unknown {
    return isAlias(node) ? node.resolve(this.document) : node;
  }

  private pairOf(node: unknown, key: string | number): Pair | undefined {
    if (!isMap<Node>(node)) return undefined;
    const named = (name: string): Pair[] =>
      node.items.filter((pair) => isScalar(pair.key) && (pair.key.source ?? pair.key.value) === name);
    const merged = named('<<').flatMap(({ value }) => (isSeq(value) ? value.items : [value]));
    return named(String(key))[0] ?? merged.map((other) => this.pairOf(this.resolve(other), key)).find(Boolean);
  }
}
