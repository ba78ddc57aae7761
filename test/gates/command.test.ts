// Gates through the command. Nothing here that decides a verdict depends on how fast the machine is.
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { chatStream, mock, sendJson, sendStream } from '../support/mock';
import { runner, runPlan, scratch, startPlan, until, warningCodes } from '../support/runner';

const workloads = { chat: { input: 20, output: 200 } };
const verdicts = ({ summary }) => summary.assertions.filter(({ implied }) => !implied).map(({ verdict }) => verdict);

test('a stored baseline is recorded, held against as a directory or a file, and compared', async () => {
  let tokens = 100;
  const server = await mock((_call, response) => sendStream(response, chatStream({ tokens, input: 20 })));
  const plan = (concurrency = [1, 2]) => ({
    servers: { main: server.entry },
    workloads,
    phases: [{ run: 'chat', requests: 2, repeat: 3, sweep: { concurrency } }],
    assertions: [{ check: 'output_tokens.mean <= baseline + 5%', where: { concurrency: concurrency[1] } }],
  });
  const old = await runPlan(plan(), { args: ['--no-baseline'] });
  expect([old.code, verdicts(old)]).toEqual([0, []]);
  const same = await runPlan(plan(), { args: ['--baseline', old.directory] });
  expect([same.code, verdicts(same)]).toEqual([0, ['pass']]);

  const folder = scratch();
  const [alone, steps] = [join(folder, 'baseline.json'), join(folder, 'steps.md')];
  copyFileSync(join(old.directory, 'summary.json'), alone);
  tokens = 115;
  const longer = await runPlan({ ...plan(), baseline: alone }, { env: { GITHUB_STEP_SUMMARY: steps } });
  expect([longer.code, verdicts(longer)]).toEqual([1, ['fail']]);
  const failure = longer.summary.assertions.find(({ verdict }) => verdict === 'fail');
  expect(failure).toMatchObject({ params: { concurrency: 2 }, value: 115, limit: 105, baseline: { paired: true } });
  const written = (name) => readFileSync(join(longer.directory, name), 'utf8');
  expect(written('junit.xml')).toMatch(/<failure[^>]*output_tokens\.mean &lt;= baseline/);
  expect(readFileSync(steps, 'utf8').trim()).toBe(written('summary.md').trim());

  const compared = await runner(['compare', alone, longer.directory]);
  expect([compared.code, compared.stdout]).toEqual([0, expect.stringContaining('concurrency')]);

  const sent = server.posts.length;
  const lacking = await runPlan({ ...plan([1, 3]), baseline: alone });
  expect([lacking.code, lacking.manifest, server.posts.length]).toEqual([2, undefined, sent]);
  expect(lacking.stderr).toContain('no point for phase "chat" at concurrency=3');
});

test('selectors pick their requests, and a check without data fails the run', async () => {
  const good = await mock(({ body }, response) => sendStream(response, chatStream({ tokens: body.messages.length })));
  const down = await mock((_call, response) => sendJson(response, 503, {}));
  const { code, summary } = await runPlan({
    servers: { good: good.entry, down: down.entry },
    workloads: {
      talk: { input: 20, turns: 2, server: 'good' },
      lost: { input: 20, server: 'down' },
      both: { mix: { talk: 1, lost: 1 } },
    },
    phases: [{ run: 'both', sessions: 4, server: 'good' }],
    assertions: [
      'error_rate <= 50%',
      { check: 'output_tokens.min == 3', where: { turn: 1 } },
      { check: 'output_tokens.max == 1', where: { turn: 0, workload: 'talk' } },
      { check: 'ttft.p99 < 1h', where: { workload: 'lost' } },
    ],
  });
  expect([code, verdicts({ summary })]).toEqual([1, ['pass', 'pass', 'pass', 'no_data']]);
  expect(summary.assertions[0].value).toBeCloseTo(2 / 6);
});

test('a search for latency alone stops where the server begins to refuse', async () => {
  // A probe has one request for each user, so the server can count them: it serves five and refuses the rest.
  const served = new Map();
  const server = await mock(
    ({ body }, response) => {
      const probe = readFileSync(join(run.directory, 'trials.jsonl'), 'utf8').split('"start"').length;
      served.set(probe, 1 + (served.get(probe) ?? 0));
      return served.get(probe) > 5 ? sendJson(response, 429, body) : sendStream(response);
    },
    { '/metrics': (_call, response) => response.end('vllm:num_requests_running 0\n') },
  );
  const run = startPlan({
    servers: { main: { ...server.entry, metrics: true } },
    workloads,
    phases: [
      { run: 'chat', requests: { per_user: 1 }, search: { concurrency: { min: 4, max: 64 }, holds: ['e2e.max < 1h'] } },
    ],
    assertions: ['capacity >= 5'],
  });
  const { code, summary, stderr } = await run.ended;
  expect(code, stderr).toBe(0);
  expect(summary.searches).toMatchObject([{ capacity: 5, bracket: [5, 6], at_least: false, limit: 'server' }]);
});

test('a pause of the runner makes the trial invalid, and its latency checks undecided', async () => {
  const held = [];
  const server = await mock((_call, response) => held.push(response));
  const run = startPlan({
    max_lag: '50ms',
    servers: { main: server.entry },
    workloads,
    phases: [{ run: 'chat', requests: 1 }],
    assertions: ['e2e.max < 500ms'],
  });
  await until(() => held.length === 1);
  run.child.kill('SIGSTOP');
  await new Promise((resolve) => setTimeout(resolve, 1000));
  sendStream(held[0]);
  run.child.kill('SIGCONT');
  const result = await run.ended;
  expect([result.code, result.point.valid, verdicts(result)]).toEqual([4, false, ['inconclusive']]);
  expect(warningCodes(result.point)).toContain('client_limited');
});
