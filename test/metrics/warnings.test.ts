import { describe, expect, test } from 'vitest';
import { failed, ok, summed, times, trial, unsent } from './support';

const PLANNED = { planned_input_tokens: 100, planned_output_tokens: 51, planned_cached_tokens: 0 };
const OPEN = { start: { open_loop: true } };
const EXACT = { start: { exact_lengths: true } };

/** A request every 100 ms for 20 s. */
const run = (fields = {}, count = 200) =>
  times(count, (index) => ok(100 * index, { ...PLANNED, ...(typeof fields === 'function' ? fields(index) : fields) }));
const codes = (records, options?, outline?) =>
  summed(trial(records, options), outline).warnings.map(({ code }) => code);

describe('warnings', () => {
  test.for([
    ['a closed loop', run()],
    ['an open loop', run(), OPEN],
    ['a chat template, cached', run({ input_tokens: 140, cached_tokens: 32 }), EXACT],
    ['a history, cached', run({ turn: 3, planned_cached_tokens: 80, input_tokens: 190, cached_tokens: 160 }), EXACT],
    [
      'words of 1.3 tokens',
      run({ planned_input_tokens: 1000, planned_cached_tokens: 800, input_tokens: 1300, cached_tokens: 1040 }),
    ],
    ["users' text, cached", run({ planned_cached_tokens: undefined, planned_guess: true, cached_tokens: 96 })],
    ['a moment behind the cap', run({ wait_ms: 20 }), OPEN],
    ['users behind the cap of a closed loop', run({ wait_ms: 900 })],
    ['waves of a closed loop', times(120, (index) => ok(1200 * Math.floor(index / 40)))],
  ])('none for %s', ([, records, options]) => {
    expect(codes(records, options)).toEqual([]);
  });

  test.for([
    ['few_samples', run({}, 99)],
    ['length_mismatch', run({ input_tokens: 95 }), EXACT],
    ['length_mismatch', run({ input_tokens: 400 })],
    ['length_mismatch', run({ planned_output_tokens: 16 })],
    ['short_output', run({ planned_output_tokens: 1024 })],
    ['unexpected_cache_hits', run({ cached_tokens: 96 })],
    ['few_cache_hits', run({ planned_cached_tokens: 80, cached_tokens: 16 })],
    ['repeated_prompts', run((index) => ({ repeated: index === 7 }))],
    ['estimated_tokens', run({ token_source: 'estimate' })],
    ['queued_in_client', run({ wait_ms: 400 }), OPEN],
    ['unfinished', [...run(), ok(0, { status: 'unfinished' })]],
    ['rate_not_reached', [...run(), ...times(20, (index) => unsent(19_880 + index))], OPEN],
    ['rate_not_reached', run(), { ...OPEN, end: { skipped_arrivals: 20 } }],
    ['not_steady', [...run(), ok(19_000, { e2e_ms: 9000 })]],
    ['not_steady', run({ e2e_ms: 20_000, itl_ms: times(50, () => 396) }), OPEN],
    ['model_load', run((index) => ({ load_ms: index === 0 ? 4000 : 1 }))],
    ['background_failed', [...run(), failed(0, { background: true })]],
    ['incomplete', run(), { end: null }],
    ['incomplete', run(), { end: { outcome: 'stopped' } }],
  ])('%s (%#)', ([code, records, options]) => {
    expect(codes(records, options)).toEqual([code]);
  });

  test('a cut prompt is told with both numbers', () => {
    const [{ message }] = summed(
      trial(run({ planned_input_tokens: 8000, planned_guess: true, input_tokens: 4096 })),
    ).warnings;
    expect(message).toContain('about 8000 prompt tokens were sent, and the server counted 4096');
  });

  test('what came before settle raises none', () => {
    const records = [ok(0, { load_ms: 4000 }), ...run(), ok(19_000, { e2e_ms: 9000 })];
    expect(codes(records, {}, { settle_ms: 1000 })).toEqual([]);
  });

  test('repeats say how many trials had one', () => {
    const { warnings } = summed([trial(run()), trial(run({ repeated: true }), { start: { trial: 1 } })]);
    expect(warnings).toMatchObject([
      { message: expect.stringMatching(/^In 1 of 2 trials. Trial 1: 200 of 200 prompts/) },
    ]);
  });
});

describe('validity', () => {
  const stalls = (longest_stall_ms, stalled_ms = longest_stall_ms) => ({ client: { longest_stall_ms, stalled_ms } });
  const clock = (offset_ms, error_ms) => ({ client: { clock_offsets: [{ shard: 1, offset_ms, error_ms }] } });

  test.for([
    [
      'one hiccup across two seconds',
      true,
      run((index) => ({ lag_ms: index >= 7 && index < 11 ? 200 : 1 })),
      stalls(400),
    ],
    ['one hiccup in a trial of 2 s', true, run({}, 20), stalls(200)],
    ['three late sends in 1,000', true, run((index) => ({ lag_ms: index % 400 === 0 ? 80 : 1 }), 1000)],
    ['a busy start', true, run(), { client: { saturated_ms: 2000 } }],
    ['shards in step', true, run(), clock(30, 5)],
    ['a pause of a second', false, run(), stalls(1000)],
    ['many short stalls', false, run(), stalls(100, 1500)],
    ['late sends again and again', false, run((index) => ({ lag_ms: index % 20 === 0 ? 80 : 1 }))],
    ['saturation', false, run(), { client: { saturated_ms: 6000 } }],
    ['one error of its own', false, [...run(), unsent(0, { status: 'client_error' })]],
    ['a shard out of step', false, run(), clock(-80, 5)],
    ['a shard whose clock could not be read', false, run(), clock(0, 300)],
  ])('%s: valid is %s', ([, valid, records, options]) => {
    const point = summed([trial(run()), trial(records, options)]);
    expect([point.valid, ...point.trials.map((each) => each.valid)]).toEqual([valid, true, valid]);
    expect(point.warnings.some(({ code }) => code === 'client_limited')).toBe(!valid);
  });
});
