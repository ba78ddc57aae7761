// What plans really send, through the command. The simulator's prefix cache is the witness to what prompts share.
import { expect, test } from 'vitest';
import { runPlan, warningCodes } from '../support/runner';
import { INSTANT, simulator } from '../support/simulated';

const lines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');
const BLOCKS = [[1, 2], [1, 3], [1, 2, 4], [5]];
const files = {
  'long.jsonl': lines(
    Array.from({ length: 200 }, (_, id) => ({ id: `r${id}`, prompt: `${id} ${'word '.repeat(id < 85 ? 200 : 3)}` })),
  ),
  'lengths.jsonl': lines([10, 20].map((output_tokens) => ({ input_tokens: 30, output_tokens }))),
  'blocks.jsonl': lines(
    BLOCKS.map((hash_ids, timestamp) => ({
      timestamp,
      input_length: 512 * hash_ids.length,
      output_length: 1,
      hash_ids,
    })),
  ),
};

const planFor = (url, phases) => ({
  save: ['prompts'],
  servers: { main: { protocol: 'openai-chat', url }, flat: { protocol: 'openai-completions', url } },
  workloads: {
    plain: { input: { min: 40, max: 200 }, output: { min: 1, max: 4 } },
    shared: { input: 256, prefix: 1024, output: 1 },
    talk: { input: 100, followup: 50, turns: 3, output: 30, system: 'Be brief.' },
    listed: { prompts: ['one', 'two', 'three'], output: 1 },
    tagged: { prompts: ['one'], unique: true, output: 1 },
    long: { file: 'long.jsonl', max_input: 50, too_long: 'skip', output: 1 },
    lengths: { file: 'lengths.jsonl', output: 99 },
    blocks: { file: 'blocks.jsonl', reuse: true },
    block_ids: { file: 'blocks.jsonl', send: 'ids' },
  },
  phases: phases.map((phase) => ({ server: 'main', ...phase })),
});

const SWEEP = { run: 'plain', name: 'sweep', requests: 20, sweep: { rate: [200, 400, 800] } };
const MANY = { run: 'plain', name: 'many', requests: 400, concurrency: 8 };

function reader({ records, summary }) {
  const inOrder = records.toSorted((a, b) => a.session - b.session || a.turn - b.turn);
  return {
    of: (name, params = {}) =>
      inOrder.filter(
        ({ phase, ...record }) =>
          phase === name && Object.entries(params).every(([key, value]) => record.params[key] === value),
      ),
    points: (name) => summary.points.filter(({ phase }) => phase === name),
  };
}

const prompts = (records) => records.map((record) => JSON.stringify(record.prompt));
const cached = (records) => records.map((record) => record.cached_tokens ?? 0);
const doubts = (point) =>
  warningCodes(point).filter((code) => !/few_samples|approximate_lengths|not_steady|not_streamed/.test(code));

test('prompts share what the plan says and no more, on any number of workers', async () => {
  const url = await simulator(INSTANT);
  const first = await runPlan(
    planFor(url, [
      { warmup: 'plain', requests: 5 },
      SWEEP,
      MANY,
      { prime: 'shared' },
      { run: 'shared', requests: 20 },
      { run: 'talk', sessions: 4, concurrency: 2 },
      { run: 'plain', name: 'same', requests: 5, text: 'same', sweep: { concurrency: [1, 2] } },
      { warmup: 'listed', requests: 1 },
      { run: 'listed', requests: 5 },
      { run: 'tagged', requests: 5 },
      { run: 'long', sessions: 100, concurrency: 8 },
      { run: 'lengths' },
      { run: 'blocks', requests: 8, server: 'flat' },
      { run: 'block_ids', server: 'flat' },
    ]),
    { files, args: ['--workers', '4', '--salt', 'pinned'] },
  );
  expect(first.code, first.stderr + first.stdout).toBe(0);
  const { of, points } = reader(first);

  expect(new Set(cached([...of('sweep'), ...of('many')]))).toEqual(new Set([0]));
  const traffic = (rate) =>
    of('sweep', { rate }).map((record) => [
      record.input_tokens,
      record.output_tokens,
      Math.round((record.due_ms * rate) / 100),
    ]);
  expect(traffic(200)).toHaveLength(20);
  expect([traffic(400), traffic(800)]).toEqual([traffic(200), traffic(200)]);
  expect(new Set(prompts(of('many'))).size).toBe(400);

  expect(cached(of('shared'))).toEqual(new Array(20).fill(1024));
  expect(points('shared')[0].metrics.planned_cache_hit_rate.value).toBe(0.8);
  expect(points('shared')[0].metrics.cache_hit_rate.value).toBeCloseTo(0.8, 1);
  expect(points('talk')[0].by.turn.map(({ metrics }) => metrics.cache_hit_rate.value > 0.5)).toEqual([
    false,
    true,
    true,
  ]);
  expect(prompts(of('same', { concurrency: 2 }))).toEqual(prompts(of('same', { concurrency: 1 })));
  expect(of('listed').map((record) => record.repeated ?? false)).toEqual([false, false, true, true, true]);
  expect(new Set(prompts(of('tagged'))).size).toBe(5);
  expect(of('long').map((record) => record.id)).toEqual(Array.from({ length: 100 }, (_, row) => `r${85 + row}`));
  expect(of('lengths').map((record) => record.output_tokens)).toEqual([10, 20]);
  expect(cached(of('blocks'))).toEqual([0, 512, 1024, 0, 0, 512, 1024, 0]);
  expect(cached(of('block_ids'))).toEqual([0, 512, 1024, 0]);
  expect(first.summary.points.flatMap((point) => doubts(point).map((code) => [point.phase, code]))).toEqual([
    ['same', 'unexpected_cache_hits'],
    ['listed', 'repeated_prompts'],
  ]);

  const again = (args) => runPlan(planFor(url, [{ warmup: 'plain', requests: 5 }, SWEEP, MANY]), { files, args });
  const pinned = await again(['--workers', '1', '--salt', 'pinned']);
  expect(prompts(reader(pinned).of('many'))).toEqual(prompts(of('many')));
  expect(doubts(pinned.point)).toEqual(['unexpected_cache_hits']);
  const fresh = await again([]);
  expect(cached(fresh.records)).toEqual(new Array(460).fill(0));
});
