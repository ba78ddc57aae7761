import { httpStatusOf, kindOfFailure } from './failure-kind';
import type { FailureRecord } from './failure-record';
import { LIMITS } from './limits';

export type FailureKey = Pick<FailureRecord, 'status' | 'error' | 'preflight' | 'retried'>;

/** Preflight's failures and retried attempts are counted apart, so that they never take the place of a failed request. */
function stageOf({ preflight, retried }: FailureKey): string {
  return `${preflight ? 'preflight' : 'load'} ${retried ? 'retried' : 'final'}`;
}

export function keptKindOf(failure: FailureKey): string {
  return `${stageOf(failure)} ${kindOfFailure(failure.status, failure.error)}`;
}

/** The kinds that differ only in their words. */
export function familyOf(failure: FailureKey): string {
  return `${stageOf(failure)} ${failure.status} ${httpStatusOf(failure.error)}`;
}

/** Decides which failures are kept. A server whose messages never repeat fills only its own family's share. */
export class FailureQuota {
  private readonly exchanges = new Map<string, number>();
  private readonly kinds = new Map<string, number>();

  /** Whether there is room for this one. If so, it is counted. */
  take(failure: FailureKey): boolean {
    const kind = keptKindOf(failure);
    const kept = this.exchanges.get(kind) ?? 0;
    if (kept >= LIMITS.keptOfKind) return false;
    if (kept === 0) {
      const family = familyOf(failure);
      const kinds = this.kinds.get(family) ?? 0;
      if (kinds >= LIMITS.keptKindsOfStatus || this.exchanges.size >= LIMITS.keptKinds) return false;
      this.kinds.set(family, kinds + 1);
    }
    this.exchanges.set(kind, kept + 1);
    return true;
  }
}
