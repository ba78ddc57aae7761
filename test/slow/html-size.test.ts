import { describe, expect, test } from 'vitest';
import { renderComparisonHtml, renderHtml } from '../../src/report/html/page';
import { check } from '../gates/summaries';
import {
  causeOf,
  comparisonOf,
  engineOf,
  failed,
  grid,
  point,
  record,
  runOf,
  served,
  textOf,
} from '../report/html-runs';
import { useBrowser } from '../support/browser';

const million = () => renderHtml(runOf({ points: [point({}, served(4, 4, { requests: 1_000_000 }))] }));

test('the page for a million requests is under 2 MB', () => {
  expect(Buffer.byteLength(million())).toBeLessThan(2_000_000);
});

describe('stays under 2 MB', () => {
  const thousand = Array.from({ length: 1000 }, (_, i) => i + 1);

  test.each([
    ['one curve', () => grid([100], thousand)],
    ['a curve each', () => grid(thousand, [100])],
    ['a phase each', () => grid([100], thousand).map((one, i) => ({ ...one, phase: `phase ${i}` }))],
    [
      'long names',
      () =>
        grid(
          thousand.slice(0, 500).map((i) => `${i}${'<'.repeat(500)}`),
          [1, 2],
        ).map((one) => ({ ...one, ...served(4, 4) })),
    ],
  ])('with a thousand points: %s', (_, make) => {
    const points = make();
    const html = renderHtml(runOf({ points, assertions: points.slice(500).map(failed) }));
    expect(Buffer.byteLength(html)).toBeLessThan(2_000_000);
    expect(textOf(html)).toMatch(/A sample of \d+ out of 1,000 points/);
    expect(textOf(html)).toMatch(/Results.*Requests\/s.*Each point in detail/);
  });

  test('with thousands of failed checks, each with a cause and with requests in five trials', () => {
    const long = '<'.repeat(2000);
    const points = grid([100], thousand.slice(0, 200)).map((one) => ({
      ...one,
      engine: engineOf({ queue_time: 1, prefill_time: 2, running: 3 }),
      background: served(2, 2),
      trials: [0, 1, 2, 3, 4].map((trial) => ({ ...one.trials[0], trial })),
    }));
    const worst = [0, 1, 2, 3, 4].map((trial) => ({ trial, session: 1, turn: 0, status: 'ok', value: 2000 }));
    const assertions = points.flatMap((one) =>
      thousand
        .slice(0, 10)
        .map((window) => ({ ...failed(one), where: { window }, worst, cause: causeOf(`Cause ${window}.`) })),
    );
    const stages = thousand.map((i) => ({ name: 'stage', from_ms: 10 * (i - 1), until_ms: 10 * i }));
    const records = (_, trial) => thousand.slice(0, 100).map((session) => record(session, { trial, error: long }));
    const outline = { stages, checks: [check('ttft.p95 < 1s')] };
    const html = renderHtml(runOf({ points, assertions }, { records, outline }));
    expect(Buffer.byteLength(html)).toBeLessThan(2_000_000);
    expect(textOf(html)).toMatch(/Its 5 worst requests.*Trial 0 over time.*left out, to keep this file small/);
    expect(textOf(html)).toMatch(/A sample of [1-9]\d* out of 200 points/);
  });

  test('with a comparison of a thousand points', () => {
    const comparison = comparisonOf('<'.repeat(500));
    const html = renderComparisonHtml({ ...comparison, points: thousand.map(() => comparison.points[0]) });
    expect(Buffer.byteLength(html)).toBeLessThan(2_000_000);
    expect(textOf(html)).toMatch(/Showing \d+ of 1,000 points/);
  });
});

describe('in a browser', () => {
  const open = useBrowser();

  test('it is drawn, and says what is a sample', async () => {
    const { problems, text, unfold } = await open(million());
    await unfold();
    expect(await text('main')).toContain('A random sample of 300 out of 1,000,000 requests');
    expect(problems).toEqual([]);
  });
});
