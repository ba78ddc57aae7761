import TinyQueue from 'tinyqueue';
import { type Random, type RandomKey, randomBelow, randomFrom } from '../util/random';

export interface Waiting {
  session: number;
  dueMs: number;
}

export function byDueTime(): TinyQueue<Waiting> {
  return new TinyQueue<Waiting>([], (a, b) => a.dueMs - b.dueMs || a.session - b.session);
}

/** With `pace: turns`: the sessions that an arrival may pick. All are ready at the start. */
export class ReadySet {
  private readonly random: Random;
  private readonly returned: number[] = [];
  private head = 0;

  constructor(
    /** Sessions that have not started. */
    private fresh: number,
    private readonly order: 'random' | 'fifo',
    key: RandomKey,
  ) {
    this.random = randomFrom(key);
  }

  add(session: number): void {
    this.returned.push(session);
  }

  take(): number | 'fresh' | undefined {
    const waiting = this.returned.length - this.head;
    if (this.fresh + waiting === 0) return undefined;
    const pick = this.order === 'fifo' ? 0 : randomBelow(this.random, this.fresh + waiting);
    // Fresh sessions are alike, so they start in the order of their numbers, which keeps a file's rows in order.
    if (pick < this.fresh) {
      this.fresh--;
      return 'fresh';
    }
    const at = this.head + pick - this.fresh;
    const session = this.returned[at];
    this.returned[at] = this.returned[this.head++] as number;
    if (this.head * 2 > this.returned.length) {
      this.returned.splice(0, this.head);
      this.head = 0;
    }
    return session;
  }
}
