import type { Metric } from './definition';

// The server's own figures, under the same names for every engine. They come from scrapes, or from timings in replies.

/** Before the name of an engine's figure, in a check's metric. */
export const ENGINE_PREFIX = 'engine.';

const advice =
  'The server did not give this figure for these requests. Set "metrics" on the server, and see the manual\'s page on servers for what each engine tells.';

export const ENGINE_METRICS = {
  queue_time: {
    unit: 'ms',
    label: 'Engine queue time',
    better: 'lower',
    advice,
    about: 'The mean time that a request waited in the engine before work on it began.',
  },
  prefill_time: {
    unit: 'ms',
    label: 'Engine prefill time',
    better: 'lower',
    advice,
    about: 'The mean time from the start of that work to the first token.',
  },
  decode_time: {
    unit: 'ms',
    label: 'Engine decode time',
    better: 'lower',
    advice,
    about: 'The mean time from the first token to the last, as the engine saw it.',
  },
  outside_time: {
    unit: 'ms',
    label: 'Time outside the engine',
    better: 'lower',
    advice,
    about: "The runner's mean TTFT less the engine's: the network, gateways and the front end.",
  },
  prefill_tps: {
    unit: 'tokens/s',
    label: 'Prefill tok/s',
    better: 'higher',
    advice,
    about: "Uncached prompt tokens over prefill time. It is one request's speed, and falls when prompts share a step.",
  },
  running: {
    unit: 'requests',
    label: 'Most running',
    better: null,
    needs: 'scrapes',
    advice,
    about: 'The most requests that any scrape found running.',
  },
  waiting: {
    unit: 'requests',
    label: 'Most waiting',
    better: 'lower',
    needs: 'scrapes',
    advice,
    about: "The most requests that any scrape found in the engine's queue.",
  },
  kv_usage: {
    unit: 'share',
    label: 'Peak KV cache use',
    better: 'lower',
    needs: 'scrapes',
    advice,
    about: 'The highest use of the KV cache that any scrape found, on the fullest rank or URL.',
  },
  preemptions: {
    unit: 'number',
    label: 'Preemptions',
    better: 'lower',
    advice,
    about: 'How often the engine took a running request off the batch to free its memory.',
  },
  cache_hit_rate: {
    unit: 'share',
    label: 'Engine cache hits',
    better: 'higher',
    advice,
    about: 'The share of prompt tokens that came from the prefix cache, by the count of the engine.',
  },
  acceptance_rate: {
    unit: 'share',
    label: 'Draft tokens accepted',
    better: 'higher',
    advice,
    about: 'With speculative decoding: accepted over drafted tokens.',
  },
  acceptance_length: {
    unit: 'tokens',
    label: 'Tokens per draft',
    better: 'higher',
    advice,
    about: 'With speculative decoding: the tokens that a draft yields, with the one that the model adds itself.',
  },
} satisfies Record<string, Metric>;

export type EngineMetricName = keyof typeof ENGINE_METRICS;

export const ENGINE_METRIC_NAMES = Object.keys(ENGINE_METRICS) as EngineMetricName[];

/** `queue_time` for `engine.queue_time`. Undefined for any other metric. */
export function engineMetricOf(metric: string): EngineMetricName | undefined {
  const name = metric.slice(ENGINE_PREFIX.length);
  return metric.startsWith(ENGINE_PREFIX) && Object.hasOwn(ENGINE_METRICS, name)
    ? (name as EngineMetricName)
    : undefined;
}
