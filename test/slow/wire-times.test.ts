import { expect, test } from 'vitest';
import { mock, sendStream } from '../support/mock';
import { runPlan } from '../support/runner';

const after = (ms) => (_call, response) => setTimeout(() => sendStream(response), ms);
const planFor = (server, phase) => ({
  servers: { server },
  workloads: { chat: { input: 8 } },
  phases: [{ run: 'chat', ...phase }],
});

test('headers withheld for 310 s, directly and through a proxy', { timeout: 600_000 }, async () => {
  const { entry, url } = await mock(after(310_000));
  // To a plain HTTP proxy the request is sent whole, so the server can stand for one.
  const runs = await Promise.all(
    [{}, { proxy: url }].map((keys) => runPlan(planFor({ ...entry, timeout: '10m', ...keys }, { requests: 1 }))),
  );
  for (const { records } of runs)
    expect(records.map((record) => [record.status, record.ttft_ms > 309_000])).toEqual([['ok', true]]);
});

test.each([0, 5000])('200 a second for 50 s, with replies after %i ms', { timeout: 300_000 }, async (ms) => {
  const { entry, posts } = await mock(after(ms));
  const { records } = await runPlan(planFor(entry, { rate: 200, arrival: 'constant', duration: '50s' }), {
    args: ['--workers', '2'],
  });
  expect([posts.length, records.filter((record) => record.status === 'ok').length]).toEqual([10_000, 10_000]);
  expect(records.filter((record) => record.due_ms !== 5 * record.session || record.sent_ms < record.due_ms)).toEqual(
    [],
  );
  // Drift would leave every late request late. A busy machine leaves only some.
  expect(Math.min(...records.filter((record) => record.session >= 8000).map((record) => record.lag_ms))).toBeLessThan(
    2,
  );
});

test('a server that closes idle sockets at 5 s, with requests about 5 s apart', async () => {
  const { entry, server } = await mock((call, response) => {
    clearTimeout(call.socket.closer);
    call.socket.closer = setTimeout(() => call.socket.destroy(), 5000);
    sendStream(response);
  });
  // As uvicorn does, it gives no hint of its limit.
  server.keepAliveTimeout = 0;
  const workloads = { chat: { input: 8, turns: 5, think: { min: '4990ms', max: '5005ms' } } };
  const { point } = await runPlan({ ...planFor(entry, { sessions: 20, concurrency: 20 }), workloads });
  expect(point.counts).toMatchObject({ total: 100, ok: 100 });
});
