import { expect, test } from 'vitest';
import { rankingSentence } from '../../src/report/ranking';
import { run, SERVER } from './support';

/** `settings` has each server's name and how it behaves. */
function ranked(phase, settings, plan = {}) {
  const names = Object.keys(settings);
  const servers = Object.fromEntries(names.map((name) => [name, SERVER]));
  return run({ sweep: { server: names }, ...phase }, { servers, server: (name) => settings[name], ...plan });
}
const CLOSED = { concurrency: 16, duration: '10s', best: 'request_throughput' };
const column = ({ settings }, key) =>
  Object.fromEntries(settings.map((setting) => [setting.params.server, setting[key]]));

test('equal settings are a tie, and get every trial', async () => {
  const { ranking } = await ranked({ ...CLOSED, repeat: { min: 3, max: 5 } }, { a: {}, b: {} });
  expect(ranking).toMatchObject({ best: null, tied: [{ server: 'a' }, { server: 'b' }] });
  expect(column(ranking, 'trials')).toEqual({ a: 5, b: 5 });
});

test('a lead of under 1% is a tie, however steady', async () => {
  const { ranking } = await ranked({ ...CLOSED, best: 'e2e.p50', repeat: 3 }, { a: { rest: 350 }, b: { rest: 349 } });
  expect(ranking.best).toBeNull();
});

test('a clear loser gets no more trials, and a winner ends the phase', async () => {
  const repeat = { min: 3, max: 6 };
  const tie = await ranked({ ...CLOSED, repeat }, { a: {}, slow: { slots: 4 }, b: {} });
  expect(column(tie.ranking, 'trials')).toEqual({ a: 6, b: 6, slow: 3 });
  expect(column(tie.ranking, 'status')).toEqual({ a: 'tied', b: 'tied', slow: 'behind' });

  const won = await ranked({ ...CLOSED, repeat }, { slow: { slots: 4 }, a: {} });
  expect(won.trials).toHaveLength(6);
  expect(won.ranking).toMatchObject({ metric: 'request_throughput', best: { server: 'a' }, tied: [] });
  expect(rankingSentence(won.ranking)).toMatch(
    /^server=a is best by request_throughput, with 20.0 req\/s, 100% more than server=slow\.$/,
  );
});

test('a setting that is quick because it refuses requests puts no other out of the running', async () => {
  const phase = { ...CLOSED, best: 'e2e.p50', repeat: { min: 3, max: 6 } };
  const { ranking } = await ranked(phase, { sheds: { fails: ({ open }) => open > 8 }, a: {}, b: {} });
  expect(column(ranking, 'status')).toEqual({ a: 'tied', b: 'tied', sheds: 'excluded' });
  expect(column(ranking, 'trials')).toEqual({ a: 6, b: 6, sheds: 3 });
});

test('nor does one that is quick for the half that it answers', async () => {
  const phase = { rate: 10, duration: '10s', drain: '1s', best: 'ttft.p50', repeat: 3 };
  const { ranking } = await ranked(phase, {
    hangs: { ttft: 5, hangs: ({ index }) => index % 2 === 0 },
    a: {},
    slow: { ttft: 90 },
  });
  expect(column(ranking, 'status')).toEqual({ a: 'best', slow: 'behind', hangs: 'excluded' });
});

test('one trial is too few, unless the plan states its noise', async () => {
  const settings = { a: {}, slow: { slots: 4 } };
  const { ranking } = await ranked(CLOSED, settings);
  expect(ranking).toMatchObject({ best: null, notes: [expect.stringMatching(/^One trial is too few/)] });
  expect((await ranked(CLOSED, settings, { noise: '5%' })).ranking.best).toEqual({ server: 'a' });
});

test('throughput at one fixed rate is a tie, and says what to rank by', async () => {
  const { ranking } = await ranked(
    { rate: 5, duration: '60s', best: 'goodput', repeat: 3 },
    { a: {}, quick: { rest: 200 } },
  );
  expect(ranking).toMatchObject({ best: null, notes: [expect.stringMatching(/rank by a latency/)] });
});

test('one search for each setting is ranked by its interval', async () => {
  const phase = {
    duration: '10s',
    search: { rate: { min: 2, max: 64 }, holds: ['slo_rate >= 95%'] },
    best: 'capacity',
  };
  const { ranking } = await ranked(phase, { small: { slots: 3 }, large: {}, broken: { ttft: 400 } });
  expect(ranking).toMatchObject({ best: { server: 'large' }, unit: 'requests/s' });
  expect(column(ranking, 'status')).toEqual({ large: 'best', small: 'behind', broken: 'excluded' });
  expect((await ranked(phase, { a: {}, b: { rest: 340 } })).ranking.best).toBeNull();
});

test('by cost, a small cheap machine can beat a large dear one', async () => {
  const phase = {
    duration: '10s',
    search: { rate: { min: 2, max: 64 }, holds: ['slo_rate >= 95%'] },
    best: 'cost_per_request',
  };
  const servers = { small: { ...SERVER, cost: { per_hour: 1 } }, large: { ...SERVER, cost: { per_hour: 10 } } };
  const { ranking } = await ranked(phase, { small: { slots: 4 }, large: {} }, { servers });
  expect(ranking).toMatchObject({ best: { server: 'small' }, unit: 'money' });
});

test.each([
  [[2, 4, 8], [2, 4, 8], 'flags=8 is the highest'],
  [
    [
      ['--seqs', 2],
      ['--seqs', 4],
      ['--blocks', 99],
    ],
    [8, 4, 2],
    '--seqs 2 is the lowest',
  ],
  [
    [
      ['--seqs', 2],
      ['--seqs', 4],
      ['--seqs', 8],
    ],
    [2, 8, 4],
    undefined,
  ],
  [[['--seqs', 2], ['--blocks', 99], null], [8, 4, 2], undefined],
])('of %j, with %j slots, the note on the edge is %s', async (flags, slots, note) => {
  let trial = 0;
  const { ranking } = await run(
    { ...CLOSED, duration: '4s', sweep: { flags }, repeat: 3, interleave: false },
    {
      vars: { flags: null },
      servers: { main: { ...SERVER, launch: { command: ['serve', '${flags}'] } } },
      server: () => ({ slots: slots[Math.floor(trial++ / 3)] }),
    },
  );
  expect(ranking.best).toEqual({ flags: flags[slots.indexOf(8)] });
  expect(ranking.notes).toEqual(note ? [expect.stringContaining(note)] : []);
});
