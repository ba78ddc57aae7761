import TinyQueue from 'tinyqueue';
import { sumOf } from '../../util/arithmetic';
import type { Random } from '../../util/random';
import type { Config } from '../config';
import { PrefixCache } from './cache';
import type { Generation } from './job';
import { RankTotals } from './tally';

/**
 * One rank of an engine: a queue, a limited batch, one prefill at a time, and a prefix cache.
 * It has no clock. Each deadline follows from the one before, so a late call to `advance` changes no time.
 */
export class Scheduler {
  readonly cache: PrefixCache;
  readonly tally = new RankTotals();
  readonly queued = new Set<Generation>();
  readonly batch = new Set<Generation>();
  /** Those of the batch that have yet to be read. The first is being read. */
  private readonly unread = new Set<Generation>();
  private readonly deadlines = new TinyQueue<Generation>([], (a, b) => a.due - b.due);
  private changed = new Set<Generation>();
  private now = 0;
  private busyMs = 0;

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

  get tokensInUse(): number {
    return sumOf([...this.batch], (job) => job.context.length);
  }

  /** False if the queue is full. */
  submit(job: Generation, now: number): boolean {
    this.runUntil(now);
    if (this.batch.size >= this.config.max_batch && this.queued.size >= this.config.max_queue) return false;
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

  private admit(): void {
    for (const job of this.queued) {
      if (this.batch.size >= this.config.max_batch) break;
      this.queued.delete(job);
      this.batch.add(job);
      this.unread.add(job);
    }
    const [next] = this.unread;
    if (next?.state === 'queued') this.startPrefill(next);
  }

  private startPrefill(job: Generation): void {
    const { page_size, prefill_speed } = this.config;
    // The last token of a prompt is always computed.
    const pages = Math.min(this.cache.match(job.context.pages), Math.floor((job.promptTokens - 1) / page_size));
    job.cachedTokens = Math.max(pages * page_size, job.heldTokens);
    job.state = 'prefill';
    job.prefillAt = this.now;
    this.schedule(job, ((job.promptTokens - job.cachedTokens) * 1000) / prefill_speed);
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
    if (job.outputTokens > 0) job.output.push(job.context.generate());
    this.changed.add(job);
    if (job.output.length === job.outputTokens) this.end(job, 'done');
    else this.schedule(job, itl * (1 + (decode_slowdown * (this.batch.size - 1)) / Math.max(1, max_batch - 1)));
  }

  private end(job: Generation, state: 'done' | 'aborted'): void {
    if (job.state === 'decode') this.cache.store(job.context.pages);
    job.state = state;
    job.endedAt = this.now;
    for (const place of [this.queued, this.batch, this.unread]) place.delete(job);
    this.tally.add(job);
    this.changed.add(job);
    this.admit();
  }
}
