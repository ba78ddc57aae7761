import type { Part, Point } from '../core/plan';
import type { PreparedWorkload } from '../workload/prepared-workload';
import { mixOf, type Purpose } from '../workload/scripts';

/**
 * How many prompts or rows of each list a run has sent so far, so that a request can be marked as a repeat. Measured
 * trials take from the front of a list, and warm-ups from its back.
 */
export class PromptUsage {
  private readonly used = new Map<string, PreparedWorkload['used']>();

  of({ workload, server }: Part): PreparedWorkload['used'] {
    // Each server is counted apart, since each has a cache of its own.
    const key = workload.source.kind === 'generated' ? '' : JSON.stringify([workload.source, server.name]);
    const used = this.used.get(key) ?? { front: 0, back: 0 };
    this.used.set(key, used);
    return used;
  }

  note({ parts }: Point, purpose: Purpose, sessions: number): void {
    if (purpose === 'prime') return;
    const mix = mixOf(parts, { seed: 0, trial: 0 });
    const end = purpose === 'warmup' ? 'back' : 'front';
    for (const [index, part] of parts.entries()) {
      const used = this.of(part);
      if (!part.workload.unique) used[end] = Math.max(used[end], mix.most(index, sessions) * part.workload.batch);
    }
  }
}
