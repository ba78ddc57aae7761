import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { AZURE_TRACE, azureLengths, expectPass, lengthsByRow, publicTrace } from '../scenarios/support';
import { hasLlamaServer, startLlamaServer } from '../support/llama-server';
import { runPlan } from '../support/runner';

test.skipIf(!hasLlamaServer)(
  'llama-server counts the first 200 rows of the Azure trace as the file does',
  { timeout: 600_000 },
  async (context) => {
    const file = publicTrace(AZURE_TRACE, context);
    const llama = await startLlamaServer(['--parallel', '4', '--ctx-size', '32768', '--cache-ram', '0']);
    onTestFinished(llama.stop);
    const run = await runPlan({
      tokenizer: llama.tokenizerPath,
      servers: { main: { protocol: 'openai-completions', url: llama.url, metrics: true } },
      workloads: { trace: { file, rows: { count: 200 } } },
      phases: [{ run: 'trace', arrival: 'trace', speed: 10 }],
    });
    expectPass(run);
    expect(lengthsByRow(run.records)).toEqual(azureLengths(readFileSync(file, 'utf8')).slice(0, 200));
    expect(run.point.server['llamacpp:tokens_predicted_total'].increase).toBe(run.point.metrics.output_tokens.sum);
  },
);
