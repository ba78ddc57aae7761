import { Piscina } from 'piscina';
import type { Job } from '../engine/job';
import { Crew, type CrewListener } from './crew';
import { type Resources, resourcesFor } from './resources';

/** The worker threads of one run. They start, and warm their code, as soon as this is made. */
export class Threads {
  readonly resources: Resources;
  private readonly pool: Piscina;

  /** `spare`: threads for background load, which must not delay the streams that are measured. */
  constructor(
    readonly count: number,
    private readonly spare: number,
  ) {
    this.resources = resourcesFor(count + spare);
    this.pool = new Piscina({
      filename: new URL('./worker.js', import.meta.url).href,
      minThreads: count + spare,
      maxThreads: count + spare,
      // Otherwise an idle thread blocks, and cannot look after its open connections.
      atomics: 'disabled',
      recordTiming: false,
    });
    // A thread that dies with no task fails the next one that it is given.
    this.pool.on('error', () => {});
  }

  /** `requests`: how many of the machine's open requests this job may have. */
  enlist(job: Job, setting: { threads: number; requests: number; maxLagMs: number }, listener: CrewListener): Crew {
    const { threads: count, requests, maxLagMs } = setting;
    const ceilings = { requests, bytes: this.resources.bytes / (this.count + this.spare) };
    return new Crew(this.pool, job, { count, ceilings, maxLagMs }, listener);
  }

  close(): Promise<void> {
    return this.pool.destroy();
  }
}
