import { sum } from '../util/arithmetic';
import { deriveKey, type RandomKey, randomFrom, shuffle } from '../util/random';

/** Which part of a mix a session belongs to, and how many of that part's sessions came before it. */
export interface MixPosition {
  part: number;
  ordinal: number;
}

const LONGEST_BLOCK = 1000;

/** The smallest block of sessions that holds the weights exactly, or else one of 1,000 that holds them nearly. */
function quotasOf(weights: readonly number[]): number[] {
  const total = sum(weights);
  for (let size = 1; size < LONGEST_BLOCK; size++) {
    const quotas = weights.map((weight) => (weight * size) / total);
    if (quotas.every((quota) => quota > 0.5 && Math.abs(quota - Math.round(quota)) < 1e-9))
      return quotas.map(Math.round);
  }
  return weights.map((weight) => Math.max(1, Math.round((weight * LONGEST_BLOCK) / total)));
}

/** Sessions come in shuffled blocks that each hold the weights, so that a short trial has the right mix too. */
export class Mix {
  private readonly quotas: number[];
  private readonly parts: number[];
  private block = -1;
  private positions: MixPosition[] = [];

  constructor(
    weights: readonly number[],
    private readonly key: RandomKey,
  ) {
    this.quotas = quotasOf(weights);
    this.parts = this.quotas.flatMap((quota, part) => new Array<number>(quota).fill(part));
  }

  positionOf(session: number): MixPosition {
    if (this.parts.length === 1) return { part: 0, ordinal: session };
    const block = Math.floor(session / this.parts.length);
    if (block !== this.block) {
      const next = this.quotas.map((quota) => quota * block);
      const order = shuffle([...this.parts], randomFrom(deriveKey(this.key, block)));
      this.positions = order.map((part) => ({ part, ordinal: (next[part] as number)++ }));
      this.block = block;
    }
    return this.positions[session % this.parts.length] as MixPosition;
  }

  /** The most that a part can have of the first so many sessions. */
  most(part: number, sessions: number): number {
    const quota = this.quotas[part] as number;
    if (sessions === Infinity) return sessions;
    return Math.floor(sessions / this.parts.length) * quota + Math.min(quota, sessions % this.parts.length);
  }

  /** How many sessions can surely start before a part needs more than the `available` ones that its file holds. */
  sessionsWithin(part: number, available: number): number {
    const quota = this.quotas[part] as number;
    return Math.floor(available / quota) * this.parts.length + (available % quota);
  }
}
