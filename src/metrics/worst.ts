import type { Check } from '../core/check';
import { distributionNamed, singleNamed } from '../core/metrics/lookup';
import { isError, type RequestRecord } from '../core/record';
import type { RequestRef } from '../core/summary';
import type { SloOutcome } from './slo';

export const WORST_KEPT = 5;

/** Under a lower limit on a distribution, the worst requests are those with the lowest values. */
export function worstFirst({ op, metric }: Check): (a: Pick<RequestRef, 'value'>, b: RequestRef) => number {
  const sign = distributionNamed(metric) && (op === '>' || op === '>=') ? 1 : -1;
  return (a, b) => sign * ((a.value ?? 0) - (b.value ?? 0));
}

/** Gives what to show of a request among a check's worst, or undefined for one that has no place there. */
function valueAgainst({ metric }: Check): (record: RequestRecord, slo: SloOutcome | null) => number | null | undefined {
  const { blames } = singleNamed(metric) ?? {};
  if (blames === 'errors') return ({ status }) => (isError(status) ? null : undefined);
  if (blames === 'slo') return ({ e2e_ms = null }, slo) => (slo === 'missed' ? e2e_ms : undefined);
  const distribution = distributionNamed(metric);
  return (record) => (record.status === 'ok' ? (distribution?.sample(record) ?? undefined) : undefined);
}

/** Keeps the few requests that did worst by one check, among those that ended. */
export class WorstRequests {
  readonly requests: RequestRef[] = [];
  private readonly valueIn: ReturnType<typeof valueAgainst>;
  private readonly order: ReturnType<typeof worstFirst>;

  constructor(check: Check) {
    this.valueIn = valueAgainst(check);
    this.order = worstFirst(check);
  }

  add(record: RequestRecord, slo: SloOutcome | null): void {
    const value = this.valueIn(record, slo);
    const last = this.requests[WORST_KEPT - 1];
    if (value === undefined || (last && this.order({ value }, last) >= 0)) return;
    const { trial, session, turn, status } = record;
    this.requests.push({ trial, session, turn, status, value });
    this.requests.sort(this.order).splice(WORST_KEPT);
  }
}
