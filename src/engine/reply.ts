import { LIMITS } from '../core/limits';
import type { Status } from '../core/record';
import type { Observed } from '../metrics/measure';
import type { Facts, OutputKind, ReplyEvents } from '../protocols/protocol';

export interface Failure {
  status: Exclude<Status, 'ok'>;
  message?: string;
}

/** Gathers the events of one reply, each at the time that its bytes arrived. */
export class Reply implements ReplyEvents, Observed {
  /** Set before each piece of the reply is parsed. */
  nowMs = 0;
  readonly outputMs: number[] = [];
  frameTokens: number[] | null = [];
  firstFrameTokens = 1;
  answerMs: number | null = null;
  sawReasoning = false;
  characters = 0;
  /** As far as the frames tell. */
  tokens = 0;
  /** The answer, if it is wanted. */
  text = '';
  known: Facts = {};
  endedMs: number | null = null;
  failure: Failure | null = null;
  private readonly frameLimit: number;

  constructor(
    private readonly keepsText: boolean,
    private readonly asked: number | undefined,
  ) {
    // Generous, since a frame may be less than a token: the aim is only to end a reply that never would.
    this.frameLimit = Math.min(LIMITS.replyFrames, 2 * (asked ?? Infinity) + 256);
  }

  get over(): boolean {
    return this.endedMs !== null || this.failure !== null;
  }

  output(kind: OutputKind, text: string, tokens?: number): void {
    if (this.over) return;
    if (this.outputMs.push(this.nowMs) === 1) this.firstFrameTokens = tokens ?? 1;
    if (tokens === undefined) this.frameTokens = null;
    else this.frameTokens?.push(tokens);
    this.tokens += tokens ?? 1;
    this.characters += text.length;
    if (kind === 'reasoning') this.sawReasoning = true;
    else if (this.answerMs === null && kind !== 'hidden') this.answerMs = this.nowMs;
    if (kind === 'answer' && this.keepsText) this.text += text;
    if (this.outputMs.length > this.frameLimit || this.characters > LIMITS.replyBytes) {
      const expected = this.asked === undefined ? 'an end to the reply' : `at most ${this.asked} output tokens`;
      this.fail(
        'mismatch',
        `expected ${expected}, got ${this.outputMs.length} frames and ${this.characters} characters with no end`,
      );
    }
  }

  facts(facts: Facts): void {
    if (this.over) return;
    const known = this.known as Record<string, unknown>;
    for (const name in facts) known[name] = facts[name as keyof Facts] ?? known[name];
  }

  end(): void {
    if (!this.over) this.endedMs = this.nowMs;
  }

  fail(status: Failure['status'], message?: string): void {
    if (!this.over) this.failure = { status, message };
  }
}
