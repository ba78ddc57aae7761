// Verdicts that depend on the run directory, on scrapes or on the process itself, through the command.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { expectTidy, planFor, read } from '../run/support';
import { chatStream, DONE, delta, mock, sendJson, sendStream, usage } from '../support/mock';
import { runner, runPlan, startPlan, until, warningCodes } from '../support/runner';

const verdicts = ({ summary }) => summary.assertions.filter(({ implied }) => !implied).map(({ verdict }) => verdict);

test('a server that never answers half of its requests passes nothing, and every report says so', async () => {
  const server = await mock(({ index }, response) => index % 2 === 0 && sendStream(response));
  const phases = [{ run: 'w', concurrency: 20, requests: 20, drain: '8s' }];
  const run = await runPlan(planFor(server.entry, phases, { assertions: ['success_rate >= 99.9%'] }));
  expect([run.code, verdicts(run), run.point.metrics.unanswered_rate.value]).toEqual([4, ['inconclusive'], 0.5]);
  const files = ['summary.md', 'report.html', 'junit.xml'].map((name) => read(run.directory, name));
  for (const text of [run.stdout, ...files]) expect(text).toMatch(/10 requests went unanswered/);
  const [titles, row] = read(run.directory, 'summary.csv').split('\n');
  expect([titles, row].map((line) => line.split(',')[titles.split(',').indexOf('cached_tokens_max') + 1])).toEqual([
    'unanswered_rate',
    '0.5',
  ]);
  expectTidy(run.directory);
});

test('finish reasons that are not ordinary are shown, and an error names the URL', async () => {
  const filtered = delta({}, 'content_filter') + usage(12, 0) + DONE;
  const server = await mock(({ index }, response) => sendStream(response, index < 2 ? filtered : chatStream()));
  const run = await runPlan(planFor(server.entry, [{ run: 'w', requests: 8 }]));
  expect([run.code, run.point.counts.stream_error]).toEqual([1, 2]);
  for (const text of [run.stdout.replace(/\s+/g, ' '), read(run.directory, 'report.html')]) {
    expect(text).toContain('6 length, 2 content_filter');
    expect(text).toContain(`${server.url}/v1/chat/completions`);
  }
});

test('preflight names `ending: lenient`, with which the plan runs', async () => {
  const server = await mock((_call, response) => sendStream(response, chatStream({ tokens: 1 }).replace(DONE, '')));
  const withEnding = (ending) =>
    runPlan(planFor({ ...server.entry, preflight: true, ending }, [{ run: 'w', requests: 2 }]));
  const [strict, lenient] = await Promise.all([withEnding(undefined), withEnding('lenient')]);
  expect([strict.code, strict.stderr + strict.stdout]).toEqual([3, expect.stringContaining('ending: lenient')]);
  expect([lenient.code, lenient.point.counts.ok]).toEqual([0, 2]);
});

test('a tool definition is no length mismatch', async () => {
  const server = await mock((_call, response) => sendStream(response, chatStream({ input: 400 })));
  const withBody = (body) => runPlan(planFor({ ...server.entry, body }, [{ run: 'w', requests: 1 }]));
  const runs = await Promise.all([withBody({}), withBody({ tools: [{ type: 'function', function: { name: 'f' } }] })]);
  expect(runs.map(({ point }) => warningCodes(point).includes('length_mismatch'))).toEqual([true, false]);
});

test("the simulator is no baseline for a real server, and `compare` names a run's seed", async () => {
  const server = await mock();
  const plan = planFor(server.entry, [{ run: 'w', requests: 2 }], { assertions: ['e2e.p50 <= baseline + 5%'] });
  const record = (seed) => runPlan(plan, { args: ['--simulate', '--no-baseline', '--seed', seed] });
  const [one, two] = await Promise.all([record('1'), record('2')]);
  const real = await runPlan(plan, { args: ['--baseline', one.directory] });
  expect([real.code, real.stderr, server.posts]).toEqual([2, expect.stringContaining('measured the simulator'), []]);
  expect((await runner(['compare', one.directory, two.directory])).stdout).toMatch(/seed: 1 → 2/);
});

test('timeouts while the runner stood still are not held against the server', async () => {
  const held = [];
  const server = await mock((_call, response) => held.push(response));
  const phases = [{ run: 'w', concurrency: 4, requests: 4, max_errors: 1 }];
  const { child, ended } = startPlan(planFor({ ...server.entry, timeout: '3s' }, phases, { max_lag: '50ms' }));
  await until(() => held.length === 4);
  child.kill('SIGSTOP');
  await sleep(4000);
  child.kill('SIGCONT');
  const run = await ended;
  expect([run.code, run.point.counts.timeout, run.point.valid]).toEqual([4, 4, false]);
});

const scraping = (metrics) => mock(undefined, { '/metrics': metrics });
const scrapedPlan = ({ entry }, assertions, phase = { rate: 10, duration: '1500ms' }) =>
  planFor({ ...entry, metrics: { interval: '50ms' } }, [{ run: 'w', ...phase }], { assertions, noise: '1%' });

test('a peak that failed scrapes could hide does not pass, and one that was seen still fails', async () => {
  let scrapes = 0;
  const server = await scraping((_call, response) =>
    ++scrapes <= 2 ? response.end('queue 3\n') : sendJson(response, 503, {}),
  );
  const run = await runPlan(scrapedPlan(server, ['server.queue.max < 5', 'server.queue.max < 2']));
  expect(verdicts(run)).toEqual(['inconclusive', 'fail']);
});

test('a series is held against a baseline under either spelling, and in a stage', async () => {
  const server = await scraping((_call, response) => response.end('sglang_num_running_reqs 3\n'));
  const check = 'server.sglang_num_running_reqs.max <= baseline + 2';
  const stages = ['calm', 'spike'].map((name) => ({ name, rate: 10, duration: '1500ms' }));
  const plan = scrapedPlan(server, [check, { check, where: { stage: 'spike' } }], { stages });
  const old = await runPlan(plan, { args: ['--no-baseline'] });
  const run = await runPlan(plan, { args: ['--baseline', old.directory] });
  expect([run.code, verdicts(run)]).toEqual([0, ['pass', 'pass']]);
  expectTidy(run.directory);
});

test('a counter that appears only at the end, under any name, rose from 0', async () => {
  const server = await scraping((_call, response) =>
    response.end(`up 1\n${server.posts.length === 8 ? '# TYPE served counter\nserved 8\n' : ''}`),
  );
  const run = await runPlan(scrapedPlan(server, ['server.served.increase == 8'], { requests: 8 }));
  expect(verdicts(run)).toEqual(['pass']);
});
