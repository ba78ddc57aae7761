import type { TimePart } from '../core/cause';
import { sum } from '../util/arithmetic';
import type { Observed } from './observed';

const ENGINE_PARTS = { outside: 'outside_time', queue: 'queue_time', prefill: 'prefill_time' } as const;
/** The engine's means may exceed the runner's by this share before they are taken to be of other requests. */
const MISFIT = 0.1;

type EnginePart = keyof typeof ENGINE_PARTS;

const partOf = ({ figures }: Observed, part: EnginePart): number | null =>
  figures.engine?.[ENGINE_PARTS[part]].value ?? null;

/** A difference of two means is good to no more than a tenth of a millisecond. */
const rounded = (ms: number): number => Math.round(10 * Math.max(0, ms)) / 10;

/** The mean time of a request in parts that add up to it. Only parts that both sides know are told apart. */
export function timeParts(current: Observed, old?: Observed): TimePart[] | undefined {
  const sides = old ? [current, old] : [current];
  if (sides.some(({ figures }) => figures.counts.ok === 0)) return undefined;
  const told = (Object.keys(ENGINE_PARTS) as EnginePart[]).filter((part) =>
    sides.every((side) => partOf(side, part) !== null),
  );
  const restOf = (side: Observed, parts: readonly EnginePart[]): number =>
    side.firstMs - sum(parts.map((part) => partOf(side, part) ?? 0));
  const fits = (side: Observed): boolean => {
    const rest = restOf(side, told) / side.firstMs;
    // In a window, scrapes can be too far apart to be of the same requests as the runner's times.
    return rest >= -MISFIT && (side.figures === side.point || !told.includes('queue') || rest <= 2 * MISFIT);
  };
  const parts = sides.every(fits) ? told : [];
  const row = (part: TimePart['part'], of: (side: Observed) => number): TimePart => ({
    part,
    old: old && rounded(of(old)),
    current: rounded(of(current)),
  });
  const hasRest = sides.some((side) => restOf(side, parts) >= 0.01 * side.firstMs);
  // With neither a TTFT nor the engine's word, there is nothing to split.
  if (parts.length === 0 && sides.some(({ decodeMs }) => decodeMs === 0)) return undefined;
  return [
    ...parts.map((part) => row(part, (side) => partOf(side, part) ?? 0)),
    ...(hasRest ? [row('before_first_token', (side) => restOf(side, parts))] : []),
    ...(sides.some(({ decodeMs }) => decodeMs > 0) ? [row('decode', ({ decodeMs }) => decodeMs)] : []),
  ];
}
