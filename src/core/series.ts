/** Shares and averages, which mean nothing when added up over ranks, GPUs or servers. */
const AVERAGED = /(usage|usage_perc|_rate|_ratio|_util|utilization|accept_length|_temp|_time_seconds)$/i;

/** One value for a series that several ranks or servers report. */
export function foldSeries(name: string, values: readonly number[]): number {
  const sum = values.reduce((total, value) => total + value, 0);
  return AVERAGED.test(name) && !/power/i.test(name) ? sum / values.length : sum;
}

/** SGLang's router and some of its builds write `sglang_` for `sglang:`. */
export function seriesName(name: string): string {
  return name.replace(/^sglang_/, 'sglang:');
}
