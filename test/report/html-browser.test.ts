import { describe, expect, test } from 'vitest';
import { renderComparisonHtml, renderHtml } from '../../src/report/html/page';
import { useBrowser } from '../support/browser';
import { comparisonOf, everything, figures, grid, point, record, runOf } from './html-runs';

const HOSTILE = `</script><!--"'><img id=x src=x onerror=alert(1)>`;

describe('report.html in a browser', () => {
  const open = useBrowser();

  test('draws every chart, with no errors or requests, and hostile names stay text', async () => {
    const { page, problems } = await open(renderHtml(everything(HOSTILE)));
    const charts = page.locator('#results .chart, .point[open] .chart');
    const marks = await charts.evaluateAll((all) =>
      all.map((chart) => chart.querySelectorAll('circle, rect, [aria-label=line] path').length),
    );
    expect(marks.length).toBeGreaterThan(20);
    expect(Math.min(...marks)).toBeGreaterThan(0);
    expect(await charts.evaluateAll((all) => all.filter((chart) => chart.innerHTML.includes('NaN')).length)).toBe(0);

    await page.locator('#results .chart [aria-label=dot] circle').first().hover({ force: true });
    await expect
      .poll(() => page.locator('#results [aria-label=tip]').first().textContent(), { timeout: 30_000 })
      .toContain('</script>');
    expect(await page.title()).toBe(`${HOSTILE}: fail`);
    expect(await page.locator('h1').textContent()).toBe(HOSTILE);
    expect(await page.locator('img').count()).toBe(0);
    expect(problems).toEqual([]);
  });

  test('refuses a script or a fetch that is not its own', async () => {
    const { page, problems } = await open(
      renderHtml(runOf()).replace('<main>', '<main><script>document.title = "ran"</script>'),
    );
    expect(await page.title()).toBe('plan: pass');
    expect(
      await page.evaluate(() =>
        fetch('data:,x').then(
          () => 'fetched',
          () => 'refused',
        ),
      ),
    ).toBe('refused');
    expect(problems.join()).toContain('Content Security Policy');
  });

  test('a link in the table unfolds its point', async () => {
    const { page } = await open(renderHtml(runOf({ points: grid([4], [2, 4, 8]) })));
    expect(await page.locator('#point-2 svg').count()).toBe(0);
    await page.getByRole('link', { name: 'concurrency=8' }).click();
    await page.locator('#point-2 svg').first().waitFor();
    expect(await page.locator('#point-2 > summary').textContent()).toContain('concurrency=8');
  });

  test('fits a phone, and follows its dark scheme', async () => {
    const { page } = await open(renderHtml(everything('long-name-'.repeat(12))), {
      viewport: { width: 360, height: 740 },
    });
    const brightness = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
    expect(await brightness()).toBeGreaterThan(200);
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await brightness()).toBeLessThan(50);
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
    const { page, problems, unfold } = await open(renderHtml(runOf({ verdict: 'fail', points }, { records })));
    await unfold();
    const text = await page.locator('main').innerText();
    expect(text).toContain('10 × http_error: overloaded');
    expect(text).toContain('Waterfall');
    expect(text).not.toMatch(/NaN|undefined|null|Infinity/);
    expect(problems).toEqual([]);
  });

  test('a comparison draws each interval to scale', async () => {
    const { page, problems } = await open(renderComparisonHtml(comparisonOf(HOSTILE)));
    expect(await page.locator('.verdict h2').textContent()).toBe('Worse');
    const [zero, bar] = await page
      .locator('.interval path')
      .evaluateAll((paths) => paths.map((path) => [path.getBBox().x, path.getBBox().width]));
    // From +5% to +15%: it starts half its own length from zero.
    expect((bar[0] - zero[0]) / bar[1]).toBeCloseTo(0.5);
    expect(await page.locator('img').count()).toBe(0);
    expect(problems).toEqual([]);
  });
});
