import { type Config, poolTokens } from '../config';
import { type RouteHandler, sendText } from '../http';
import type { Scheduler } from '../model/scheduler';
import type { PrometheusHistogram } from '../model/tally';
import type { Rank } from '../rank';
import type { SessionStore } from './sessions';

type SeriesLabels = Record<string, string | number>;
/** Series by name. One that is undefined is absent for now. */
type SeriesValues = Record<string, number | Histogram | undefined>;
type Histogram = Pick<PrometheusHistogram, 'buckets' | 'sum' | 'count'>;
interface SeriesSource {
  labels: SeriesLabels;
  readings: SeriesValues;
}

const IDLE_WATTS = 70;
const BUSY_WATTS = 400;
const WEIGHTS_MIB = 16_000;
const POOL_MIB = 60_000;

function sample(name: string, labels: SeriesLabels, value: number): string {
  const pairs = Object.entries(labels).map(([key, text]) => `${key}="${escapeLabel(String(text))}"`);
  return `${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
}

function escapeLabel(text: string): string {
  return text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
}

function samples(name: string, labels: SeriesLabels, reading: number | Histogram): string {
  if (typeof reading === 'number') return sample(name, labels, reading);
  const buckets = reading.buckets.map(({ limit, count }) =>
    sample(`${name}_bucket`, { ...labels, le: limit === Infinity ? '+Inf' : limit }, count),
  );
  return buckets.join('') + sample(`${name}_sum`, labels, reading.sum) + sample(`${name}_count`, labels, reading.count);
}

function exposition(prefix: string, sources: SeriesSource[]): string {
  const families = new Map<string, string>();
  for (const { labels, readings } of sources) {
    for (const [key, reading] of Object.entries(readings)) {
      if (reading === undefined) continue;
      const name = prefix + key;
      const type = typeof reading !== 'number' ? 'histogram' : /_total$|^TOTAL_/.test(key) ? 'counter' : 'gauge';
      families.set(name, (families.get(name) ?? `# TYPE ${name} ${type}\n`) + samples(name, labels, reading));
    }
  }
  return [...families.values()].join('');
}

function exporter(
  prefix: string,
  ranks: Rank[],
  read: (scheduler: Scheduler, index: number) => SeriesSource[],
): RouteHandler {
  return ({ response }) => {
    for (const rank of ranks) rank.step();
    const sources = ranks.flatMap((rank, index) => read(rank.scheduler, index));
    sendText(response, exposition(prefix, sources), 200, 'text/plain; version=0.0.4');
  };
}

const poolUsage = (config: Config, scheduler: Scheduler): number =>
  Math.min(1, scheduler.tokensInUse / poolTokens(config));

/** Every rank repeats these, and the count of blocks is that of all ranks together. */
function cacheSettings(config: Config): SeriesLabels {
  return {
    block_size: config.page_size,
    cache_dtype: 'auto',
    enable_prefix_caching: config.cache_size > 0 ? 'True' : 'False',
    num_gpu_blocks: config.dp_size * Math.ceil(poolTokens(config) / config.page_size),
  };
}

export function vllmMetrics(config: Config, ranks: Rank[]): RouteHandler {
  return exporter('vllm:', ranks, (scheduler, engine) => {
    const { tally } = scheduler;
    const labels = { model_name: config.model, engine };
    const readings = {
      num_requests_running: scheduler.batch.size,
      num_requests_waiting: scheduler.queued.size,
      kv_cache_usage_perc: poolUsage(config, scheduler),
      prefix_cache_queries_total: config.cache_size > 0 ? tally.promptTokens : 0,
      prefix_cache_hits_total: tally.cachedTokens,
      prompt_tokens_total: tally.promptTokens,
      generation_tokens_total: tally.outputTokens,
      num_preemptions_total: tally.preemptions,
      time_to_first_token_seconds: tally.ttft,
      e2e_request_latency_seconds: tally.e2e,
      request_queue_time_seconds: tally.queue,
      request_prefill_time_seconds: tally.prefill,
      request_decode_time_seconds: tally.decode,
    };
    const endings = Object.entries({ ...tally.finished, abort: tally.aborted }).map(([finished_reason, count]) => ({
      labels: { ...labels, finished_reason },
      readings: { request_success_total: count },
    }));
    const settings = { labels: { ...cacheSettings(config), engine }, readings: { cache_config_info: 1 } };
    return [{ labels, readings }, ...endings, settings];
  });
}

export function sglangMetrics(config: Config, ranks: Rank[], sessions: SessionStore): RouteHandler {
  return exporter('sglang:', ranks, (scheduler, dp_rank) => {
    const { tally } = scheduler;
    const shared = { model_name: config.model, engine_type: 'unified', tp_rank: 0, pp_rank: 0, moe_ep_rank: 0 };
    const labels = ranks.length > 1 ? { ...shared, dp_rank } : shared;
    const gaps = Math.max(0, tally.outputTokens - tally.ttft.count);
    const readings = {
      num_running_reqs: scheduler.batch.size,
      num_queue_reqs: scheduler.queued.size,
      token_usage: poolUsage(config, scheduler),
      num_used_tokens: scheduler.tokensInUse,
      max_total_num_tokens: poolTokens(config),
      num_streaming_sessions: sessions.streamingCount,
      prompt_tokens_total: tally.promptTokens,
      cached_tokens_total: tally.cachedTokens || undefined,
      generation_tokens_total: tally.outputTokens,
      num_requests_total: tally.e2e.count,
      num_aborted_requests_total: tally.aborted,
      num_retracted_requests_total: tally.preemptions,
      time_to_first_token_seconds: tally.ttft,
      inter_token_latency_seconds: { buckets: [{ limit: Infinity, count: gaps }], sum: tally.decode.sum, count: gaps },
      e2e_request_latency_seconds: tally.e2e,
      queue_time_seconds: tally.queue,
    };
    const stages = Object.entries({ prefill_waiting: tally.queue, prefill_forward: tally.prefill }).map(
      ([stage, times]) => ({
        labels: { ...labels, stage },
        readings: { per_stage_req_latency_seconds: times },
      }),
    );
    return [{ labels, readings }, ...stages];
  });
}

export function llamaCppMetrics(ranks: Rank[]): RouteHandler {
  return exporter('llamacpp:', ranks, ({ tally, batch, queued }, dp_rank) => {
    const readings = {
      prompt_tokens_total: tally.promptTokens - tally.cachedTokens,
      prompt_tokens_cached_total: tally.cachedTokens,
      prompt_seconds_total: tally.prefill.sum,
      tokens_predicted_total: tally.outputTokens,
      tokens_predicted_seconds_total: tally.decode.sum,
      requests_processing: batch.size,
      requests_deferred: queued.size,
    };
    const labels: SeriesLabels = ranks.length > 1 ? { dp_rank } : {};
    return [{ labels, readings }];
  });
}

/** One GPU for each rank, in DCGM's units: percent, MiB, watts and millijoules. */
export function gpuMetrics(config: Config, ranks: Rank[]): RouteHandler {
  const startedAt = performance.now();
  return exporter('DCGM_FI_DEV_', ranks, (scheduler, gpu) => {
    const seconds = (performance.now() - startedAt) / 1000;
    const joules = IDLE_WATTS * seconds + (BUSY_WATTS - IDLE_WATTS) * scheduler.busySeconds;
    const readings = {
      GPU_UTIL: Math.round(100 * scheduler.utilization),
      FB_USED: Math.ceil(WEIGHTS_MIB + POOL_MIB * poolUsage(config, scheduler)),
      POWER_USAGE: IDLE_WATTS + (BUSY_WATTS - IDLE_WATTS) * scheduler.utilization,
      TOTAL_ENERGY_CONSUMPTION: Math.round(1000 * joules),
    };
    return [{ labels: { gpu, UUID: `GPU-simulated-${gpu}`, modelName: 'Simulated GPU' }, readings }];
  });
}
