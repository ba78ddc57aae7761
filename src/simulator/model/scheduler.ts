import TinyQueue from 'tinyqueue';
import type { Random } from '../../util/random';
import type { Config } from '../config';
import { PrefixCache } from './cache';
import type { Generation } from './job';
import { RankTotals } from './tally';

const soonest = (a: Generation, b: Generation): number => a.due - b.due;

/**
 * One rank of an engine: a queue, a batch that is limited in requests and in tokens, one prefill at a time, and a prefix cache.
 * It has no clock. Each deadline follows from the one before, so a late call to `advance` changes no time.
 */
export class Scheduler {
  readonly cache: PrefixCache;
  readonly tally = new RankTotals();
  readonly queued = new Set<Generation>();
  readonly batch = new Set<Generation>();
  /** Those of the batch that have yet to be read. The first is being read. */
  private readonly unread = new Set<Generation>();
  private deadlines = new TinyQueue<Generation>([], soonest);
  private changed = new Set<Generation>();
  private now = 0;
  private busyMs = 0;
  /** The prompts and outputs of the batch. */
  tokensInUse = 0;

  constructor(
    private readonly config: Config,
    private readonly random: Random,
  ) {
    this.cache = new PrefixCache(Math.floor(config.cache_size / config.page_size));
  }

  get nextDue(): number {
    return this.deadlines.peek()?.due ?? Infinity;
  }

  /** From 0 to 1. Even one request keeps an accelerator partly busy. */
  get utilization(): number {
    return this.batch.size === 0 ? 0 : 0.3 + (0.7 * this.batch.size) / this.config.max_batch;
  }

  /** Utilization summed over time, up to the last call. */
  get busySeconds(): number {
    return this.busyMs / 1000;
  }

  /** False if the queue is full. */
  submit(job: Generation, now: number): boolean {
    this.runUntil(now);
    const mustWait = this.queued.size > 0 || !this.hasRoomFor(job);
    if (mustWait && this.queued.size >= this.config.max_queue) return false;
    job.arrivedAt = this.now;
    this.queued.add(job);
    this.admit();
    return true;
  }

  abort(job: Generation, now: number): void {
    this.runUntil(now);
    if (!job.ended) this.end(job, 'aborted');
  }

  /** Returns the jobs that gained output or ended since the last call. */
  advance(now: number): Set<Generation> {
    this.runUntil(now);
    const { changed } = this;
    this.changed = new Set();
    return changed;
  }

  private runUntil(now: number): void {
    while (this.nextDue <= now) {
      const job = this.deadlines.pop() as Generation;
      this.moveTo(job.due);
      if (job.state === 'prefill') this.endPrefill(job);
      else if (job.state === 'decode') this.decode(job);
    }
    this.moveTo(now);
  }

  private moveTo(time: number): void {
    if (time <= this.now) return;
    this.busyMs += (time - this.now) * this.utilization;
    this.now = time;
  }

  private schedule(job: Generation, delay: number): void {
    job.due = this.now + delay * (1 + this.config.jitter * (2 * this.random() - 1));
    this.deadlines.push(job);
  }

  private hasRoomFor({ context }: Generation): boolean {
    const { size } = this.batch;
    // Each running request is about to add a token.
    const fits = size === 0 || this.tokensInUse + size + context.length < this.config.kv_tokens;
    return size < this.config.max_batch && fits;
  }

  private admit(): void {
    for (const job of this.queued) {
      if (!this.hasRoomFor(job)) break;
      this.queued.delete(job);
      this.batch.add(job);
      this.tokensInUse += job.context.length;
      this.unread.add(job);
    }
    const [next] = this.unread;
    if (next?.state === 'queued') this.startPrefill(next);
  }

  private startPrefill(job: Generation): void {
    const { page_size, prefill_speed, prefill_stall } = this.config;
    const { context } = job;
    // The last token of a prompt is always computed.
    const pages = Math.min(this.cache.match(context.pages), Math.floor((context.length - 1) / page_size));
    const cachedTokens = Math.max(pages * page_size, job.heldTokens);
    if (!job.begun) [job.cachedTokens, job.prefillAt, job.begun] = [cachedTokens, this.now, true];
    job.state = 'prefill';
    this.schedule(job, ((context.length - cachedTokens) * 1000) / prefill_speed);
    if (prefill_stall > 0) this.stall(prefill_stall * (job.due - this.now));
  }

  private stall(ms: number): void {
    for (const job of this.batch) if (job.state === 'decode' && job.output.length > 0) job.due += ms;
    this.reorder();
  }

  /** The newest request gives up its memory and goes to the head of the queue. It is read again, with its output so far. */
  private preempt(): void {
    const job = [...this.batch].at(-1) as Generation;
    this.leaveBatch(job);
    job.state = 'queued';
    job.preemptions++;
    this.tally.preemptions++;
    const behind = [...this.queued];
    this.queued.clear();
    for (const each of [job, ...behind]) this.queued.add(each);
    this.reorder();
  }

  private reorder(): void {
    this.deadlines = new TinyQueue(
      [...this.batch].filter(({ state }) => state !== 'queued'),
      soonest,
    );
  }

  private leaveBatch(job: Generation): void {
    if (this.batch.delete(job)) this.tokensInUse -= job.context.length;
    this.unread.delete(job);
  }

  private endPrefill(job: Generation): void {
    this.cache.store(job.context.pages);
    this.unread.delete(job);
    job.state = 'decode';
    this.schedule(job, this.config.ttft);
    this.admit();
  }

  private decode(job: Generation): void {
    const { itl, decode_slowdown, max_batch } = this.config;
    if (job.output.length === 0) job.firstTokenAt = this.now;
    job.lastTokenAt = this.now;
    if (job.outputTokens > 0) {
      job.output.push(job.context.generate());
      this.tokensInUse++;
    }
    this.changed.add(job);
    if (job.output.length === job.outputTokens) this.end(job, 'done');
    else this.schedule(job, itl * (1 + (decode_slowdown * (this.batch.size - 1)) / Math.max(1, max_batch - 1)));
    while (this.tokensInUse > this.config.kv_tokens && this.batch.size > 1) this.preempt();
  }

  private end(job: Generation, state: 'done' | 'aborted'): void {
    if (job.state === 'decode') this.cache.store(job.context.pages);
    job.state = state;
    job.endedAt = this.now;
    this.queued.delete(job);
    this.leaveBatch(job);
    this.tally.add(job);
    this.changed.add(job);
    this.admit();
  }
}
