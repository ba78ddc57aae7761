// The runner's figures against vLLM's own metrics over the same trial, directly and through nginx.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startBufferingNginx, startNginx } from '../support/nginx';
import { runner, runPlan, warningCodes } from '../support/runner';
import { startVllm } from '../support/vllm';
import { calling, saying, specials, thinking, WITH_PARSERS, words } from '../support/vllm/replies';

const CHAT_ROUTE = '/v1/chat/completions';
const REPLIES = { text: saying(words(80)), reasoning: thinking(50, 28), tool: calling(60) };

let vllm: Awaited<ReturnType<typeof startVllm>>;
beforeAll(async () => {
  vllm = await startVllm(WITH_PARSERS);
});
afterAll(() => vllm?.stop());

/** One point for each body. The metrics come from vLLM itself, whatever stands in front of it. */
async function run(bodies, { server = {}, workload = {}, load = {}, ...rest } = {}) {
  const entries = Object.entries(bodies);
  const result = await runPlan(
    {
      servers: { main: { protocol: 'openai-chat', url: vllm.url, metrics: [`${vllm.url}/metrics`], ...server } },
      workloads: Object.fromEntries(
        entries.map(([name, body]) => [name, { input: 20, output: 128, body, ...workload }]),
      ),
      phases: entries.map(([name]) => ({ name, run: name, requests: 8, concurrency: 8, ...load })),
      ...rest,
    },
    { args: ['--workers', '1'] },
  );
  expect(result.summary?.points, result.stderr).toHaveLength(entries.length);
  return { ...result, points: result.summary.points };
}

async function through(starting) {
  const nginx = await starting;
  onTestFinished(nginx.stop);
  return nginx.url;
}

const increase = (point, name) => point.server[`vllm:${name}`].increase;
const ownMs = (point, name) =>
  (1000 * increase(point, `${name}_seconds_sum`)) / increase(point, `${name}_seconds_count`);

/** vLLM's counter has the prompt once for each choice. */
function expectCounts(point, choices = 1) {
  const { input_tokens, output_tokens, error_rate } = point.metrics;
  expect([error_rate.value, input_tokens.sum * choices, output_tokens.sum], point.phase).toEqual([
    0,
    increase(point, 'prompt_tokens_total'),
    increase(point, 'generation_tokens_total'),
  ]);
}

/** A point's replies are of one length, so vLLM's mean over tokens is also the mean over replies. */
function expectTpot(point) {
  const deviation = point.metrics.tpot.mean / ownMs(point, 'inter_token_latency') - 1;
  expect(Math.abs(deviation), point.phase).toBeLessThan(0.02);
}

function expectTrue(point, choices = 1) {
  expectCounts(point, choices);
  expect(point.metrics.tpot.n, point.phase).toBe(point.counts.ok);
  expectTpot(point);
}

function expectUntimed(point, warning) {
  expectCounts(point);
  expect([point.metrics.tpot.n, point.metrics.itl.n], point.phase).toEqual([0, 0]);
  expect(warningCodes(point)).toContain(warning);
}

async function expectSameInVllmFormat({ directory, points }) {
  const { stdout } = await runner(['report', directory, '--format', 'vllm']);
  const results = stdout.trim().split('\n');
  expect(results).toHaveLength(points.length);
  for (const [index, line] of results.entries())
    expect(JSON.parse(line).mean_tpot_ms).toBeCloseTo(points[index].metrics.tpot.mean, 1);
}

describe('directly', () => {
  test.each([1, 8])('text, reasoning and tool calls at a concurrency of %i', async (concurrency) => {
    const result = await run(REPLIES, { load: { concurrency, requests: concurrency } });
    for (const point of result.points) expectTrue(point);
    await expectSameInVllmFormat(result);
  });

  test('a call of 21 tokens, most of which the parser holds back, fails a limit of 20 ms', async () => {
    const result = await run({ tool: calling(1) }, { load: { concurrency: 1 }, assertions: ['tpot.p50 < 20ms'] });
    expect([result.code, result.point.metrics.output_tokens.mean]).toEqual([1, 21]);
    expectTrue(result.point);
    await expectSameInVllmFormat(result);
  });

  test('special tokens with no text, after the eighth and throughout', async () => {
    const { points } = await run({ later: saying(words(8) + specials(72)), all: saying(specials(80)) });
    for (const point of points) {
      expectTrue(point);
      expect(point.metrics.ttft.mean).toBeLessThan(point.metrics.e2e.mean / 2);
    }
  });

  test('four choices are timed as one, and all are counted', async () => {
    const ran = await run({ four: { ...REPLIES.text, n: 4 } }, { load: { requests: 2 } });
    expectTrue(ran.point, 4);
    await expectSameInVllmFormat(ran);
  });

  test('token ids, which vLLM leaves out for what a parser held back', async () => {
    const ids = { return_token_ids: true };
    const { points } = await run({ reasoning: { ...REPLIES.reasoning, ...ids }, tool: { ...REPLIES.tool, ...ids } });
    for (const point of points) expectTrue(point);
  });

  // The limit falls before the name, before the arguments, within their key, and within their value.
  test.each([5, 12, 16, 24])('a tool call cut short at %i tokens leaves a history for turn 2', async (output) => {
    const { point, records } = await run(
      { cut: REPLIES.tool },
      { workload: { output, turns: 2 }, load: { requests: undefined, sessions: 1 } },
    );
    expect(records.map(({ status, error }) => error ?? status)).toEqual(['ok', 'ok']);
    expectCounts(point);
  });

  test('an immediate end token is no output, and meets no limit on the first token', async () => {
    const { point } = await run(
      { empty: saying('') },
      { slo: { ttft: '1m' }, server: { preflight: false, engine: 'vllm' } },
    );
    expectUntimed(point, 'no_output');
    expect([point.metrics.ttft.n, point.metrics.slo_rate.value]).toEqual([0, 0]);
  });
});

describe('through nginx', () => {
  test.each([
    ['with buffering off', 'proxy_buffering off;'],
    ['at its defaults', ''],
  ])('%s, the figures are true', async (_name, directives) => {
    const { points } = await run(REPLIES, { server: { url: await through(startNginx(vllm.url, directives)) } });
    for (const point of points) {
      expectTrue(point);
      expect(warningCodes(point)).not.toContain('not_streamed');
    }
  });

  test('with 4k buffers, tpot is true and there is a warning', async () => {
    const { points } = await run(REPLIES, { server: { url: await through(startBufferingNginx(vllm.url, '4k')) } });
    for (const point of points) {
      expectTrue(point);
      expect([point.metrics.itl.n, warningCodes(point)]).toEqual([0, expect.arrayContaining(['not_streamed'])]);
    }
  });

  test('with 4k buffers, short replies, special tokens and two choices have a true tpot too', async () => {
    const bodies = {
      short: saying(words(30)),
      specials: saying(words(8) + specials(72)),
      two: { ...saying(words(125)), n: 2 },
    };
    const url = await through(startBufferingNginx(vllm.url, '4k'));
    const { points } = await run(bodies, { server: { url }, load: { requests: 6, concurrency: 2 } });
    for (const point of points) expectTrue(point, point.phase === 'two' ? 2 : 1);
  });

  test('with 4k buffers and the engine hidden, text has a true tpot and a tool call has none', async () => {
    const url = await through(startBufferingNginx(vllm.url, '4k', CHAT_ROUTE));
    const { points } = await run({ text: REPLIES.text, tool: REPLIES.tool }, { server: { url, model: 'standin' } });
    expectTrue(points[0]);
    expectUntimed(points[1], 'counts_disagree');
  });

  test('with 64k buffers, there is no tpot and no pass', async () => {
    const url = await through(startBufferingNginx(vllm.url, '64k'));
    const { points, code } = await run(REPLIES, { server: { url }, assertions: ['tpot.p50 < 20ms'] });
    for (const point of points) expectUntimed(point, 'not_streamed');
    expect(code).toBe(4);
  });

  test('with the engine hidden, frames without counts give a true tpot or none', async () => {
    const url = await through(startNginx(vllm.url, '', CHAT_ROUTE));
    const bodies = {
      text: REPLIES.text,
      reasoning: thinking(150, 50),
      specials: saying(words(8) + specials(72)),
      tool: calling(1),
    };
    const { points, records } = await run(bodies, { server: { url, model: 'standin' }, workload: { output: 256 } });
    expect(records.filter((record) => record.frame_tokens)).toEqual([]);
    for (const point of points.slice(0, -1)) expectTrue(point);
    expectUntimed(points.at(-1), 'counts_disagree');
  });
});
