import type { Load } from '../core/plan';
import { type Arrivals, arrivalsOf } from '../schedule/arrivals';
import { durationOf, type Level, levelsOf, type Partition, portion, requestLimit } from '../schedule/levels';
import { deriveKey, type RandomKey } from '../util/random';
import type { Clock, Timer } from './clock';
import type { AdmissionOrder, Notice } from './tickets';
import { byDueTime, ReadySet, type Waiting } from './waiting';

export interface AdmissionSetting {
  load: Load;
  key: RandomKey;
  trace: Float64Array | null;
  conversations: boolean;
  share: Partition;
}

export interface AdmissionResult {
  sendingMs: number;
  skippedArrivals: number;
  /** Those of them that found the cap full. */
  skippedAtCap: number;
  tooManyErrors: boolean;
  /** One more than the highest session number that was started. */
  sessions: number;
}

/** A share of errors says little before this many. */
const ATTEMPTS_TO_JUDGE = 20;
/** Tickets given in one go, after which open streams get their turn. */
const BATCH = 64;
/** A turn that was due in time still goes when we are a little late, but not when we are hopelessly behind. */
const GRACE_MS = 1000;

/** Whether threads must share one admission. An open loop with nothing to count across threads needs none. */
export function needsOneAdmission(load: Load, conversations: boolean): boolean {
  const capped = levelsOf(load).some((level) => level.users > 0 || level.cap < Infinity);
  const countsTurns = conversations && requestLimit(load) < Infinity;
  // The drain runs from the last send of all, and not from each thread's own.
  const drainsAfterCount = load.drainMs < Infinity && Math.min(requestLimit(load), load.sessions) < Infinity;
  return capped || countsTurns || drainsAfterCount || load.pace === 'turns' || load.maxErrors !== undefined;
}

/** Decides when each turn may go: the due times, the cap, the ready set and the rules for stopping. */
export class Admission {
  readonly result: AdmissionResult = {
    sendingMs: 0,
    skippedArrivals: 0,
    skippedAtCap: 0,
    tooManyErrors: false,
    sessions: 0,
  };
  /** Resolves once the result is final: errors during the drain count against `max_errors` too. */
  readonly settled: Promise<void>;
  private settle = (): void => {};
  private readonly levels: Level[];
  private readonly durationMs: number;
  private readonly sessionLimit: number;
  private readonly ready?: ReadySet;
  private readonly arrivals: Arrivals;
  /** The same times, read ahead only to count the queue: arrivals that wait take no memory. */
  private readonly lookAhead: { next: Arrivals; dueMs: number; count: number };
  private readonly waiting = byDueTime();
  private nextArrivalMs: number;
  private levelIndex = -1;
  private users = 0;
  private cap = 0;
  private requestsLeft: number;
  private arrived = 0;
  private started = 0;
  private alive = 0;
  /** Sessions that have yet to send their last turn. */
  private continuing = 0;
  private inFlight = 0;
  private roomSinceMs = 0;
  private decided = 0;
  private failed = 0;
  private over = false;
  private wake?: { ms: number; timer: Timer };

  constructor(
    private readonly setting: AdmissionSetting,
    private readonly clock: Clock,
    private readonly give: (order: AdmissionOrder) => void,
  ) {
    const { load, key, trace, share } = setting;
    this.levels = levelsOf(load);
    this.durationMs = durationOf(load);
    this.requestsLeft = portion(requestLimit(load), share);
    this.sessionLimit = portion(load.sessions, share);
    if (load.pace === 'turns') this.ready = new ReadySet(this.sessionLimit, load.order, deriveKey(key, 'order'));
    this.arrivals = arrivalsOf(load, key, trace, share);
    this.nextArrivalMs = this.arrivals();
    const next = arrivalsOf(load, key, trace, share);
    this.lookAhead = { next, dueMs: next(), count: 0 };
    this.settled = new Promise((resolve) => {
      this.settle = resolve;
    });
    this.wakeAt(0);
  }

  notice(notice: Notice): void {
    if (notice.type === 'ended') this.ended(notice);
    else if (--this.continuing > 0) return;
    this.pump();
    if (this.over && this.inFlight === 0) this.settle();
  }

  stop(): void {
    this.cutOffAt(Math.min(Math.max(0, this.clock.now()), this.durationMs));
    this.settle();
  }

  /** Turns that are due and not yet let through. */
  queued(): number {
    if (this.over || this.ready || this.inFlight < this.cap) return 0;
    const now = this.clock.now();
    const ahead = this.lookAhead;
    for (; ahead.dueMs <= now; ahead.dueMs = ahead.next()) ahead.count++;
    const arrivals = Math.min(ahead.count - this.arrived, this.sessionLimit - this.started);
    return Math.min(this.requestsLeft, arrivals + this.waiting.data.filter((turn) => turn.dueMs <= now).length);
  }

  private ended({ session, atMs, decided, failed, wasLast, nextDueMs }: Notice & { type: 'ended' }): void {
    if (this.inFlight-- === this.cap) this.roomSinceMs = atMs;
    if (decided) this.decided++;
    if (failed) this.failed++;
    if (this.hasTooManyErrors()) {
      this.result.tooManyErrors = true;
      this.stop();
    }
    if (nextDueMs !== null) return this.waiting.push({ session, dueMs: nextDueMs });
    if (this.setting.conversations && !wasLast) this.continuing--;
    this.alive--;
    this.enterLevels(atMs);
    if (this.alive < this.users && this.canStart()) this.waiting.push({ session: this.startSession(), dueMs: atMs });
  }

  private hasTooManyErrors(): boolean {
    const { maxErrors } = this.setting.load;
    if (!maxErrors) return false;
    if ('count' in maxErrors) return this.failed > maxErrors.count;
    return this.decided >= ATTEMPTS_TO_JUDGE && this.failed / this.decided > maxErrors.share;
  }

  private canStart(): boolean {
    return !this.over && this.started < this.sessionLimit;
  }

  private startSession(): number {
    const { share, conversations } = this.setting;
    this.alive++;
    if (conversations) this.continuing++;
    return this.started++ * share.count + share.index;
  }

  private enterLevels(now: number): void {
    for (
      let level = this.levels[this.levelIndex + 1];
      level && level.fromMs <= now;
      level = this.levels[this.levelIndex + 1]
    ) {
      const { share, load } = this.setting;
      this.levelIndex++;
      if (this.inFlight >= this.cap) this.roomSinceMs = level.fromMs;
      this.cap = portion(level.cap, share);
      this.users = portion(level.users, share);
      while (this.alive < this.users && this.canStart()) {
        const user = this.alive * share.count + share.index;
        const offsetMs = this.levelIndex === 0 ? (load.spreadMs * user) / level.users : 0;
        this.waiting.push({ session: this.startSession(), dueMs: level.fromMs + offsetMs });
      }
    }
  }

  private takeArrival(): number {
    const dueMs = this.nextArrivalMs;
    this.arrived++;
    this.nextArrivalMs = this.arrivals();
    return dueMs;
  }

  private nextDueMs(): number {
    if (this.ready) return this.nextArrivalMs;
    const dueMs = Math.min(this.waiting.peek()?.dueMs ?? Infinity, this.canStart() ? this.nextArrivalMs : Infinity);
    return dueMs < this.durationMs ? dueMs : Infinity;
  }

  /** The earliest turn that is due, whether a session's next or an arrival's first. */
  private takeNext(): Waiting {
    if (this.waiting.peek()?.dueMs === this.nextDueMs()) return this.waiting.pop() as Waiting;
    return { dueMs: this.takeArrival(), session: this.startSession() };
  }

  private takeReady(ready: ReadySet): Waiting | undefined {
    const dueMs = this.takeArrival();
    while ((this.waiting.peek()?.dueMs ?? Infinity) <= dueMs) ready.add((this.waiting.pop() as Waiting).session);
    const picked = this.inFlight < this.cap ? ready.take() : undefined;
    if (picked !== undefined) return { session: picked === 'fresh' ? this.startSession() : picked, dueMs };
    this.result.skippedArrivals++;
    if (this.inFlight >= this.cap) this.result.skippedAtCap++;
    return undefined;
  }

  private canAdmit(): boolean {
    if (this.over || this.requestsLeft === 0) return false;
    return this.ready !== undefined || (this.inFlight < this.cap && this.roomSinceMs < this.durationMs);
  }

  private pump(): void {
    if (this.over) return;
    const now = this.clock.now();
    this.enterLevels(now);
    for (let given = 0; this.canAdmit() && this.nextDueMs() <= now && now < this.durationMs + GRACE_MS; given++) {
      if (given === BATCH) return this.wakeAt(this.clock.now());
      const turn = this.ready ? this.takeReady(this.ready) : this.takeNext();
      if (!turn) continue;
      this.requestsLeft--;
      this.inFlight++;
      this.result.sessions = Math.max(this.result.sessions, turn.session + 1);
      const admittedMs = this.ready ? turn.dueMs : Math.max(turn.dueMs, this.roomSinceMs);
      this.give({ type: 'send', session: turn.session, dueMs: turn.dueMs, admittedMs });
    }
    if (this.over) return;
    if (this.hasSentAll()) return this.end(Math.min(now, this.durationMs), false);
    if (now >= this.durationMs) return this.cutOffAt(this.durationMs);
    const nextLevelMs = this.levels[this.levelIndex + 1]?.fromMs ?? Infinity;
    this.wakeAt(Math.min(this.canAdmit() ? this.nextDueMs() : Infinity, nextLevelMs, this.durationMs));
  }

  private hasSentAll(): boolean {
    const untimed = this.durationMs === Infinity;
    // A machine's share of the cap can be nothing.
    if (this.requestsLeft === 0 || (untimed && this.cap === 0)) return true;
    const dry = untimed && this.users === 0 && this.nextArrivalMs === Infinity;
    return (dry || !this.canStart()) && this.continuing === 0 && this.waiting.length === 0;
  }

  /** What was due and still queued is dropped, so that it too gets a record. */
  private cutOffAt(atMs: number): void {
    if (this.over) return;
    const turns: Waiting[] = [];
    while (!this.ready && turns.length < this.requestsLeft && this.nextDueMs() < atMs) turns.push(this.takeNext());
    if (turns.length > 0) this.give({ type: 'drop', turns });
    this.end(atMs, true);
  }

  private end(atMs: number, cutOff: boolean): void {
    this.over = true;
    this.wake?.timer.cancel();
    this.result.sendingMs = atMs;
    this.give({ type: 'over', atMs, cutOff });
    if (this.inFlight === 0 || !this.setting.load.maxErrors) this.settle();
  }

  private wakeAt(ms: number): void {
    if (this.wake?.ms === ms) return;
    this.wake?.timer.cancel();
    const timer = this.clock.at(ms, () => {
      this.wake = undefined;
      this.pump();
    });
    this.wake = { ms, timer };
  }
}
