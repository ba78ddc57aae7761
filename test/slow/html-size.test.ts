import { describe, expect, test } from 'vitest';
import { renderComparisonHtml, renderHtml } from '../../src/report/html/page';
import { comparisonOf, failed, grid, point, runOf, served, textOf } from '../report/html-runs';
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
