// A run in the result keys of SGLang's `bench_serving`, under its definitions.
import type { RunView } from '../core/manifest';
import { pointLabel } from './labels';
import { type Definitions, measure, perSecond, plus, pointKeys } from './serving-benchmark';

const SGLANG: Definitions = {
  latencyMs: ({ e2e_ms = 0 }) => e2e_ms,
  // A frame with several tokens counts as that many equal gaps.
  gapsMs: ({ itl_ms, frame_tokens = [] }) =>
    (itl_ms ?? []).flatMap((gap, index) => {
      const tokens = frame_tokens[index + 1] || 1;
      return tokens === 1 ? gap : new Array<number>(tokens).fill(gap / tokens);
    }),
};

export function sglangResults(run: RunView): object[] {
  return run.summary.points.map((point) => {
    const measures = measure(run, point, SGLANG);
    const { completed, inputTokens, outputTokens } = measures;
    return {
      tag: pointLabel(point),
      request_rate: point.offered.rate ?? 'inf',
      max_concurrency: point.offered.concurrency,
      duration: measures.seconds,
      completed,
      total_input_tokens: inputTokens,
      total_output_tokens: outputTokens,
      request_throughput: perSecond(completed, measures),
      input_throughput: perSecond(inputTokens, measures),
      output_throughput: perSecond(outputTokens, measures),
      total_throughput: perSecond(plus(inputTokens, outputTokens), measures),
      ...measures.latency.resultKeys('e2e_latency'),
      ...measures.ttft.resultKeys('ttft'),
      ...measures.tpot.resultKeys('tpot'),
      ...measures.itl.resultKeys('itl'),
      concurrency: perSecond(measures.latency.sum / 1000, measures),
      max_output_tokens_per_s: measures.peakTokens,
      max_concurrent_requests: measures.peakRequests,
      ...pointKeys(point),
    };
  });
}
