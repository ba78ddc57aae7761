// Whether the pages can be read: in both schemes, on a phone, on a wide screen, on paper, and without a mouse or colours.
import { describe, expect, test } from 'vitest';
import { renderComparisonHtml, renderHtml } from '../../src/report/html/page';
import { BROWSERS, eventually, useBrowser } from '../support/browser';
import { comparisonOf, everything } from './html-runs';

const REPORT = renderHtml(everything('a-long-name-'.repeat(3)));
const COMPARISON = renderComparisonHtml(comparisonOf('a-long-name-'.repeat(3)));

/** WCAG's ratio, of two colours as `getComputedStyle` gives them. */
function contrast(...colors) {
  const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  const [low, high] = colors
    .map((color) => color.match(/\d+/g).map((part) => linear(part / 255)))
    .map(([red, green, blue]) => 0.2126 * red + 0.7152 * green + 0.0722 * blue)
    .sort((a, b) => a - b);
  return (high + 0.05) / (low + 0.05);
}

/** The tables that are wider than their boxes, by their first words. */
const overflowing = (page) =>
  page.$$eval('.scroll', (boxes) =>
    boxes.filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.textContent.slice(0, 60)),
  );

describe.each(BROWSERS)('in %s', (browser) => {
  const open = useBrowser(browser);

  test.each([false, true])('a tooltip can be read, and axe-core finds no fault (dark: %s)', async (dark) => {
    const { page, text, count, violations } = await open(REPORT, { dark, width: dark ? 390 : 1280 });
    await page.hover('#results .chart [aria-label=dot] path');
    await eventually(() => text('#results [aria-label=tip]')).toContain('Output tokens/s');
    const colors = await page.$eval('#results [aria-label=tip]', (tip) =>
      ['path', 'text'].map((part) => getComputedStyle(tip.querySelector(part)).fill),
    );
    expect(contrast(...colors)).toBeGreaterThan(7);

    await page.click('.behind > summary');
    await eventually(() => count('.behind .chart svg')).toBeGreaterThan(0);
    expect(await text('.request')).toMatch(/session 4.*Engine prefill\s*40.0ms/s);
    expect(await violations()).toEqual([]);
    expect(await (await open(COMPARISON, { dark })).violations()).toEqual([]);
  });

  test('at 390 px the SLO is in sight, and the names of rows stay there', async () => {
    const { page } = await open(REPORT, { width: 390 });
    const seen = await page.evaluate(() => {
      const slo = [...document.querySelectorAll('#results thead th')].find(
        (th) => th.textContent.trim() === 'Within SLO',
      );
      const box = slo.closest('.scroll');
      const sloRight = slo.getBoundingClientRect().right;
      box.scrollLeft = box.scrollWidth;
      const { left, right } = box.querySelector('tbody th').getBoundingClientRect();
      return { sloRight, scrolled: box.scrollLeft, left, right };
    });
    expect(seen.sloRight).toBeLessThan(380);
    expect(seen.scrolled).toBeGreaterThan(300);
    expect(seen.left).toBeGreaterThanOrEqual(0);
    expect(seen.right).toBeLessThan(200);
  });

  test('at 1,920 px no table needs scrolling', async () => {
    const { page } = await open(REPORT, { width: 1920 });
    expect(await overflowing(page)).toEqual([]);
  });

  test('the keyboard reaches each value of a chart', async () => {
    const { page, text, count, problems } = await open(REPORT);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return page.$eval('#reading', (reading) => reading.textContent);
    };
    await page.focus('#results .chart');
    await press('Tab');
    expect(await page.evaluate(() => document.activeElement.getAttribute('aria-label'))).toContain('each user');
    expect(await press('ArrowRight')).toMatch(/^a-long.*per user: 50.0 tok\/s.*in all: 400 tok\/s/s);
    expect(await press('ArrowRight', 'ArrowDown')).toMatch(/=other\n.*per user: 100 tok\/s/s);
    expect(await press('End')).toMatch(/concurrency=4.*in all: 400 tok\/s/s);
    await eventually(() => text('.chart:focus [aria-label=tip]')).toContain('400 tok/s');
    await press('Escape');
    expect(await count('.chart:focus [aria-label=tip] text')).toBe(0);
    expect(problems).toEqual([]);
  });

  test('series differ in more than colour, in the legend and in the chart', async () => {
    const { page } = await open(REPORT);
    const looksIn = (title) =>
      page.$eval(`:is(#results, .point[open]) .chart[aria-label="${title}"]`, (chart) => ({
        keys: [...chart.parentElement.querySelectorAll('.legend svg')].map((key) => key.innerHTML),
        shapes: [...chart.querySelectorAll('[aria-label=dot] path:first-child')].map((dot) => dot.getAttribute('d')),
        dashes: [...chart.querySelectorAll('[aria-label=line]')].map((line) => line.getAttribute('stroke-dasharray')),
      }));
    const [probes, rates] = [await looksIn('Probes in order'), await looksIn('Requests per second')];
    for (const looks of [probes.keys, probes.shapes, rates.keys, rates.dashes]) expect(new Set(looks).size).toBe(2);
  });
});

// Firefox cannot be told to lay a page out as for print.
describe('on paper', () => {
  const open = useBrowser('chromium');
  /** A4, less its margins. */
  const WIDTH = 703;

  test.each([
    ['a report', REPORT],
    ['a comparison', COMPARISON],
  ])('the tables of %s fit the sheet, in dark ink', async (_, html) => {
    const { page } = await open(html, { width: WIDTH, dark: true });
    await page.emulateMediaType('print');
    expect(await overflowing(page)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(WIDTH);
    expect(
      contrast(await page.evaluate(() => getComputedStyle(document.body).color), 'rgb(255, 255, 255)'),
    ).toBeGreaterThan(7);
  });
});
