// How every report and the live display name points and their sweep values.
import type { Selection } from '../core/check';
import type { Json, Params } from '../core/record';
import { printable } from '../util/printable';

/** One sweep value: `8`, `old`, `{in=1024 out=128}`. */
export function formatParam(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(formatParam).join(' ')}]`;
  return value !== null && typeof value === 'object' ? `{${paramsLabel(value)}}` : printable(String(value));
}

/** `rate=8 server=old`; empty without a sweep. */
export function paramsLabel(params: Params): string {
  return Object.entries(params)
    .map(([key, value]) => `${printable(key)}=${formatParam(value)}`)
    .join(' ');
}

const LABEL_ORDER = ['workload', 'url', 'stage', 'turn', 'window'] as const;

/** `stage=spike turn=2`. Takes a group as well, whose other fields it leaves out. */
function selectionLabel(selection: Selection = {}): string {
  return LABEL_ORDER.flatMap((key) =>
    selection[key] === undefined ? [] : `${key}=${formatParam(selection[key])}`,
  ).join(' ');
}

/** Names a point, a search or the subject of a check: `steady rate=8 turn=2`. */
export function pointLabel({ phase, params, where }: { phase: string; params: Params; where?: Selection }): string {
  return [printable(phase), paramsLabel(params), selectionLabel(where)].filter(Boolean).join(' ');
}
