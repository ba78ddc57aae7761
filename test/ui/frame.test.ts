import fc from 'fast-check';
import { renderToString } from 'ink';
import { createElement } from 'react';
import stringWidth from 'string-width';
import { expect, it } from 'vitest';
import { Frame } from '../../src/ui/frame';
import { newHistogram, percentile, recordAll } from '../../src/ui/histogram';
import { AWKWARD, check } from '../report/fixtures';
import { ended, phase, pulse, pulses, started, stateAfter, trial } from './support';

const drawFrame = (state, now, screen) =>
  renderToString(createElement(Frame, { state, now, screen }), { columns: screen.columns }).split('\n');
const begun = (phases, index = 0) => [started(phases), { type: 'phase', index }];
const screen = (events, now = 0) =>
  drawFrame(stateAfter(events), now, { columns: 80, rows: 24, color: false }).join('\n').replace(/ +/g, ' ');

it('shows the load, the latencies, the errors and the runner', () => {
  const lastError = { status: 'http_error', message: '503: overloaded' };
  const last = pulse(17, { ended: { ok: 2, http_error: 3 }, lastError, queued: 7, stage: 'spike', offeredRate: 20 });
  const text = screen([...begun(), trial({ params: { size: 8 } }), ...pulses(16), last]);
  expect(text).toContain('steady size=8 · stage spike');
  expect(text).toContain('20.0/s offered · 8.00/s sent · 8.00/s completed');
  expect(text).toContain('5 in flight · 7 queued · 34 ok');
  expect(text).toContain('400 tok/s');
  expect(text).toMatch(/TTFT p50 (39\.\d|40\.\d)ms p90 (79\.\d|80\.\d)ms p99 .*▇{5}/);
  expect(text).toContain('3 http_error\n 503: overloaded');
  expect(text).toContain('keeping up');
  expect(screen([...begun(), trial(), ...pulses(4, { lagMs: 80 })])).toContain('under strain');
});

it("does not hold one stage's rate against the next one's offer", () => {
  const spike = [41, 42].map((count) => pulse(count, { stage: 'spike', offeredRate: 40, sent: 10 }));
  expect(screen([...begun(), trial(), ...pulses(40, { stage: 'calm' }), ...spike])).toContain(
    '40.0/s offered · 40.0/s sent',
  );
});

it('starts each trial afresh', () => {
  const first = [trial(), ...pulses(20, { ended: { timeout: 1 }, ttftMs: [9000], sent: 50 }), ended()];
  const text = screen([...begun(), ...first, trial(), ...pulses(2, { ttftMs: [], tpotMs: [] })]);
  expect(text).toContain('8.00/s sent');
  expect(text).toContain('TTFT –');
  expect(text).toContain('Errors none');
});

it.each([
  ['a duration', {}, 16, /Trial .* 40% 4s · 6s left/],
  ['a count', { durationMs: null, requests: 128 }, 16, /Trial .* 25% 4s · about 12s left/],
  ['a count that will come first', { requests: 64 }, 16, /Trial .* 50% 4s · about 4s left/],
  ['a drain', {}, 44, /Trial .* 100% 11s · draining/],
  ['no known end', { durationMs: null }, 16, /Trial .* – 4s\n/],
])('tells the time left of a trial with %s', (_, preview, count, expected) => {
  expect(screen([...begun(), trial(preview), ...pulses(count)])).toMatch(expected);
});

it('tells the time left of the run, and does not count trials under `before`', () => {
  const phases = [phase('steady', { trials: 2, estimateMs: 20_000 }), phase('later', { estimateMs: 30_000 })];
  const before = [trial({ phase: 'prime', measured: false }), { type: 'trial-ended', result: null, checks: [] }];
  const events = [trial(), ended(), ...before, trial(), ...pulses(20)];
  expect(screen([...begun(phases), ...events], 15_000)).toMatch(/Run .* 30% 15s · about 35s left[\s\S]*trial 2 of 2/);
  const withSearch = [...phases, phase('peak', { trials: null, estimateMs: null })];
  expect(screen([...begun(withSearch), ...events], 15_000)).toContain('at least 35s left');
});

it('keeps an earlier failure in sight, and lets a later trial of the same point replace it', () => {
  const failed = [trial(), ended({ rate: 1 }, [check({ params: { rate: 1 }, verdict: 'fail', value: 900 })])];
  const events = [...begun(), ...failed, trial(), ended({ rate: 2 })];
  expect(screen(events)).toMatch(/1 fail · 1 pass.*\n ✗ ttft.p99 < 500ms 900ms steady rate=1/);
  expect(screen(events)).toMatch(/✗ steady rate=1 100 8.00 563 50.0ms 150ms.*\n ✓ steady rate=2/);
  expect(screen([...events, trial(), ended({ rate: 1 })])).toContain('Checks 2 pass');
});

it('fits any terminal, however large the plan and whatever its text', () => {
  const phases = Array.from({ length: 200 }, (_, index) => phase(index === 100 ? 'current' : `${index}${AWKWARD}`));
  const checks = Array.from({ length: 40 }, (_, index) => check({ check: `${index}${AWKWARD}`, verdict: 'fail' }));
  const state = stateAfter([
    started(phases, { name: AWKWARD, directory: AWKWARD }),
    { type: 'phase', index: 100 },
    ...Array.from({ length: 80 }, (_, rate) => [trial(), ended({ text: AWKWARD, rate }, checks)]).flat(),
    ...[1, 2, 3, 4].map((index) => ({ type: 'notice', text: `${index}${AWKWARD}` })),
    trial({ params: { text: AWKWARD } }),
    ...pulses(600, { stage: AWKWARD, lastError: { status: 'timeout', message: AWKWARD } }),
  ]);
  const property = fc.property(fc.integer({ min: 1, max: 200 }), fc.integer({ min: 2, max: 50 }), (columns, rows) => {
    const lines = drawFrame(state, 0, { columns, rows, color: false });
    expect(lines.length).toBeLessThan(rows);
    expect(lines.filter((line) => stringWidth(line) > columns || /\p{Cc}/u.test(line))).toEqual([]);
  });
  fc.assert(property, {
    seed: 1,
    numRuns: 15,
    examples: [
      [80, 24],
      [1, 2],
    ],
  });
  expect(drawFrame(state, 0, { columns: 80, rows: 24, color: false }).join('\n')).toMatch(
    /✓ 100 done +▸ current +○ 99 more/,
  );
});

it('gives percentiles to within half a percent', () => {
  const samples = fc.array(fc.double({ min: 0.01, max: 600_000, noNaN: true }), { minLength: 1, maxLength: 200 });
  const property = fc.property(samples, fc.constantFrom(50, 90, 99), (values, percent) => {
    const exact = values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1];
    const histogram = newHistogram();
    recordAll(histogram, values);
    expect(Math.abs(percentile(histogram, percent) / exact - 1)).toBeLessThan(0.005);
  });
  fc.assert(property, { seed: 1 });
  expect(percentile(newHistogram(), 50)).toBeNull();
});
