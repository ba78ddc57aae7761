// What admission and the threads that send say to each other. Plain data: they may be on different threads.

/** Leave to send one turn. */
export interface Ticket {
  session: number;
  dueMs: number;
  /** When the cap let it through. What passes after this is the runner's own lateness. */
  admittedMs: number;
}

export type AdmissionOrder =
  | ({ type: 'send' } & Ticket)
  /** Turns that were due and still queued when the time ran out. */
  | { type: 'drop'; turns: { session: number; dueMs: number }[] }
  /** No ticket follows. With `cutOff`, no retry may either. */
  | { type: 'over'; atMs: number; cutOff: boolean };

export type Notice =
  /** A conversation has sent its last turn. */
  | { type: 'last-turn' }
  | {
      type: 'ended';
      session: number;
      atMs: number;
      decided: boolean;
      failed: boolean;
      wasLast: boolean;
      nextDueMs: number | null;
    };
