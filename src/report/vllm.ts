// A run in the result keys of `vllm bench serve --save-result`, under its definitions.
import type { RunView } from '../core/manifest';
import { arrivalGaps } from '../core/record';
import { pointLabel } from './labels';
import { type Definitions, measure, perSecond, plus, pointKeys } from './serving-benchmark';

const VLLM: Definitions = {
  // Its clock stops at the last output, before the usage and the end marker.
  latencyMs: (record) =>
    typeof record.ttft_ms === 'number'
      ? arrivalGaps(record).reduce((sum, gap) => sum + gap, record.ttft_ms)
      : (record.e2e_ms ?? 0),
  gapsMs: ({ itl_ms }) => itl_ms ?? [],
};

export function vllmResults(run: RunView): object[] {
  return run.summary.points.map((point) => {
    const measures = measure(run, point, VLLM);
    const { completed, failed, inputTokens, outputTokens } = measures;
    const startedAt = point.trials[0]?.started_at ?? run.manifest.started_at;
    return {
      date: startedAt.slice(0, 19).replace(/[-:]/g, '').replace('T', '-'),
      label: pointLabel(point),
      model_id: point.model,
      num_prompts: completed + failed,
      request_rate: point.offered.rate ?? 'inf',
      max_concurrency: point.offered.concurrency,
      duration: measures.seconds,
      completed,
      failed,
      total_input_tokens: inputTokens,
      total_output_tokens: outputTokens,
      request_throughput: perSecond(completed, measures),
      request_goodput: perSecond(measures.good, measures),
      output_throughput: perSecond(outputTokens, measures),
      total_token_throughput: perSecond(plus(inputTokens, outputTokens), measures),
      max_output_tokens_per_s: measures.peakTokens,
      max_concurrent_requests: measures.peakRequests,
      ...measures.ttft.resultKeys('ttft'),
      ...measures.tpot.resultKeys('tpot'),
      ...measures.itl.resultKeys('itl'),
      ...measures.latency.resultKeys('e2el'),
      ...pointKeys(point),
    };
  });
}
