/** One thing wrong with what the user gave us. */
export interface Problem {
  file?: string;
  /** From 1. */
  line?: number;
  message: string;
  /** The offending line, as written. */
  excerpt?: string;
}

function describeProblem({ file, line, message, excerpt }: Problem): string {
  const place = [file, line].filter((part) => part !== undefined).join(':');
  return `${place && `${place}: `}${message}${excerpt ? `\n    ${excerpt.trim().slice(0, 160)}` : ''}`;
}

/** A bad plan, file or command line, found before anything is sent: exit 2. */
export class InputError extends Error {
  readonly problems: Problem[];

  constructor(problems: Problem | Problem[]) {
    const list = [problems].flat();
    super(list.map(describeProblem).join('\n'));
    this.problems = list;
  }
}

/** The run cannot go on: exit 3. The message says what happened and what to do. */
export class RunError extends Error {}

export function messageOf(error: unknown): string {
  // A failed connection to a name with several addresses has an empty message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
