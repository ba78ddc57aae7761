import { describe, expect, test } from 'vitest';
import { renderHtml } from '../../src/report/html/page';
import { point, runOf, served } from '../report/html-runs';
import { useBrowser } from '../support/browser';

const million = () => renderHtml(runOf({ points: [point({}, served(4, 4, { requests: 1_000_000 }))] }));

test('the page for a million requests is under 2 MB', () => {
  expect(Buffer.byteLength(million())).toBeLessThan(2_000_000);
});

describe('in a browser', () => {
  const open = useBrowser();

  test('it is drawn, and says what is a sample', async () => {
    const { page, problems, unfold } = await open(million());
    await unfold();
    expect(await page.locator('main').innerText()).toContain('A random sample of 300 out of 1,000,000 requests');
    expect(problems).toEqual([]);
  });
});
