import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { mock, sendStream } from '../support/mock';
import { runPlan, scratch } from '../support/runner';
import { expectCutShort, expectTidy, holdingServer, planFor, resume } from './support';

const limitedTo = (kib) => ['bash', '-c', `ulimit -f ${kib} && exec "$@"`, 'bash'];

test('records that do not fit end the run, and a resume completes it', async () => {
  const server = await mock();
  const rest = { save: ['prompts'], workloads: { w: { input: 2000, output: 3 } } };
  const run = await runPlan(planFor(server.entry, [{ run: 'w', requests: 100 }], rest), { wrap: limitedTo(600) });
  expectCutShort(run, 3);
  expect(run.manifest.error).toMatch(/^The run could not write to out: EFBIG.*\nMake room/);
  expect(run.point.counts.ok).toBe(run.records.length);
  expect(run.records.length).toBeLessThan(100);
  const resumed = await resume(run);
  expect([resumed.code, resumed.records.length, resumed.manifest.error]).toEqual([0, 100, null]);
  expectTidy(run.directory);
});

test('a report that does not fit fails the run, and a resume sends nothing more', async () => {
  const server = await mock();
  const run = await runPlan(planFor(server.entry, [{ run: 'w', requests: 2 }]), { wrap: limitedTo(100) });
  expectCutShort(run, 3);
  expect(readdirSync(run.directory)).not.toContain('report.html');
  expect([(await resume(run)).code, server.posts.length]).toEqual([0, 2]);
});

test('a worker that dies ends the run, and leaves no temporary file', async () => {
  const temporary = scratch();
  const code = `
    import { existsSync } from 'node:fs';
    import { isMainThread } from 'node:worker_threads';
    if (!isMainThread) setInterval(() => { if (existsSync('out/sessions.jsonl')) throw new Error('struck') }, 20);`;
  const preload = pathToFileURL(join(scratch({ 'strike.mjs': code }), 'strike.mjs'));
  const server = await mock(() => {});
  const plan = planFor(server.entry, [{ run: 'w', concurrency: 2 }], { workloads: { w: { file: 'rows.jsonl' } } });
  const run = await runPlan(plan, {
    args: ['--workers', '2'],
    files: { 'rows.jsonl': '{"prompt":"one"}\n{"prompt":"two"}\n' },
    env: { NODE_OPTIONS: `--import=${preload}`, TMPDIR: temporary },
  });
  expectCutShort(run, 3);
  expect(run.manifest.error).toMatch(/worker thread died.*struck/);
  expect(readdirSync(temporary)).toEqual([]);
});

test('the deadline cuts off a request that hangs', async () => {
  const server = await holdingServer(() => true);
  const run = await runPlan(planFor(server.entry, [{ run: 'w', requests: 5 }], { deadline: '1500ms' }));
  expectCutShort(run, 3);
  expect(run.stderr).toContain('reached its deadline');
  expect(run.records.filter(({ status }) => status !== 'unfinished' && status !== 'not_sent')).toEqual([]);
});

test('a server that restarts is waited for, and one that stays down ends the run', async () => {
  const server = await mock((call, response) => {
    if (call.index !== 0 && call.index !== 2) return sendStream(response);
    const { port } = server.server.address();
    server.close();
    if (call.index === 0) setTimeout(() => server.server.listen(port, '127.0.0.1'), 500);
  });
  const run = await runPlan(planFor(server.entry, [{ run: 'w', requests: 1, repeat: 4 }]));
  expectCutShort(run, 3);
  expect(run.records.map(({ status }) => status)).toEqual(['connection_error', 'ok', 'connection_error']);
  expect(run.manifest.error).toMatch(/^The server "main" no longer answers at .*\nStart it again/);
});
