// An engine that dies behind a front end that still answers.
import { expect, test } from 'vitest';
import { expectCutShort, linesOf, planFor, resume } from '../run/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { runPlan } from '../support/runner';

const sweep = [{ run: 'w', requests: 2, sweep: { concurrency: [1, 2, 3] } }];
const outcomes = ({ directory }) => linesOf(directory, 'trials').flatMap(({ outcome }) => outcome ?? []);

async function serverWith(serves, health) {
  const server = await mock(
    (call, response) => (serves(call.index) ? sendStream(response) : sendJson(response, 500, { error: 'engine dead' })),
    { '/health': (_call, response) => response.writeHead(health(server.posts.length)).end() },
  );
  return server;
}

test('its trial is stopped, no later point is measured, and a resume runs them', async () => {
  let diesAt = 3;
  const server = await serverWith(
    (index) => index < diesAt,
    (count) => (count < diesAt ? 200 : 500),
  );
  const run = await runPlan(planFor(server.entry, sweep));
  expectCutShort(run, 3);
  expect(run.manifest.error).toContain(`at ${server.url}/health: HTTP 500.\nStart it again`);
  expect(outcomes(run)).toEqual(['complete', 'stopped']);

  diesAt = Infinity;
  const resumed = await resume(run);
  expect([resumed.code, resumed.summary.points.map(({ counts }) => counts.ok)]).toEqual([0, [2, 2, 2]]);
});

test('a server that goes away in the last trial is no verdict either', async () => {
  const server = await mock((call, response) => (call.index < 1 ? sendStream(response) : server.close()));
  const run = await runPlan(planFor(server.entry, [{ run: 'w', requests: 3 }]));
  expectCutShort(run, 3);
  expect(outcomes(run)).toEqual(['stopped']);
});

test.each([
  ['fails every request while it is healthy', () => false, () => 200],
  ['fails one request, behind a gateway whose /health never works', (index) => index !== 0, () => 502],
])('a server that %s is measured, and fails', async (_name, serves, health) => {
  const run = await runPlan(planFor((await serverWith(serves, health)).entry, sweep));
  expect([run.code, outcomes(run)]).toEqual([1, ['complete', 'complete', 'complete']]);
});
