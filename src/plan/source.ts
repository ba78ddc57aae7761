import {
  type Alias,
  type Document,
  isAlias,
  isMap,
  isNode,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseDocument,
  type YAMLError,
} from 'yaml';
import { InputError, type Problem } from '../util/errors';
import { checkTokens, checkTree, keyText, offsetOf, type Refuse } from './bounds';

export type Path = readonly (string | number)[];

const SYNTAX_ERRORS_SHOWN = 10;

const SYNTAX_HINTS: [line: RegExp, hint: string][] = [
  [/^[^[{]*(?<!\$)[[{].*(?<!["'])\$\{/, 'Inside { } or [ ], put a ${reference} in quotes.'],
  [/: +\{\{\w+\}\}/, 'Put a value that starts with {{ in quotes.'],
  [/\u00a0/, 'This line has a no-break space, as text copied from a page may: type a plain one.'],
  [/^```/, 'Leave out the Markdown fence.'],
];

function parsed(text: string): Document {
  // The library makes an Error of every stray mark, and their stacks could fill the memory.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    // Only what JSON can hold. The library's own search for a repeated key takes quadratic time.
    return parseDocument(text, {
      schema: 'core',
      resolveKnownTags: false,
      merge: true,
      stringKeys: true,
      uniqueKeys: false,
      prettyErrors: false,
    });
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** A plan's text, parsed, with the line of every value in it. */
export class PlanSource {
  readonly document: Document;
  readonly value: unknown;
  readonly text: string;
  private readonly targets: Map<Alias, Node>;
  private readonly lines: string[];
  private readonly counter = new LineCounter();

  constructor(
    readonly file: string,
    text: string,
  ) {
    this.text = text.replace(/\r\n?/g, '\n');
    this.lines = this.text.trimEnd().split('\n');
    let start = 0;
    for (const line of this.lines) {
      this.counter.addNewLine(start);
      start += line.length + 1;
    }
    const refuse: Refuse = (offset, message) => {
      throw new InputError(this.problemAt(offset, message));
    };
    checkTokens(this.text, refuse);
    this.document = parsed(this.text);
    const errors = [...this.document.errors, ...this.document.warnings].slice(0, SYNTAX_ERRORS_SHOWN);
    const problems = errors.map((error) => this.syntaxProblem(error));
    if (problems.length > 0)
      throw new InputError(problems.filter(({ line }, index) => line !== problems[index - 1]?.line));
    this.targets = checkTree(this.document.contents, refuse);
    this.value = this.document.toJS({ maxAliasCount: -1 });
  }

  /** At the deepest part of the path that is written in the file, through aliases and merges. */
  problem(path: Path, message: string): Problem {
    let node: unknown = this.document.contents;
    let offset = offsetOf(node);
    for (const key of path) {
      node = this.resolve(node);
      const pair = this.pairOf(node, String(key));
      const marker: unknown = isSeq(node) ? node.items[Number(key)] : pair?.key;
      if (!isNode(marker)) break;
      offset = offsetOf(marker);
      node = pair ? pair.value : marker;
    }
    return this.problemAt(offset, message);
  }

  private syntaxProblem({ code, message, pos }: YAMLError): Problem {
    // After a colon the library quotes the text, which may be a secret.
    const cause =
      code === 'MULTIPLE_DOCS' ? 'a plan is one document, and "---" starts another' : message.split(': ')[0];
    const problem = this.problemAt(pos[0], `not valid YAML: ${cause}`);
    const hint = SYNTAX_HINTS.find(([line]) => line.test(problem.excerpt?.slice(0, 1000) ?? ''))?.[1];
    return hint ? { ...problem, message: `${problem.message}. ${hint}` } : problem;
  }

  private problemAt(offset: number, message: string): Problem {
    const { line } = this.counter.linePos(offset);
    return { file: this.file, line, message, excerpt: this.lines[line - 1] };
  }

  private resolve(node: unknown): unknown {
    return isAlias(node) ? this.targets.get(node) : node;
  }

  private pairOf(node: unknown, key: string): Pair | undefined {
    if (!isMap<Node>(node)) return undefined;
    const named = (name: string): Pair[] => node.items.filter((pair) => keyText(pair.key) === name);
    const merged = named('<<').flatMap(({ value }) => (isSeq(value) ? value.items : [value]));
    return named(key)[0] ?? merged.map((other) => this.pairOf(this.resolve(other), key)).find(Boolean);
  }
}
