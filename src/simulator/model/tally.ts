import type { Generation } from './job';

export class PrometheusHistogram {
  readonly buckets = [0.01, 0.05, 0.1, 0.5, 1, 5, 10, 60, Infinity].map((limit) => ({ limit, count: 0 }));
  count = 0;
  sum = 0;

  observe(ms: number): void {
    const seconds = ms / 1000;
    this.count++;
    this.sum += seconds;
    for (const bucket of this.buckets) if (seconds <= bucket.limit) bucket.count++;
  }
}

/** A rank's totals, which move when a request ends. */
export class RankTotals {
  promptTokens = 0;
  cachedTokens = 0;
  outputTokens = 0;
  aborted = 0;
  preemptions = 0;
  readonly finished = { length: 0, stop: 0 };
  readonly queue = new PrometheusHistogram();
  readonly prefill = new PrometheusHistogram();
  readonly decode = new PrometheusHistogram();
  readonly ttft = new PrometheusHistogram();
  readonly e2e = new PrometheusHistogram();

  add(job: Generation): void {
    this.outputTokens += job.output.length;
    if (job.state === 'aborted') {
      this.aborted++;
      return;
    }
    this.finished[job.finish]++;
    this.promptTokens += job.promptTokens;
    this.cachedTokens += job.cachedTokens;
    this.queue.observe(job.prefillAt - job.arrivedAt);
    this.prefill.observe(job.firstTokenAt - job.prefillAt);
    this.decode.observe(job.endedAt - job.firstTokenAt);
    this.ttft.observe(job.firstTokenAt - job.arrivedAt);
    this.e2e.observe(job.endedAt - job.arrivedAt);
  }
}
