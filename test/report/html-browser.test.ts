import { describe, expect, test } from 'vitest';
import { renderComparisonHtml, renderHtml } from '../../src/report/html/page';
import { BROWSERS, eventually, useBrowser } from '../support/browser';
import { comparisonOf, everything, figures, grid, point, record, runOf } from './html-runs';

const HOSTILE = `</script><!--"'><img id=x src=x onerror=alert(1)>`;

describe.each(BROWSERS)('report.html in %s', (browser) => {
  const open = useBrowser(browser);

  test('draws every chart, with no errors or requests, and hostile names stay text', async () => {
    const { page, problems, count, text } = await open(renderHtml(everything(HOSTILE)));
    const charts = '#results .chart, .point[open] .chart';
    const marks = await page.$$eval(charts, (all) =>
      all.map((chart) => chart.querySelectorAll('rect, [aria-label=dot] path, [aria-label=line] path').length),
    );
    expect(marks.length).toBeGreaterThan(20);
    expect(Math.min(...marks)).toBeGreaterThan(0);
    expect(await page.$$eval(charts, (all) => all.filter((chart) => chart.innerHTML.includes('NaN')).length)).toBe(0);

    await page.hover('#results .chart [aria-label=dot] path');
    await eventually(() => text('#results [aria-label=tip]')).toContain('</script>');
    expect(await page.title()).toBe(`${HOSTILE}: fail`);
    expect(await text('h1')).toBe(HOSTILE);
    expect(await count('img')).toBe(0);
    expect(problems).toEqual([]);
  });

  test('refuses a script or a fetch that is not its own', async () => {
    const { page } = await open(renderHtml(runOf()).replace('<main>', '<main><script>document.title = "ran"</script>'));
    expect(await page.title()).toBe('plan: pass');
    expect(
      await page.evaluate(() =>
        fetch('data:,x').then(
          () => 'fetched',
          () => 'refused',
        ),
      ),
    ).toBe('refused');
  });

  test('a link in the table unfolds its point', async () => {
    const { page, count, text } = await open(renderHtml(runOf({ points: grid([4], [2, 4, 8]) })));
    expect(await count('#point-2 .chart svg')).toBe(0);
    await page.click('#results a[href="#point-2"]');
    await eventually(() => count('#point-2 .chart svg')).toBeGreaterThan(0);
    expect(await text('#point-2 > summary')).toContain('concurrency=8');
  });

  test.each([false, true])('fits a phone, and follows its scheme (dark: %s)', async (dark) => {
    const { page } = await open(renderHtml(everything('long-name-'.repeat(12))), { width: 360, dark });
    const red = await page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    expect(dark ? red : 255 - red).toBeLessThan(50);
  });

  test('a run of nothing but failures', async () => {
    const errors = [{ status: 'http_error', message: 'overloaded', count: 5 }];
    const points = [1, 2].map((rate) =>
      point({ rate }, figures({ error_rate: 1, request_throughput: 0 }, { total: 5, ok: 0, http_error: 5 }), {
        errors,
      }),
    );
    const records = () =>
      [0, 1, 2, 3, 4].map((session) => record(session, { status: 'http_error', ttft_ms: null, output_tokens: null }));
    const { problems, text, unfold } = await open(renderHtml(runOf({ verdict: 'fail', points }, { records })));
    await unfold();
    const words = await text('main');
    expect(words).toContain('10 × http_error: overloaded');
    expect(words).toContain('Waterfall');
    expect(words).not.toMatch(/NaN|undefined|null|Infinity/);
    expect(problems).toEqual([]);
  });

  test('a comparison draws each interval to scale', async () => {
    const { page, problems, count, text } = await open(renderComparisonHtml(comparisonOf(HOSTILE)));
    expect(await text('.verdict h2')).toBe('Worse');
    const [zero, bar] = await page.$$eval('.interval path', (paths) =>
      paths.map((path) => [path.getBBox().x, path.getBBox().width]),
    );
    // From +5% to +15%: on a log scale, it starts ln 1.05 from zero and is ln (1.15 / 1.05) long.
    expect((bar[0] - zero[0]) / bar[1]).toBeCloseTo(0.0488 / 0.091);
    expect(await count('img')).toBe(0);
    expect(problems).toEqual([]);
  });
});
