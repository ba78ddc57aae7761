import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mock, sendJson, sendStream } from '../support/mock';
import { readResults, until, warningCodes } from '../support/runner';
import { exitCodes, filesUnder, site, skewedClocks } from './support';

const KEY = 'sk-shard-secret-123';
const chat = { input: { min: 5, max: 40 }, output: 3 };

test('three shards, one of them late, send what one machine does and give one verdict', async () => {
  const server = await mock();
  const place = site({
    servers: { main: { ...server.entry, api_key: '${env.KEY}' } },
    workloads: { chat: { ...chat, prefix: 16 }, talk: { ...chat, turns: 2 } },
    phases: [
      { prime: 'chat' },
      { run: 'chat', sweep: { rate: [100, 200] }, requests: 20, before: [{ http: '/reset', method: 'POST' }] },
      { run: 'talk', users: 4, sessions: 10, assertions: ['output_tokens.sum == 61'] },
    ],
  });
  const env = { KEY };
  const sent = () => server.posts.splice(0).map(({ path, body }) => JSON.stringify([path, body]));
  expect(await exitCodes([place.command(['plan.yaml', '--out', 'alone'], { env })])).toEqual([1]);
  const byOne = sent();
  expect(byOne).toHaveLength(1 + 2 * (1 + 20) + 20);

  const early = [
    place.shard('0/3', { env }),
    place.command(['plan.yaml', '--out', 'out'], { env: { KEY, SLURM_PROCID: '1', SLURM_STEP_NUM_TASKS: '3' } }),
  ];
  await until(() => early[0].output.stderr.includes('Waiting up to') && early[1].output.stderr.includes('joined'));
  expect(server.posts).toHaveLength(0);
  const late = place.command(['plan.yaml', '--out', 'out'], {
    args: ['--workers', '2'],
    env: { KEY, JOB_COMPLETION_INDEX: '2', RUNNER_SHARDS: '3' },
  });
  expect(await exitCodes([...early, late])).toEqual([1, 1, 1]);
  expect(sent().sort()).toEqual(byOne.sort());
  expect(late.output).toEqual({ stdout: '', stderr: 'Shard 2 of 3 has joined. Shard 0 reports on the run.\n' });

  const { records, summary, manifest } = place.results();
  const alone = readResults(join(place.folder, 'alone'));
  const dueTimes = (all) =>
    all
      .filter((record) => record.phase === 'chat')
      .map(({ params, session, due_ms }) => `${params.rate} ${session} ${due_ms}`)
      .sort();
  expect(dueTimes(records)).toEqual(dueTimes(alone.records));
  expect(records.filter((record) => record.shard !== record.session % 3)).toEqual([]);
  expect(summary.points.map((point) => point.counts.ok)).toEqual([20, 20, 20]);
  expect(summary.assertions.find(({ verdict }) => verdict === 'fail').value).toBe(60);
  expect(manifest.shards).toBe(3);
  expect(manifest.warnings.map((warning) => warning.code)).toContain('uneven_shares');

  // The median of all twenty records, which no average of the shards' own would give.
  const times = records.filter((record) => record.phase === 'talk').map((record) => record.e2e_ms);
  times.sort((a, b) => a - b);
  expect(summary.points[2].metrics.e2e.p50).toBeCloseTo((times[9] + times[10]) / 2, 2);
  expect(readdirSync(place.out).sort()).toEqual(readdirSync(alone.directory).sort());
});

test('the leader alone sends a warm-up that has fewer requests open than there are shards', async () => {
  const server = await mock();
  const place = site({
    servers: { main: { ...server.entry, api_key: '${env.KEY}', preflight: false } },
    workloads: { chat },
    phases: [
      { warmup: 'chat', requests: 5 },
      { warmup: 'chat', concurrency: 2, requests: 4 },
      { run: 'chat', concurrency: 2, requests: 6 },
    ],
  });
  const keys = ['sk-of-the-leader', 'sk-of-the-follower'];
  expect(await exitCodes(keys.map((KEY, index) => place.shard(`${index}/2`, { env: { KEY } })))).toEqual([0, 0]);
  const senders = server.posts.map(({ headers }) => keys.findIndex((key) => headers.authorization.endsWith(key)));
  expect(senders.slice(0, 5)).toEqual([0, 0, 0, 0, 0]);
  expect(senders.slice(5, 9).sort()).toEqual([0, 0, 1, 1]);
  expect(senders.slice(9).sort()).toEqual([0, 0, 0, 1, 1, 1]);
});

test("a skewed clock is measured and makes the trial invalid, and the shard still starts with the leader's", async () => {
  const server = await mock();
  const place = site({
    servers: { main: server.entry },
    workloads: { chat },
    phases: [{ run: 'chat', rate: 50, requests: 6 }],
  });
  // Were its start not translated, this shard would wait for an hour.
  const shards = [place.shard('0/2'), place.shard('1/2', { env: skewedClocks(600_000, -3_600_000) })];
  expect(await exitCodes(shards)).toEqual([4, 4]);
  const { point, records } = place.results();
  const [{ shard, offset_ms, error_ms }] = point.trials[0].client.clock_offsets;
  expect(shard).toBe(1);
  expect(Math.abs(offset_ms - 600_000)).toBeLessThan(error_ms + 1000);
  expect(warningCodes(point)).toContain('client_limited');
  expect(point.counts.ok).toBe(6);
  const zeros = records.map((record) => Date.parse(record.sent_at) - record.sent_ms);
  expect(Math.max(...zeros) - Math.min(...zeros)).toBeLessThan(2);
});

test('a shard that trips max_errors stops the others', async () => {
  // Only shard 1 has this key.
  const server = await mock(({ headers }, response) =>
    headers.authorization.includes(KEY) ? sendJson(response, 401, { error: `bad key ${KEY}` }) : sendStream(response),
  );
  const place = site({
    servers: { main: { ...server.entry, api_key: '${env.KEY}' } },
    workloads: { chat },
    phases: [{ run: 'chat', rate: 10, duration: '10m', max_errors: 0 }],
  });
  const shards = [place.shard('0/2', { env: { KEY: 'sk-another' } }), place.shard('1/2', { env: { KEY } })];
  expect(await exitCodes(shards)).toEqual([1, 1]);
  expect(warningCodes(place.results().point)).toContain('max_errors');
  expect(filesUnder(place.out).filter((path) => readFileSync(path, 'utf8').includes(KEY))).toEqual([]);
});

test('a shard with another file is bad input for all, and nothing is sent', async () => {
  const server = await mock();
  const place = site(
    { servers: { main: server.entry }, workloads: { w: { file: 'p.txt' } }, phases: [{ run: 'w', concurrency: 2 }] },
    { 'p.txt': 'one\ntwo\n' },
  );
  const leader = place.shard('0/2');
  await until(() => existsSync(join(place.out, 'shards')));
  writeFileSync(join(place.folder, 'p.txt'), 'one\nthree\n');
  const follower = place.shard('1/2');
  expect(await exitCodes([leader, follower])).toEqual([2, 2]);
  for (const { output } of [leader, follower]) expect(output.stderr).toContain('do not have the same file 1 (p.txt)');
  expect(server.posts).toEqual([]);
  expect(filesUnder(place.out)).toEqual([]);
});

test('what cannot be split is refused by name, at once', async () => {
  const run = (name, keys) => ({ run: 'chat', name, ...keys });
  const place = site({
    servers: { main: { protocol: 'openai-chat', simulate: true } },
    workloads: { chat, talk: { ...chat, turns: 2 } },
    phases: [
      run('paced', { run: 'talk', rate: 1, pace: 'turns', sessions: 9 }),
      run('counted', { run: 'talk', users: 3, requests: 9 }),
      run('errors', { rate: 1, requests: 9, max_errors: 1 }),
      run('capped', { rate: 1, concurrency: 2, requests: 9 }),
      run('few', { users: 2, duration: '1s' }),
      run('staged', { stages: [3, 1].map((concurrency) => ({ concurrency, duration: '1s' })) }),
      run('searched', { duration: '1s', search: { concurrency: { min: 2, max: 9 }, holds: ['error_rate == 0'] } }),
      run('beside', { rate: 1, requests: 9, background: [{ run: 'chat', concurrency: 1 }] }),
      { warmup: 'chat', name: 'rising', stages: [1, 3].map((concurrency) => ({ concurrency, duration: '1s' })) },
      { warmup: 'talk', name: 'gentle', concurrency: 2, requests: 9 },
      run('two for two', { concurrency: 2, requests: 2, max_errors: 0 }),
      run('shared', { concurrency: 3, requests: 9, max_errors: '5%' }),
    ],
  });
  const { code, stderr } = await place.shard('0/3').ended;
  expect(code).toBe(2);
  const found = [...stderr.matchAll(/plan\.yaml:\d+: the phase "(.+?)" cannot be split over 3 shards: .*?"(.+?)"/g)];
  expect(found.map(([, phase, key]) => `${phase}: ${key}`)).toEqual([
    'paced: pace: turns',
    'counted: requests',
    'errors: max_errors',
    'capped: concurrency',
    'few: users',
    'staged: concurrency',
    'searched: concurrency',
    'beside: concurrency',
    'rising: concurrency',
  ]);
  expect(existsSync(place.out)).toBe(false);
});
