import { succeeded } from '../core/answer';
import { asCount, asText, dig } from '../util/json';
import { fieldOf, ignoresModelName } from './common';
import type { Engine, EngineClient, EngineDetails, EngineTotals, SeriesReader } from './engine';
import { infoLabels, seriesLines } from './info-series';
import { meanMs, quotient, withPrefix } from './totals';

const PREFIX = 'trtllm_';
/** Its `/metrics` is JSON, and reading that takes the statistics away from the Prometheus series. */
const ROUTES = { health: '/health', metrics: '/prometheus/metrics' };

/** The labels that are kept of each series of settings. Others hold the paths of models. */
const KEPT_SETTINGS = {
  model_config_info: ['dtype', 'quantization', 'max_model_len'],
  parallel_config_info: ['tensor_parallel_size', 'pipeline_parallel_size', 'expert_parallel_size', 'gpu_count'],
  speculative_config_info: ['spec_method', 'spec_num_tokens'],
  kv_cache_config_info: ['enable_block_reuse', 'enable_partial_reuse', 'free_gpu_memory_fraction', 'cache_dtype'],
};

async function describe(client: EngineClient): Promise<EngineDetails> {
  const [about, lines] = await Promise.all([client.look('/version'), seriesLines(client, ROUTES.metrics)]);
  const settings = Object.fromEntries(
    Object.entries(KEPT_SETTINGS).flatMap(([series, kept]) => Object.entries(infoLabels(lines, PREFIX + series, kept))),
  );
  return {
    version: asText(dig(about, 'version')),
    settings,
    contextLimit: asCount(settings.max_model_len) || undefined,
  };
}

/** Each counter is absent until it first moves. */
function totals(all: SeriesReader): EngineTotals {
  const series = withPrefix(all, PREFIX);
  const { rise } = series;
  const [reused = 0, missed] = [rise('kv_cache_reused_blocks_total'), rise('kv_cache_missed_blocks_total')];
  return {
    ttft: meanMs(series, 'time_to_first_token_seconds'),
    queue: meanMs(series, 'request_queue_time_seconds'),
    prefill: meanMs(series, 'request_prefill_time_seconds'),
    decode: meanMs(series, 'request_decode_time_seconds'),
    // A block counts as reused even if one token of it was, so the uncached tokens are known only where nothing hit.
    prefillSpeed:
      missed && !reused ? quotient(rise('prompt_tokens_total'), rise('request_prefill_time_seconds_sum')) : undefined,
    cacheHits: missed === undefined ? undefined : { amount: reused, per: reused + missed },
    acceptance: quotient(
      rise('spec_decode_num_accepted_tokens_total') ?? 0,
      rise('spec_decode_num_draft_tokens_total'),
    ),
  };
}

export const tensorrtLlm: Engine = {
  title: 'TensorRT-LLM',
  port: 8000,
  routes: ROUTES,
  owners: ['tensorrt_llm'],
  describe,
  async flush({ post }) {
    const result = await post('/reset_prefix_cache');
    return succeeded(result) && fieldOf(result, 'success') !== false ? {} : { refused: result };
  },
  flushAdvice:
    'Most builds of TensorRT-LLM cannot empty their cache. Leave the flush out, and restart the server instead.',
  series: {
    prefix: PREFIX,
    gauges: {
      // Its "running" requests include those that it has taken in, and has no memory to schedule.
      running: ['trtllm_num_scheduled_requests'],
      waiting: ['trtllm_num_requests_waiting'],
      kvUsage: ['trtllm_kv_cache_utilization'],
    },
    totals,
    // Its gauges keep the values of the last step for as long as it is idle.
    busy: [],
    flag: '"return_perf_metrics: true" in its options file',
  },
  remedies: {
    prefill: 'Try a higher --max_num_tokens, and check --tp_size and the quantization.',
    decode: 'Check that cuda_graph_config covers the batch size, and try a lower --max_batch_size or --max_num_tokens.',
    batch_limit: 'Try a higher --max_batch_size or --max_num_tokens.',
    kv_cache: 'Try a higher --kv_cache_free_gpu_memory_fraction, or "dtype: fp8" in kv_cache_config.',
    cache_misses: 'Check that enable_block_reuse is on in kv_cache_config, and try a host_cache_size there.',
    outside_engine: 'Check the network and any gateway, and try a higher --num_postprocess_workers.',
    longer_replies: 'Check --chat_template, which can change where replies end.',
    errors: "See trtllm-serve's log, and check --max_seq_len and --max_num_tokens if requests are refused.",
  },
  forcesLength: true,
  dialect: { runningCount: 'usage' },
  ignores: (use) => [
    use.workload.lora !== undefined &&
      'ignores "lora", since TensorRT-LLM chooses no adapter by the name of a model. Put "lora_request" in "body".',
    ignoresModelName(use),
  ],
};
