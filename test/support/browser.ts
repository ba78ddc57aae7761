// Opens report pages in the `chromium` on the PATH.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import { afterAll, beforeAll, beforeEach, onTestFinished } from 'vitest';

const MISSING = 'chromium is not on the PATH';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find((path) => existsSync(path));

/** Call it inside a `describe`. Without a browser its tests are skipped, or fail if RUNNER_REQUIRE_BROWSER is set. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    if (executablePath) browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
    else if (process.env.RUNNER_REQUIRE_BROWSER) throw new Error(`${MISSING}, and RUNNER_REQUIRE_BROWSER is set`);
    else process.stderr.write(`Skipping the browser tests: ${MISSING}.\n`);
  });
  beforeEach(({ skip }) => skip(!executablePath, MISSING));
  afterAll(() => browser?.close());

  /** `problems` gathers console errors and warnings, exceptions, dialogs, and requests for anything but the file. */
  return async function open(html: string, options: BrowserContextOptions = {}) {
    const folder = mkdtempSync(join(tmpdir(), 'runner-page-'));
    const url = pathToFileURL(join(folder, 'report.html'));
    writeFileSync(url, html);
    const page = await browser.newPage({ offline: true, ...options });
    onTestFinished(async () => {
      await page.close();
      rmSync(folder, { recursive: true });
    });
    const problems: string[] = [];
    page.on('console', (message) => ['error', 'warning'].includes(message.type()) && problems.push(message.text()));
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('request', (request) => request.url() !== url.href && problems.push(`requested ${request.url()}`));
    page.on('dialog', (dialog) => {
      problems.push(`dialog ${dialog.message()}`);
      return dialog.dismiss();
    });
    await page.goto(url.href);

    /** Unfolds everything, and waits until every chart is drawn. */
    async function unfold() {
      await page.evaluate(() => {
        for (const details of document.querySelectorAll('details')) details.open = true;
      });
      await page.locator('.chart:empty').first().waitFor({ state: 'detached' });
    }
    return { page, problems, unfold };
  };
}
