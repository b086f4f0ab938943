// With PATCHBAY_TEST_SCREENSHOTS=DIR, each step that names a picture is also saved as one.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { chromium as playwright } from 'playwright-core';
import { cleanUp, closing, tempDir } from './cleanup.js';
import { chromium } from './needs.js';
import { project } from './processes.js';
import { serving, TOKEN } from './rest.js';

const FLAGS = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-quic',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  // To emulate a graphics card nearly doubles the cost of a click.
  '--disable-gpu',
  '--disable-software-rasterizer',
];
const WIDE = { width: 1100, height: 760 };
const PATIENCE_MS = 15_000;

/** In a long wait Playwright looks only twice a second, and in a short one ten times. */
async function appears(locator) {
  for (const end = Date.now() + PATIENCE_MS; ; ) {
    try {
      return await locator.waitFor({ timeout: 2000 });
    } catch (error) {
      if (error.name !== 'TimeoutError' || Date.now() > end) throw error;
    }
  }
}

/**
 * Starts a browser for the tests of a `describe`. `open` serves a console of its own, and `tab`
 * gives only the empty tab.
 */
export function consoles() {
  // One tab serves all, since a new one is dear. Each server is an origin, with its own storage.
  let page;
  // The servers share a home, since the command starts faster from the code that it keeps there.
  let home;
  beforeAll(async () => {
    home = tempDir();
    const browser = closing(await playwright.launch({ executablePath: chromium, args: FLAGS }));
    page = await browser.newPage({ viewport: WIDE, reducedMotion: 'reduce' });
    page.setDefaultTimeout(PATIENCE_MS);
  });

  function dropDatabase() {
    const files = readdirSync(home).filter((name) => name.startsWith('patchbay.db'));
    for (const name of files) rmSync(join(home, name));
  }

  async function empty() {
    page.removeAllListeners();
    await page.unrouteAll({ behavior: 'ignoreErrors' });
    await page.goto('about:blank');
    // A login opens a further tab.
    for (const other of page.context().pages()) if (other !== page) await other.close();
  }

  async function tab({ viewport = WIDE, colorScheme = 'light' } = {}) {
    cleanUp.push(empty);
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'console',
      (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()),
    );
    const folder = process.env.PATCHBAY_TEST_SCREENSHOTS;
    return {
      page,
      faults,
      async press(name) {
        const usable = { name, exact: true, disabled: false };
        const control = page
          .getByRole('button', usable)
          .or(page.getByRole('link', { name, exact: true }))
          .first();
        await appears(control);
        await control.click();
      },
      async see(text, picture) {
        await appears(page.getByText(text).first());
        expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(
          true,
        );
        if (folder && picture)
          await page.screenshot({
            path: join(folder, `${picture}-${colorScheme}.png`),
            animations: 'disabled',
          });
      },
    };
  }

  async function open(catalog = [], look = {}, bundles = undefined, policy = undefined) {
    cleanUp.push(dropDatabase);
    const cli = project(
      { 'team.json': catalog, ...bundles, ...(policy && { 'policy.json': policy }) },
      { PATCHBAY_HOME: home },
    );
    const api = await serving(cli, [
      '--catalog',
      'team.json',
      '--allow-host',
      '127.0.0.1',
      ...(bundles ? ['--bundles', 'tools'] : []),
      ...(policy ? ['--policy', 'policy.json'] : []),
    ]);
    const opened = await tab(look);
    const { faults } = opened;
    page.on(
      'request',
      (request) => !request.url().startsWith(api.url) && faults.push(request.url()),
    );
    return {
      ...opened,
      api,
      home,
      signIn: (route = '') =>
        page
          .goto(`${api.url}/#token=${TOKEN}`)
          .then(() => route && page.goto(`${api.url}/#/${route}`)),
    };
  }

  return { open, tab };
}
