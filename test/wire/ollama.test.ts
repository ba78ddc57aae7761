import { expect, test } from 'vitest';
import { runPlan } from '../support/runner';

const { RUNNER_TEST_OLLAMA: url, RUNNER_TEST_OLLAMA_MODEL: model } = process.env;

test.skipIf(!url).each(['ollama', 'ollama-chat'])(
  '%s against the running Ollama whose URL is in RUNNER_TEST_OLLAMA',
  { timeout: 600_000 },
  async (protocol) => {
    const { stderr, records } = await runPlan({
      servers: { streamed: { protocol, url, model }, whole: { protocol, url, model, stream: false } },
      workloads: { chat: { prompts: ['Count from one to twenty.'], followup: 8, output: 16, turns: 2 } },
      phases: [{ run: 'chat', sessions: 1, sweep: { server: ['streamed', 'whole'] } }],
    });
    expect(records, stderr).toHaveLength(4);
    for (const record of records) {
      expect(record).toMatchObject({ status: 'ok', token_source: 'server', load_ms: expect.any(Number) });
      expect(record.output_tokens).toBeGreaterThan(0);
      expect(record.output_tokens).toBeLessThanOrEqual(16);
      expect(record.ttft_ms === null).toBe(record.params.server === 'whole');
    }
    expect(records[1].input_tokens).toBeGreaterThan(records[0].input_tokens);
  },
);
