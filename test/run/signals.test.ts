import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { mock, sendJson } from '../support/mock';
import { readResults, startPlan, until, warningCodes } from '../support/runner';
import { expectCutShort, expectTidy, holdingServer, linesOf, planFor } from './support';

const load = { run: 'w', requests: 10, concurrency: 2 };

async function inSessions(onClose) {
  const server = await mock((call, response) => {
    if (call.path === '/open_session') sendJson(response, 200, call.body.session_id);
    if (call.path === '/close_session') onClose(response);
  });
  const workloads = { w: { input: 8, output: 3, turns: 2, history: 'session' } };
  const run = startPlan(planFor({ ...server.entry, protocol: 'sglang' }, [load], { workloads }));
  const calls = (path) => server.posts.filter((call) => call.path === path);
  await until(() => calls('/generate').length === 2);
  return { run, calls };
}

test('SIGINT keeps what was measured, cancels the rest and starts no later phase', async () => {
  const server = await holdingServer((before) => before >= 4);
  const run = startPlan(planFor(server.entry, [load, { http: '/later', body: {} }]));
  await until(() => server.held.length === 2);
  run.child.kill('SIGINT');
  const ended = await run.ended;
  expectCutShort(ended, 130);
  expect(ended.point.counts).toMatchObject({ ok: 4, cancelled: 2 });
  expect(ended.point.trials[0].complete).toBe(false);
  expect(server.posts).toHaveLength(6);
});

test('SIGTERM closes server sessions, and a close that fails is reported', async () => {
  const statuses = [200, 500];
  const { run, calls } = await inSessions((response) => response.writeHead(statuses.pop()).end());
  run.child.kill('SIGTERM');
  const ended = await run.ended;
  expectCutShort(ended, 143);
  expect(warningCodes(ended.point)).toContain('session_not_closed');
  const ids = (path) => calls(path).map(({ body }) => body.session_id);
  expect(ids('/close_session').sort()).toEqual(ids('/open_session').sort());
  const events = linesOf(run.directory, 'sessions').map(({ event, ok }) => `${event} ${ok}`);
  expect(events.sort()).toEqual(['close false', 'close true', 'open true', 'open true']);
});

test('a second signal does not wait for sessions to close, and leaves an honest manifest', async () => {
  const { run, calls } = await inSessions(() => {});
  run.child.kill('SIGINT');
  await until(() => calls('/close_session').length > 0);
  await sleep(300);
  run.child.kill('SIGINT');
  expect((await run.ended).code).toBe(130);
  expect(readResults(run.directory)).toMatchObject({ manifest: { status: 'interrupted' }, summary: undefined });
  expectTidy(run.directory);
});

test.each([
  ['preflight', true, []],
  ['a flush', false, [{ flush: 'main', timeout: '1h' }]],
  ['a wait', false, [{ wait: '1h' }]],
])('a signal ends %s', async (_name, preflight, first) => {
  const server = await mock(() => {});
  const run = startPlan(planFor({ ...server.entry, engine: 'sglang', preflight }, [...first, load]));
  await until(() => server.posts.length > 0 || run.output.stdout.includes('waiting'));
  run.child.kill('SIGINT');
  const ended = await run.ended;
  expectCutShort(ended, 130);
  expect([ended.all, ended.manifest.error]).toEqual([[], null]);
});
