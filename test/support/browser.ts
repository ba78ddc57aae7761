// Opens report pages in the Chromium or the Firefox on the PATH. Neither is let onto the network.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import axe from 'axe-core';
import { type Browser, launch } from 'puppeteer-core';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from 'vitest';

export const BROWSERS = ['chromium', 'firefox'] as const;

type BrowserName = (typeof BROWSERS)[number];

const PROGRAMS = { chromium: ['chromium'], firefox: ['firefox-esr', 'firefox'] };

function findProgram(name: BrowserName) {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return PROGRAMS[name].flatMap((program) => folders.map((folder) => join(folder, program))).find(existsSync);
}

/** Firefox cannot change the colour scheme of one page, so each scheme gets a browser of its own. */
function launchBrowser(name: BrowserName, dark: boolean) {
  const executablePath = findProgram(name);
  if (name === 'firefox') {
    const extraPrefsFirefox = {
      'layout.css.prefers-color-scheme.content-override': dark ? 0 : 1,
      'network.dns.disabled': true,
      'network.proxy.type': 0,
    };
    return launch({ browser: 'firefox', executablePath, args: ['--offline'], extraPrefsFirefox, timeout: 90_000 });
  }
  const offline = ['--host-resolver-rules=MAP * ~NOTFOUND', '--no-proxy-server', '--disable-quic'];
  // Chromium's sandbox does not start for root, or in most containers.
  const args = [...offline, '--no-sandbox', '--disable-gpu', `--blink-settings=preferredColorScheme=${dark ? 0 : 1}`];
  return launch({ executablePath, args, pipe: true, timeout: 90_000 });
}

/** Call it inside a `describe`. Without the browser its tests are skipped, or fail if RUNNER_REQUIRE_BROWSER is set. */
export function useBrowser(name: BrowserName = 'chromium') {
  const missing = findProgram(name) ? undefined : `${PROGRAMS[name].join(' or ')} is not on the PATH`;
  const browsers = new Map<boolean, Browser>();
  beforeAll(() => {
    if (missing && process.env.RUNNER_REQUIRE_BROWSER) throw new Error(`${missing}, and RUNNER_REQUIRE_BROWSER is set`);
    if (missing) process.stderr.write(`Skipping browser tests: ${missing}.\n`);
  });
  beforeEach(({ skip }) => skip(missing !== undefined, missing));
  afterAll(() => Promise.all([...browsers.values()].map((browser) => browser.close())));

  /** `problems` gathers console errors and warnings, exceptions, dialogs, and requests for anything but the file. */
  return async function open(html: string, { width = 1280, height = 800, dark = false, hash = '' } = {}) {
    const folder = mkdtempSync(join(tmpdir(), 'runner-page-'));
    const url = pathToFileURL(join(folder, 'report.html'));
    writeFileSync(url, html);
    if (!browsers.has(dark)) browsers.set(dark, await launchBrowser(name, dark));
    const page = await (browsers.get(dark) as Browser).newPage();
    onTestFinished(async () => {
      await page.close();
      rmSync(folder, { recursive: true });
    });
    const problems: string[] = [];
    page.on('console', (message) => ['error', 'warn'].includes(message.type()) && problems.push(message.text()));
    page.on('pageerror', (error) => problems.push(String(error)));
    page.on('request', (request) => {
      // Firefox loads its own font for bullets from a data URL.
      if (![url.href, 'data:'].some((own) => request.url().startsWith(own)))
        problems.push(`requested ${request.url()}`);
    });
    page.on('dialog', (dialog) => {
      problems.push(`dialog ${dialog.message()}`);
      return dialog.dismiss();
    });
    await page.setViewport({ width, height });
    await page.goto(url.href + hash);

    const count = (selector: string) => page.evaluate((all) => document.querySelectorAll(all).length, selector);
    /** What a reader sees of the first match; empty without one. */
    const text = (selector: string) =>
      page.evaluate((first) => {
        const found = document.querySelector(first);
        // biome-ignore lint/performance/useDomNodeTextContent: the text that is hidden must be left out.
        return found?.innerText ?? found?.textContent ?? '';
      }, selector);

    /** Unfolds everything, and waits until every chart is drawn. */
    async function unfold() {
      await page.evaluate(() => {
        for (const details of document.querySelectorAll('details')) details.open = true;
      });
      await eventually(() => count('.chart:empty')).toBe(0);
    }

    /** What axe-core finds wrong: each rule, with the first elements that break it. */
    async function violations() {
      await page.evaluate(axe.source);
      return page.evaluate(async () => {
        const found = await globalThis.axe.run({ resultTypes: ['violations'] });
        return found.violations.map(({ id, nodes }) => [id, ...nodes.slice(0, 3).map((node) => node.html)]);
      });
    }
    return { page, problems, count, text, unfold, violations };
  };
}

export const eventually = (read: () => unknown) => expect.poll(read, { timeout: 60_000 });
