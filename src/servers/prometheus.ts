import { foldSeries, seriesName } from '../core/series';

const NAME = /[a-zA-Z_:][\w:]*/y;
const LABEL = /[ \t]*([a-zA-Z_]\w*)[ \t]*=[ \t]*"/y;
const AFTER_LABEL = /[ \t]*,?[ \t]*/y;
/** Ranks that share one batch, and so each report the same figure. */
const MIRROR_LABELS = new Set(['tp_rank', 'pp_rank', 'moe_ep_rank']);

interface Sample {
  name: string;
  /** Its labels, but for the mirrors. */
  identity: string;
  value: number;
}

function matchAt(pattern: RegExp, line: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(line);
}

function sampleOf(line: string): Sample | undefined {
  const name = matchAt(NAME, line, 0)?.[0];
  if (!name || name.endsWith('_bucket') || name.endsWith('_created')) return undefined;
  let at = name.length;
  let identity = '';
  while (line[at] === ' ' && line[at + 1] === '{') at++;
  if (line[at] === '{') {
    for (at++; ; at += matchAt(AFTER_LABEL, line, at)?.[0].length ?? 0) {
      const label = matchAt(LABEL, line, at);
      if (!label) break;
      const start = at + label[0].length;
      for (at = start; at < line.length && line[at] !== '"'; at++) if (line[at] === '\\') at++;
      // A summary's quantiles cannot be added up.
      if (label[1] === 'quantile') return undefined;
      if (!MIRROR_LABELS.has(label[1] as string)) identity += `${label[1]}="${line.slice(start, at)}"`;
      at++;
    }
    if (line[at++] !== '}') return undefined;
  }
  const [text = ''] = line.slice(at).trim().split(/[ \t]/, 1);
  const value = text && /[ \t]/.test(line[at] ?? '') ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? { name: seriesName(name), identity, value } : undefined;
}

/** Prometheus text to one value for each name. Lines that are no finite sample are passed over. */
export function parsePrometheus(text: string): Record<string, number> {
  const series = new Map<string, Map<string, number>>();
  for (const line of text.split('\n')) {
    const sample = sampleOf(line.trim());
    if (!sample) continue;
    const values = series.get(sample.name) ?? new Map<string, number>();
    values.set(sample.identity, Math.max(sample.value, values.get(sample.identity) ?? -Infinity));
    series.set(sample.name, values);
  }
  return Object.fromEntries([...series].map(([name, values]) => [name, foldSeries(name, [...values.values()])]));
}
