import type { SearchOutcome } from '../core/comparison';
import { isWhole, type Search } from '../core/search';
import { sumOf } from '../util/arithmetic';
import { badRequests, loadVerdicts } from './load-verdict';
import { type Probe, probeHolds } from './probe';

/** Probes within this factor of the capacity tell where it lies. Those further off would have held or failed anyway. */
const NEAR = 1.25;
/**
 * Bad requests come in bursts, which grow with the load, so n of them do not tell the capacity to within 1/√n. No
 * formula gives the error for an unknown server. Over the simulated queues of docs/capacity.md, with 1,000 to 30,000
 * requests near the capacity, nine errors in ten were within this over the fourth root of n.
 */
const REACH = 1.1;

/** Whether the server was so far past its limit that no luck could explain it. */
function collapsed({ readings }: Probe): boolean {
  return readings.some((reading) => {
    const counts = badRequests(reading);
    return counts !== undefined && counts.bad > counts.n / 2;
  });
}

/**
 * A 90% interval for the capacity. It takes in the bracket, the chance in as many requests as were measured near the
 * capacity, and every near load at which a probe contradicted the result.
 */
export function capacityInterval(
  search: Search,
  { capacity, bracket: [, failed], at_least }: SearchOutcome,
  probes: readonly Probe[],
): [number, number | null] | null {
  if (!capacity) return null;
  const verdicts = loadVerdicts(probes);
  const near = verdicts
    .filter(({ load }) => load >= capacity / NEAR && load <= capacity * NEAR)
    .flatMap(({ counted }) => counted);
  const reach = Math.exp(
    REACH /
      Math.max(
        1,
        sumOf(near, ({ requests }) => requests ?? 0),
      ) **
        0.25,
  );
  const loadsThat = (held: boolean): number[] =>
    near.filter((probe) => probeHolds(probe) === held).map(({ load }) => load);
  const under = (load: number): number => (isWhole(search) ? load - 1 : load);
  const ceiling = verdicts.find(
    ({ load, counted }) => load > capacity && counted.length > 1 && counted.every(collapsed),
  );
  const low = Math.min(capacity / reach, ...loadsThat(false));
  const high = Math.max(
    Math.min(capacity * reach, under(ceiling?.load ?? Infinity)),
    under(failed ?? 0),
    ...loadsThat(true),
  );
  const round = (load: number): number =>
    isWhole(search) ? Math.max(1, Math.round(load)) : Number(load.toPrecision(3));
  return [Math.min(round(low), capacity), at_least ? null : Math.max(round(high), capacity)];
}
