import { type Config, poolTokens } from '../config';
import { type Incoming, json, type RouteHandler, type Routes, sendJson, sendText } from '../http';
import { dropCaches, flush, type Rank } from '../rank';
import { Refusal } from '../refusal';

export const VERSION = '0.0.0-simulated';

const OWNERS = { vllm: 'vllm', sglang: 'sglang', 'llama.cpp': 'llamacpp', ollama: 'library' };
const healthy: RouteHandler = ({ response }) => sendText(response, '');

export function modelList({ engine, model, context_length }: Config): RouteHandler {
  const entry = {
    id: model,
    object: 'model',
    created: Math.floor(Date.now() / 1000),
    owned_by: OWNERS[engine],
    ...((engine === 'vllm' || engine === 'sglang') && { root: model, parent: null, max_model_len: context_length }),
    ...(engine === 'llama.cpp' && { meta: { n_vocab: 32_000, n_ctx_train: context_length, n_ctx: context_length } }),
  };
  const models = engine === 'llama.cpp' ? [{ name: model, model }] : undefined;
  return json(() => ({ object: 'list', data: [entry], models }));
}

export function vllmControl(ranks: Rank[]): Routes {
  return {
    'GET /health': healthy,
    'GET /version': json(() => ({ version: VERSION })),
    'POST /reset_prefix_cache': async ({ query, response }) => {
      const forced = query.get('reset_running_requests') === 'true';
      if (forced) dropCaches(ranks);
      sendJson(response, { success: forced || (await flush(ranks)) });
    },
  };
}

export function sglangControl(config: Config, ranks: Rank[]): Routes {
  const { model } = config;
  const modelInfo = json(() => ({
    model_path: model,
    tokenizer_path: model,
    served_model_name: model,
    is_generation: true,
    weight_version: 'default',
  }));
  const serverInfo = json(() => ({
    model_path: model,
    served_model_name: model,
    // The real dump can hold the key too, so a client must not save it whole.
    api_key: config.api_key || null,
    tp_size: 1,
    dp_size: config.dp_size,
    page_size: config.page_size,
    context_length: null,
    max_running_requests: config.max_batch,
    stream_interval: config.tokens_per_frame,
    incremental_streaming_output: config.incremental,
    enable_streaming_session: config.streaming_sessions,
    enable_cache_report: config.report_cached !== false,
    enable_metrics: true,
    disable_radix_cache: config.cache_size === 0,
    disaggregation_mode: 'null',
    version: VERSION,
    max_total_num_tokens: poolTokens(config),
    max_req_input_len: config.context_length - 1,
    internal_states: ranks.map(() => ({ memory_usage: { token_capacity: poolTokens(config) } })),
  }));
  const flushCache = async ({ query, response, arrivedAt }: Incoming): Promise<void> => {
    const timeoutMs = Number(query.get('timeout')) * 1000;
    const flushed = await flush(ranks, () => !response.destroyed && performance.now() - arrivedAt < timeoutMs);
    if (flushed) sendText(response, 'Cache flushed.\n');
    else sendText(response, timeoutMs > 0 ? 'Timed out waiting for idle state.\n' : 'Flush cache failed.\n', 400);
  };
  return {
    'GET /health': healthy,
    'GET /health_generate': healthy,
    'GET /model_info': modelInfo,
    'GET /get_model_info': modelInfo,
    'GET /server_info': serverInfo,
    'GET /get_server_info': serverInfo,
    'GET /flush_cache': flushCache,
    'POST /flush_cache': flushCache,
  };
}

export function llamaCppControl(config: Config, ranks: Rank[]): Routes {
  return {
    'GET /health': json(() => ({ status: 'ok' })),
    'GET /props': json(() => ({
      default_generation_settings: { n_ctx: config.context_length },
      total_slots: config.max_batch,
      build_info: VERSION,
      endpoint_metrics: true,
      model_path: `${config.model}.gguf`,
    })),
    'POST /slots/:id': async ({ path, query, response }) => {
      const slot = Number(path.split('/').pop());
      if (query.get('action') !== 'erase') throw new Refusal(400, 'Invalid action');
      if (slot >= config.max_batch) throw new Refusal(400, 'Invalid slot ID');
      await flush(ranks, () => !response.destroyed);
      sendJson(response, { id_slot: slot });
    },
  };
}
