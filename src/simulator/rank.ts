import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS } from '../core/limits';
import { keyOf, type Random, randomFrom } from '../util/random';
import type { Config } from './config';
import type { TokenContext } from './model/context';
import type { Generation } from './model/job';
import { Scheduler } from './model/scheduler';
import { Refusal } from './refusal';

/** Drives a scheduler by the real clock, and tells each request when it has something to send. */
export class Rank {
  readonly scheduler: Scheduler;
  private readonly listeners = new Map<Generation, () => void>();
  private readonly luck: Random;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly config: Config,
    engine: number,
    readonly index: number,
  ) {
    this.scheduler = new Scheduler(config, randomFrom(keyOf('jitter', config.seed, engine, index)));
    this.luck = randomFrom(keyOf('errors', config.seed, engine, index));
  }

  /** Requests running or queued. */
  get load(): number {
    return this.listeners.size;
  }

  /** The listener is never called before this returns. */
  submit(job: Generation, arrivedAt: number, listener: () => void): void {
    if (this.luck() < this.config.error_rate) throw new Refusal(500, 'Simulated failure.');
    if (!this.scheduler.submit(job, arrivedAt)) throw new Refusal(503, 'The request queue is full.');
    this.listeners.set(job, listener);
    queueMicrotask(this.step);
  }

  abort(job: Generation): void {
    if (job.ended) return;
    this.scheduler.abort(job, performance.now());
    this.step();
  }

  readonly step = (): void => {
    for (const job of this.scheduler.advance(performance.now())) {
      this.listeners.get(job)?.();
      if (job.ended) this.listeners.delete(job);
    }
    clearTimeout(this.timer);
    if (this.load === 0) return;
    this.timer = setTimeout(this.step, Math.min(this.scheduler.nextDue - performance.now(), LIMITS.timerMs));
  };
}

/** Chooses where a prompt runs, given the rank that its request names, if any. */
export type RankPicker = (context: TokenContext, rank?: number) => Rank;

export function ranksNumbered(ranks: Rank[], index: number | undefined): Rank[] {
  const named = ranks.filter((rank) => index === undefined || rank.index === index);
  if (named.length > 0) return named;
  const size = new Set(ranks.map((rank) => rank.index)).size;
  throw new Refusal(400, `routed_dp_rank=${index} out of range [0, ${size})`);
}

/** Takes the candidates in turn. */
export function placeAmong(candidates: (context: TokenContext, rank?: number) => Rank[]): RankPicker {
  let turn = 0;
  return (context, rank) => {
    const ranks = candidates(context, rank);
    return ranks[ranks.length > 1 ? turn++ % ranks.length : 0] as Rank;
  };
}

/** Empties the caches once nothing runs or waits. False if `patient` gives up first. */
export async function flush(ranks: Rank[], patient = (): boolean => false): Promise<boolean> {
  while (ranks.some((rank) => rank.load > 0)) {
    if (!patient()) return false;
    await sleep(5);
  }
  dropCaches(ranks);
  return true;
}

export function dropCaches(ranks: Rank[]): void {
  for (const rank of ranks) rank.scheduler.cache.clear();
}
