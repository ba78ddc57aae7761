import { expect, test } from 'vitest';
import { ids, simulate, words } from './support';

const sglang = (settings = {}, layout = {}) => simulate({ engine: 'sglang', ...settings }, layout);
const limit = (max_new_tokens: number) => ({ sampling_params: { max_new_tokens } });
const open = (server, session_id: string, more = {}) =>
  server.json('/open_session', { capacity_of_str_len: 1, session_id, ...more });
const failure = async (server, body) => (await server.events('/generate', body))[0].meta_info.finish_reason;

test('frames are cumulative, or with incremental only what is new', async () => {
  const body = { text: 'one two', rid: 'r', ...limit(3) };
  const { text, output_ids } = await (await sglang()).json('/generate', body);
  const growing = await (await sglang()).events('/generate', body);
  const pieces = await (await sglang({ incremental: true })).events('/generate', body);
  expect(growing.map((frame) => frame.output_ids)).toEqual([1, 2, 3].map((n) => output_ids.slice(0, n)));
  expect(pieces.map((frame) => frame.output_ids)).toEqual(output_ids.map((id) => [id]));
  expect([growing[2].text, pieces.map((frame) => frame.text).join('')]).toEqual([text, text]);
  expect(pieces.map((frame) => frame.meta_info.finish_reason)).toEqual([null, null, { type: 'length', length: 3 }]);
  expect(pieces[2].meta_info).toMatchObject({ id: 'r', prompt_tokens: 2, completion_tokens: 3, dp_rank: null });
});

test('a backlog of cumulative frames is merged, and no output at all is legal', async () => {
  const server = await sglang();
  const frames = await server.events('/generate', { text: 'go', ...limit(50_000) });
  expect(frames.length).toBeLessThan(1000);
  expect(frames.at(-1).output_ids).toHaveLength(50_000);
  expect(Math.max(...frames.at(-1).output_ids)).toBeLessThan(30_000);
  expect(await server.events('/generate', { text: 'go', ...limit(0) })).toMatchObject([{ text: '', output_ids: [] }]);
});

test.each(['text', 'input_ids'])('the three ways to keep a history agree, with %s', async (form) => {
  const converse = async (history: string) => {
    const server = await sglang();
    await open(server, 's', { streaming: history === 'streaming-session' });
    const turns = [];
    let past = form === 'text' ? '' : [];
    for (const length of [2048, 256, 256]) {
      const fresh = form === 'text' ? words(length) : ids(length);
      const session_params = { id: 's', rid: turns.at(-1)?.meta_info.id ?? null };
      const sent = history === 'full' ? { [form]: past.concat(fresh) } : { [form]: fresh, session_params };
      turns.push(await server.json('/generate', sent));
      past = past.concat(fresh, turns.at(-1)[form === 'text' ? 'text' : 'output_ids']);
    }
    return turns.map(({ text, meta_info }) => [meta_info.prompt_tokens, meta_info.cached_tokens, text]);
  };
  const full = await converse('full');
  expect(full.flatMap((turn) => turn.slice(0, 2))).toEqual([2048, 0, 2432, 2176, 2816, 2560]);
  expect(new Set(full.map((turn) => turn[2])).size).toBe(3);
  expect(await converse('session')).toEqual(full);
  expect(await converse('streaming-session')).toEqual(full);
});

test('a streaming session keeps its tokens without a cache and ignores rid', async () => {
  const server = await sglang({ cache_size: 0 });
  await open(server, 's', { streaming: true });
  const turn = { text: 'a b c', session_params: { id: 's' }, ...limit(2) };
  await server.json('/generate', turn);
  expect((await server.json('/generate', turn)).meta_info).toMatchObject({ prompt_tokens: 8, cached_tokens: 5 });
  expect(await server.metric('sglang:num_streaming_sessions')).toBe(1);
});

test('a history is known only to its rank, and not after a close', async () => {
  const server = await sglang({ dp_size: 2, streaming_sessions: false });
  expect(await open(server, 's')).toBe('s');
  expect((await open(server, 's')).error.message).toMatch(/^Failed to open/);
  expect((await open(server, 't', { streaming: true })).error.message).toMatch(/^Streaming sessions are disabled/);
  const first = await server.json('/generate', { text: 'a', rid: 'r', routed_dp_rank: 1, session_params: { id: 's' } });
  expect(first.meta_info.dp_rank).toBe(1);
  const next = { text: 'b', session_params: { id: 's', rid: 'r' } };
  expect(await failure(server, { ...next, data_parallel_rank: 0 })).toMatchObject({
    type: 'abort',
    status_code: 400,
    message: 'Invalid request session id',
  });
  expect(await (await server.post('/close_session', { session_id: 's' })).text()).toBe('');
  expect((await failure(server, { ...next, routed_dp_rank: 1 })).message).toContain('does not exist');
});

test('a session takes no turn after an unfinished one, nor once it has timed out', async () => {
  const server = await sglang({ itl: '1h' });
  await Promise.all([open(server, 's'), open(server, 't', { streaming: true }), open(server, 'u', { timeout: 0 })]);
  for (const id of ['s', 't']) await server.occupy({ rid: id, session_params: { id } });
  const message = async (id: string) => (await failure(server, { text: 'b', session_params: { id, rid: id } })).message;
  expect(await message('s')).toContain("hasn't finished");
  expect(await message('t')).toContain('already has an active request');
  expect(await message('u')).toContain('does not exist');
});

test.each([
  [{ input_ids: ids(200) }, /^The input \(200 tokens\) is longer/],
  [{ input_ids: ids(100) }, /^Requested token count exceeds/],
  [{ text: 'a', routed_dp_rank: 4 }, /^routed_dp_rank=4 out of range \[0, 2\)/],
])('a front-end refusal is a 400, or an error inside a 200 (%#)', async (body, message) => {
  const server = await sglang({ dp_size: 2, context_length: 200 });
  expect((await server.post('/generate', body)).status).toBe(400);
  expect(await server.events('/generate', body)).toEqual([{ error: { message: expect.stringMatching(message) } }]);
});

test("OpenAI's name for the output limit is a 500", async () => {
  const response = await (await sglang()).post('/generate', { text: 'a', sampling_params: { max_tokens: 1 } });
  expect(response.status).toBe(500);
});

test('a full queue is a 503 or a frame that says so, until a client hangs up', async () => {
  const server = await sglang({ itl: '1h', max_batch: 1, max_queue: 0 });
  const hangUp = await server.occupy();
  const body = { text: 'a', ...limit(1) };
  expect((await server.post('/generate', body)).status).toBe(503);
  const [{ meta_info }] = await server.events('/generate', body);
  expect([meta_info.finish_reason.status_code, meta_info.prompt_tokens]).toEqual([503, undefined]);
  expect(await server.events('/v1/completions', { prompt: 'a' })).toMatchObject([{ error: { code: 503 } }]);
  hangUp();
  await expect.poll(async () => (await server.post('/generate', body)).status, { timeout: 30_000 }).toBe(200);
  expect(await server.metric('sglang:num_aborted_requests_total')).toBe(1);
});

test('an id in flight is refused, and an abort matches ids by prefix', async () => {
  const server = await sglang({ itl: '1h' });
  const { response } = await server.occupy({ rid: 'r10' });
  expect((await server.json('/generate', { text: 'a', rid: 'r10' })).error.message).toMatch(/^Duplicate request ID/);
  await server.post('/abort_request', { rid: 'r1' });
  expect(await response.text()).toMatch(/"type":"abort".*\n\ndata: \[DONE\]\n\n$/);
});

test('a router sends a primed prefix to the backend that holds it, and spreads the rest', async () => {
  const router = await simulate({}, { backends: 2 });
  const hits = async (input_ids: number[], more = {}) =>
    (await router.json('/generate', { input_ids, ...limit(1), ...more })).meta_info.cached_tokens;
  await hits(ids(83_264));
  for (const tail of [1, 2, 3]) expect(await hits([...ids(83_264), ...ids(6720, tail)])).toBe(83_264);
  expect(await hits(ids(100), { lora_path: 'other' })).toBe(0);
  expect(await Promise.all(router.backends.map((each) => each.metric('sglang:num_requests_total')))).toEqual([4, 1]);
  expect(await router.json('/flush_cache', {})).toMatchObject({ status: 'success', workers_flushed: 2 });
  expect(await hits(ids(100))).toBe(0);
});

test('a router is not a worker', async () => {
  const router = await sglang({ itl: '1h' }, { backends: 2 });
  const calls = [router.post('/open_session'), router.post('/abort_request'), router.get('/metrics')];
  expect((await Promise.all(calls)).map((response) => response.status)).toEqual([404, 404, 404]);
  expect(await router.json('/server_info')).toEqual({ router_manager: true, routers_count: 1, workers_count: 2 });
  await router.backends[1].occupy();
  const partial = await router.post('/flush_cache');
  expect([partial.status, (await partial.json()).failed[0].worker]).toEqual([206, router.backends[1].url]);
});
