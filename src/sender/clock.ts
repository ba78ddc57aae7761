import TinyQueue from 'tinyqueue';

export interface Timer {
  cancel(): void;
}

/** Milliseconds from the trial's start. */
export interface Clock {
  now(): number;
  /** The wall clock at a time of this one's. */
  wall(ms: number): number;
  /** Never early, and never from inside this call. */
  at(ms: number, action: () => void): Timer;
}

class Deadline implements Timer {
  constructor(
    private readonly owner: Deadlines,
    readonly ms: number,
    readonly order: number,
    public action: (() => void) | null,
  ) {}

  cancel(): void {
    if (this.action) this.owner.noteCancelled();
    this.action = null;
  }
}

const earlier = (a: Deadline, b: Deadline): number => a.ms - b.ms || a.order - b.order;

/** One heap of deadlines, in the order that they fall. */
export class Deadlines {
  private heap = new TinyQueue<Deadline>([], earlier);
  private added = 0;
  private cancelled = 0;

  add(ms: number, action: () => void): Timer {
    const deadline = new Deadline(this, ms, this.added++, action);
    if (ms < Infinity) this.heap.push(deadline);
    return deadline;
  }

  /** Nearly every timeout is cancelled long before it is due. Left in the heap, they would add up. */
  noteCancelled(): void {
    if (++this.cancelled < 1024 || this.cancelled < this.heap.length / 2) return;
    this.heap = new TinyQueue(
      this.heap.data.filter((deadline) => deadline.action),
      earlier,
    );
    this.cancelled = 0;
  }

  next(): number {
    while (this.heap.peek()?.action === null) this.heap.pop();
    return this.heap.peek()?.ms ?? Infinity;
  }

  runDue(now: number): void {
    while (this.next() <= now) {
      const deadline = this.heap.pop() as Deadline;
      const action = deadline.action as () => void;
      deadline.action = null;
      action();
    }
  }
}
