import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exitCodes, site } from '../shards/support';
import { mock, sendJson, sendStream } from '../support/mock';
import { readLines, until } from '../support/runner';

const workloads = { chat: { input: 8, output: 3 } };

async function siteFor(phase, onPost?) {
  const server = await mock(onPost);
  return { server, ...site({ servers: { main: server.entry }, workloads, phases: [{ run: 'chat', ...phase }] }) };
}

test('a search over shards finds what a server can hold, and concurrency is shared exactly', async () => {
  let open = 0;
  const search = { concurrency: { min: 2, max: 16 }, holds: ['error_rate == 0'] };
  const place = await siteFor({ duration: '2s', search }, (_call, response) => {
    if (open >= 5) return setTimeout(() => sendJson(response, 503, { error: 'full' }), 20);
    open++;
    setTimeout(() => {
      open--;
      sendStream(response);
    }, 200);
  });
  expect(await exitCodes([place.shard('0/2'), place.shard('1/2')])).toEqual([0, 0]);
  expect(place.results().summary.searches[0]).toMatchObject({ capacity: 5, bracket: [5, 6] });
}, 300_000);

test("a shard's background load goes on until every shard's share has ended", async () => {
  const background = [];
  const server = await mock(({ body }, response) => {
    if (body.model !== 'beside') return until(() => background.length >= 30).then(() => sendStream(response));
    background.push(body);
    sendStream(response);
  });
  const place = site({
    servers: { main: server.entry },
    workloads: { ...workloads, beside: { ...workloads.chat, model: 'beside' } },
    // The one measured request is the leader's, so the follower's share ends at once.
    phases: [{ run: 'chat', requests: 1, background: [{ run: 'beside', rate: 20 }] }],
  });
  expect(await exitCodes([place.shard('0/2'), place.shard('1/2')])).toEqual([0, 0]);
  expect(place.results().all.filter((record) => record.background && record.shard === 1).length).toBeGreaterThan(5);
});

test("all shards' server sessions reach sessions.jsonl", async () => {
  const place = site({
    servers: { main: { protocol: 'sglang', simulate: { ttft: '1ms', itl: '1ms' } } },
    workloads: { talk: { input: 8, output: 3, turns: 2, history: 'session', send: 'ids' } },
    phases: [{ run: 'talk', users: 2, sessions: 4 }],
  });
  expect(await exitCodes([place.shard('0/2'), place.shard('1/2')])).toEqual([0, 0]);
  const events = readLines(join(place.out, 'sessions.jsonl')).map(({ session, event }) => `${session} ${event}`);
  expect(events.sort()).toEqual([0, 1, 2, 3].flatMap((session) => [`${session} close`, `${session} open`]));
});

test('a run whose shard never came can be resumed, and once complete only gives its verdict', async () => {
  const place = await siteFor({ concurrency: 2, requests: 6 });
  expect(await exitCodes([place.shard('0/2', { args: ['--join-timeout', '1s'] })])).toEqual([3]);
  for (let round = 0; round < 2; round++) {
    expect(await exitCodes([place.resume('0/2'), place.resume('1/2')])).toEqual([0, 0]);
    expect(place.server.posts).toHaveLength(6);
  }
});

test('a follower whose leader never comes exits 3', async () => {
  const place = await siteFor({ rate: 5, requests: 6 });
  const { code, stderr } = await place.shard('1/2', { args: ['--join-timeout', '1s'] }).ended;
  expect([code, stderr]).toEqual([3, expect.stringContaining('No word from shard 0')]);
});

test.each([
  ['a bad option on the leader', ['0/2', '--only', 'none'], ['1/2'], 'no phase named "none"'],
  ['a bad option on a follower', ['0/2'], ['1/2', '--only', 'none'], 'no phase named "none"'],
  ['another seed', ['0/2'], ['1/2', '--seed', '2'], 'do not have the same --seed'],
  ['another count', ['0/2'], ['1/3'], 'was started as one of 3'],
])('%s is exit 2 for all', async (_name, [first, ...firstArgs], [second, ...secondArgs], message) => {
  const place = await siteFor({ rate: 5, requests: 6 });
  const shards = [place.shard(first, { args: firstArgs }), place.shard(second, { args: secondArgs })];
  expect(await exitCodes(shards)).toEqual([2, 2]);
  for (const { output } of shards) expect(output.stderr).toContain(message);
  expect(place.server.posts).toEqual([]);
  expect(existsSync(join(place.out, 'manifest.json'))).toBe(false);
});

test.each(['0/3', '1/3'])('two processes as shard %s are refused', async (twice) => {
  const place = await siteFor({ rate: 5, requests: 6 });
  const options = { args: ['--join-timeout', '10s'] };
  const shards = [...new Set(['0/3', twice]), twice].map((each) => place.shard(each, options));
  expect(await exitCodes(shards)).toEqual(shards.map(() => 2));
  for (const { output } of shards) expect(output.stderr).toContain(`two processes were started as shard ${twice[0]}`);
});

test('a stranger is turned away from a run, and a resume stops the shards that a killed leader left sending', async () => {
  const place = await siteFor({ rate: 20, duration: '10m' });
  const patient = { args: ['--shard-timeout', '10m'] };
  const [leader, orphan] = [place.shard('0/2'), place.shard('1/2', patient)];
  await until(() => place.server.posts.length > 5);
  const stranger = await place.shard('1/2').ended;
  expect([stranger.code, stranger.stderr]).toEqual([2, expect.stringContaining('has all its shards already')]);

  leader.child.kill('SIGKILL');
  await leader.ended;
  const resumed = place.command(['resume', 'out']);
  expect(await exitCodes([orphan])).toEqual([3]);
  resumed.child.kill('SIGINT');
  expect(await exitCodes([resumed])).toEqual([130]);
  expect(readdirSync(join(place.out, 'shards')).filter((name) => !name.endsWith('.jsonl'))).toEqual([]);
});

test('a shard that was frozen for too long finds the run over when it wakes', async () => {
  const place = await siteFor({ rate: 20, duration: '10m' });
  const [leader, follower] = [place.shard('0/2', { args: ['--shard-timeout', '3s'] }), place.shard('1/2')];
  await until(() => place.server.posts.length > 5);
  follower.child.kill('SIGSTOP');
  expect(await exitCodes([leader])).toEqual([3]);
  follower.child.kill('SIGCONT');
  expect(await exitCodes([follower])).toEqual([3]);
});

test('an interrupt while the shards gather reaches those that have come', async () => {
  const place = await siteFor({ rate: 5, requests: 6 });
  const shards = [place.shard('0/3'), place.shard('1/3')];
  await until(() => shards[1].output.stderr.includes('joined'));
  shards[1].child.kill('SIGINT');
  expect(await exitCodes(shards)).toEqual([130, 130]);
});
