import { foldSeries, HIGHEST, seriesName } from '../core/series';
import { isMirrorLabel, KV_USAGE_GAUGES, splitLabelOf } from '../engines/series';

const NAME = /[a-zA-Z_:][\w:]*/y;
const LABEL = /[ \t]*([a-zA-Z_]\w*)[ \t]*=[ \t]*"/y;
const AFTER_LABEL = /[ \t]*,?[ \t]*/y;
const BLANKS = /[ \t]*/y;
const COUNTER_TYPE = /^[ \t]*#[ \t]*TYPE[ \t]+([a-zA-Z_:][\w:]*)[ \t]+counter\b/gm;
const COUNTER_SUFFIX = /_(total|sum|count)$/;
const SPLIT_VALUE = /^\w{1,64}$/;
const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** Whether samples that differ only by this label report the same thing, so that the highest stands for all. */
function mirrors(name: string, label: string): boolean {
  if (isMirrorLabel(name, label)) return true;
  // Each MIG instance repeats its whole GPU's power, under the labels of its own pod.
  const wholeGpu = name === 'DCGM_FI_DEV_POWER_USAGE' || name === 'DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION';
  return wholeGpu && !['gpu', 'UUID', 'Hostname'].includes(label);
}

interface Sample {
  /** The series that it is stored under: its own, and any for one value of a label. */
  names: string[];
  /** Its labels, without those that only repeat a value. */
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
  const names = [seriesName(name)];
  const family = seriesName(name).replace(COUNTER_SUFFIX, '');
  let at = name.length;
  let identity = '';
  const blanks = matchAt(BLANKS, line, at)?.[0].length ?? 0;
  if (line[at + blanks] === '{') at += blanks;
  if (line[at] === '{') {
    for (at++; ; at += matchAt(AFTER_LABEL, line, at)?.[0].length ?? 0) {
      const label = matchAt(LABEL, line, at);
      if (!label) break;
      const start = at + label[0].length;
      for (at = start; at < line.length && line[at] !== '"'; at++) if (line[at] === '\\') at++;
      // A summary's quantiles cannot be added up.
      if (label[1] === 'quantile') return undefined;
      const text = line.slice(start, at);
      if (!mirrors(name, label[1] as string)) identity += `${label[1]}="${text}"`;
      if (label[1] === splitLabelOf(family) && SPLIT_VALUE.test(text))
        names[1] = `${family}:${text}${name.slice(family.length)}`;
      at++;
    }
    if (line[at++] !== '}') return undefined;
  }
  const [text = ''] = line.slice(at).trim().split(/[ \t]/, 1);
  const value = NUMBER.test(text) && /[ \t]/.test(line[at] ?? '') ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? { names, identity, value } : undefined;
}

/** Reads Prometheus text into one value for each name. A line that is not a finite sample is passed over. */
export function parsePrometheus(text: string): Record<string, number> {
  const series = new Map<string, Map<string, number>>();
  for (const line of text.split('\n')) {
    const sample = sampleOf(line.trim());
    if (!sample) continue;
    for (const name of sample.names) {
      const values = series.get(name) ?? new Map<string, number>();
      values.set(sample.identity, Math.max(sample.value, values.get(sample.identity) ?? -Infinity));
      series.set(name, values);
    }
  }
  // One full rank must not hide in the mean of several.
  for (const name of KV_USAGE_GAUGES) {
    const ranks = series.get(name);
    if (ranks && ranks.size > 1) series.set(name + HIGHEST, ranks);
  }
  const folded = [...series].map(([name, values]) => [name, foldSeries(name, [...values.values()])] as const);
  return Object.fromEntries(folded.filter(([, value]) => Number.isFinite(value)));
}

/** The series that `# TYPE` lines call counters, where their names do not say so. */
export function declaredCounters(text: string): string[] {
  const names = [...text.matchAll(COUNTER_TYPE)].map(([, name]) => seriesName(name as string));
  return [...new Set(names)].filter((name) => !COUNTER_SUFFIX.test(name));
}
