import { describeResult, succeeded } from '../core/call';
import { type Endpoint, pathUnder } from '../core/endpoint';
import { LIMITS } from '../core/limits';
import type { ScrapeRecord } from '../core/record';
import type { Caller } from './access';
import { parsePrometheus } from './prometheus';

const TIMEOUT_MS = 5000;

export interface ScrapeTarget {
  endpoint: Endpoint;
  path: string;
  intervalMs: number;
}

export type Scrape = Pick<ScrapeRecord, 'url' | 'values' | 'error'>;

async function scrape(caller: Caller, { endpoint, path }: Omit<ScrapeTarget, 'intervalMs'>): Promise<Scrape> {
  const url = new URL(endpoint.url).origin + path;
  const result = await caller.exact(endpoint, 'GET', path, { timeoutMs: TIMEOUT_MS });
  if (!succeeded(result)) return { url, error: describeResult(result) };
  const values = parsePrometheus(result.text);
  const count = Object.keys(values).length;
  if (count > LIMITS.scrapeSeries)
    return { url, error: `it has ${count} series, over the limit of ${LIMITS.scrapeSeries}` };
  return count > 0 ? { url, values } : { url, error: 'the answer holds no Prometheus samples' };
}

/** An engine's own `/metrics`, once. */
export function scrapeOwn(caller: Caller, endpoint: Endpoint): Promise<Scrape> {
  return scrape(caller, { endpoint, path: pathUnder(endpoint.url, '/metrics') });
}

/** Scrapes some URLs in rounds, on the main thread, so that no stream waits for it. */
export class Scraper {
  private timer?: NodeJS.Timeout;
  private running?: Promise<void>;

  constructor(
    private readonly caller: Caller,
    private readonly targets: readonly ScrapeTarget[],
    /** With the round's time, from `performance.now()`. */
    private readonly onRound: (atMs: number, scrapes: Scrape[]) => void,
  ) {}

  async start(): Promise<void> {
    if (this.targets.length === 0) return;
    await this.round();
    this.timer = setInterval(() => this.round(), Math.min(...this.targets.map((target) => target.intervalMs)));
  }

  /** With a last round, so that counters cover the whole trial. */
  async stop(): Promise<void> {
    if (!this.timer) return;
    clearInterval(this.timer);
    await this.running;
    if (!this.caller.signal?.aborted) await this.round();
  }

  /** A round that is slow makes the next one be skipped. */
  private round(): Promise<void> {
    const atMs = performance.now();
    this.running ??= Promise.all(this.targets.map((target) => scrape(this.caller, target))).then((scrapes) => {
      this.running = undefined;
      if (!this.caller.signal?.aborted) this.onRound(atMs, scrapes);
    });
    return this.running;
  }
}

const BUSY_GAUGES = [
  'vllm:num_requests_running',
  'vllm:num_requests_waiting',
  'sglang:num_running_reqs',
  'sglang:num_queue_reqs',
  'llamacpp:requests_processing',
  'llamacpp:requests_deferred',
];

/** Undefined where the server does not say. */
export function isBusy({ values = {} }: Scrape): boolean | undefined {
  const gauges = BUSY_GAUGES.flatMap((name) => values[name] ?? []);
  return gauges.length === 0 ? undefined : gauges.some((gauge) => gauge > 0);
}
