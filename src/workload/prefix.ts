import type { Content } from '../core/content';
import { drawCount, pickWeighted } from '../core/spread';
import { keyOf, type Random, randomBelow, randomFrom } from '../util/random';
import { generate } from './generate';
import type { PreparedWorkload } from './prepared-workload';

/** A workload's shared prefixes: the same throughout a run, and each made once. */
export class Prefixes {
  readonly groups: number;
  private readonly weights?: number[];
  private readonly made = new Map<number, Content>();

  constructor(
    private readonly prepared: PreparedWorkload,
    private readonly seed: number,
    private readonly salt: string,
  ) {
    const { groups = 0, zipf = 0 } = prepared.workload.prefix ?? {};
    this.groups = groups;
    if (zipf > 0) this.weights = Array.from({ length: groups }, (_, rank) => (rank + 1) ** -zipf);
  }

  of(group: number): Content {
    const { workload, pool } = this.prepared;
    let content = this.made.get(group);
    if (!content) {
      const lengths = randomFrom(keyOf(this.seed, workload.name, 'prefix', group));
      const tokens = workload.prefix ? drawCount(workload.prefix.tokens, lengths) : 0;
      content = generate(pool, keyOf(this.salt, workload.name, 'prefix', group), tokens, true);
      this.made.set(group, content);
    }
    return content;
  }

  draw(random: Random): Content | undefined {
    if (this.groups === 0) return undefined;
    const content = this.of(this.weights ? pickWeighted(this.weights, random) : randomBelow(random, this.groups));
    return content.tokens > 0 ? content : undefined;
  }
}
