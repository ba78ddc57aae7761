// Whole public traces against the simulator. The trials must be valid, so these need a calm machine.
// RUNNER_TRACE_ROWS=500 replays only the first rows, and RUNNER_TRACE_SPEED replaces the speed.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { AZURE_TRACE, azureLengths, lengthsByRow, publicTrace, reusableShare } from '../scenarios/support';
import { readLines, runPlan } from '../support/runner';

const LONG = { timeout: 1_800_000 };
const FAST = { ttft: '1ms', itl: '0ms', prefill_speed: 'unlimited', max_batch: 4096, cache_size: 'unlimited' };

const rowCount = (all) => Number(process.env.RUNNER_TRACE_ROWS ?? all);

async function replay({ file, count, protocol, speed, simulate }) {
  const run = await runPlan(
    {
      max_lag: '50ms',
      servers: { main: { protocol, simulate } },
      workloads: { trace: { file, rows: { count } } },
      phases: [{ run: 'trace', arrival: 'trace', speed: Number(process.env.RUNNER_TRACE_SPEED ?? speed) }],
    },
    { args: ['--workers', '2'] },
  );
  expect(run.point?.counts, run.stdout + run.stderr).toMatchObject({ total: count, ok: count });
  return run;
}

function expectValid({ code, point, stdout }) {
  expect(point.trials, stdout).toMatchObject([{ valid: true, client: { threads: 2 } }]);
  expect(code).toBe(0);
}

test("the Azure trace's rows are sent once, with their own lengths", LONG, async (context) => {
  const file = publicTrace(AZURE_TRACE, context);
  const count = rowCount(19_366);
  // Its prompts share nothing, so a cache would only take memory.
  const run = await replay({ file, count, protocol: 'openai-chat', speed: 40, simulate: { ...FAST, cache_size: 0 } });
  expect(lengthsByRow(run.records)).toEqual(azureLengths(readFileSync(file, 'utf8')).slice(0, count));
  expectValid(run);
});

test("the Mooncake trace's rows hit the cache as their block ids say", LONG, async (context) => {
  const file = publicTrace('mooncake_conversation_trace.jsonl', context);
  const count = rowCount(12_031);
  const rows = readLines(file).slice(0, count);
  const run = await replay({ file, count, protocol: 'openai-completions', speed: 40, simulate: FAST });
  expect(lengthsByRow(run.records)).toEqual(rows.map((row) => [row.input_length, row.output_length]));
  expect(Math.abs(run.point.metrics.cache_hit_rate.value - reusableShare(rows))).toBeLessThan(0.01);
  expectValid(run);
});
