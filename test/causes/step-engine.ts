// A second model of an engine, which shares no scheduling with the simulator. As in vLLM, all running requests advance
// in one step, and the prompts in it are read in chunks, together.
import { PrefixCache } from '../../src/simulator/model/cache';
import { RankTotals } from '../../src/simulator/model/tally';

const STEP_TOKENS = 2048;

export class StepEngine {
  tally = new RankTotals();
  batch = new Set();
  queued = new Set();
  nextDue = Infinity;
  /** The tokens of each running request that are in memory, and those that the step in progress adds. */
  computed = new Map();
  step = new Map();
  delay = (dueMs) => dueMs;

  constructor(config, random) {
    Object.assign(this, { config, random, cache: new PrefixCache(Math.floor(config.cache_size / config.page_size)) });
  }

  get tokensInUse() {
    return [...this.batch].reduce((sum, job) => sum + job.context.length, 0);
  }

  submit(job, now) {
    job.arrivedAt = now;
    this.queued.add(job);
    if (this.nextDue === Infinity) this.begin(now);
    return true;
  }

  advance(now) {
    const changed = new Set();
    if (now < this.nextDue) return changed;
    for (const [job, tokens] of this.step) {
      this.computed.set(job, this.computed.get(job) + tokens);
      if (this.computed.get(job) < job.context.length) continue;
      if (job.output.length === 0) {
        job.firstTokenAt = now;
        this.cache.store(job.context.pages);
      }
      job.output.push(job.context.generate());
      changed.add(job);
      if (job.output.length < job.outputTokens) continue;
      Object.assign(job, { state: 'done', endedAt: now });
      this.batch.delete(job);
      this.computed.delete(job);
      this.tally.add(job);
    }
    this.begin(now);
    return changed;
  }

  begin(now) {
    const { kv_tokens, max_batch, page_size, itl, decode_slowdown, prefill_speed, jitter } = this.config;
    while (this.tokensInUse > kv_tokens && this.batch.size > 1) {
      const newest = [...this.batch].at(-1);
      this.batch.delete(newest);
      this.queued = new Set([newest, ...this.queued]);
      this.tally.preemptions++;
    }
    this.step = new Map();
    let [budget, prompt, decoding] = [STEP_TOKENS, 0, 0];
    const schedule = (job) => {
      const tokens = Math.min(Math.max(1, budget), job.context.length - this.computed.get(job));
      this.step.set(job, tokens);
      budget -= tokens;
      if (tokens === 1) decoding++;
      else prompt += tokens;
    };
    for (const job of this.batch) schedule(job);
    for (const job of this.queued) {
      const fits = this.tokensInUse + this.batch.size + job.context.length < kv_tokens || this.batch.size === 0;
      if (budget <= 0 || this.batch.size >= max_batch || !fits) break;
      const cached =
        page_size * Math.min(this.cache.match(job.context.pages), Math.floor((job.promptTokens - 1) / page_size));
      if (!job.begun) Object.assign(job, { begun: true, prefillAt: now, cachedTokens: cached });
      this.queued.delete(job);
      this.batch.add(job);
      this.computed.set(job, cached);
      schedule(job);
    }
    const ms = itl * (1 + (decode_slowdown * decoding) / Math.max(1, max_batch - 1)) + (1000 * prompt) / prefill_speed;
    this.nextDue = this.step.size > 0 ? this.delay(now + ms * (1 + jitter * (2 * this.random() - 1))) : Infinity;
  }
}
