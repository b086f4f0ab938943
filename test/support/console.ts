// With PATCHBAY_TEST_SCREENSHOTS=DIR, each step that names a picture is also saved as one.
import { join } from 'node:path';
import { chromium as playwright } from 'playwright-core';
import { closing } from './cleanup.js';
import { chromium } from './needs.js';
import { project } from './processes.js';
import { serving, TOKEN } from './rest.js';

/** Starts a browser for the tests of a `describe`. Each `open` serves a console of its own. */
export function consoles() {
  let browser;
  beforeAll(async () => {
    const args = [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-quic',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ];
    browser = closing(await playwright.launch({ executablePath: chromium, args }));
  });

  async function open(catalog = [], look = {}, bundles = undefined) {
    const api = await serving(project({ 'team.json': catalog, ...bundles }), [
      '--catalog',
      'team.json',
      '--allow-host',
      '127.0.0.1',
      ...(bundles ? ['--bundles', 'tools'] : []),
    ]);
    const context = closing(
      await browser.newContext({ viewport: { width: 1100, height: 760 }, ...look }),
    );
    const page = await context.newPage();
    page.setDefaultTimeout(15_000);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'console',
      (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()),
    );
    page.on(
      'request',
      (request) => !request.url().startsWith(api.url) && faults.push(request.url()),
    );
    const folder = process.env.PATCHBAY_TEST_SCREENSHOTS;
    return {
      api,
      page,
      faults,
      press: (name) =>
        page
          .getByRole('button', { name, exact: true })
          .or(page.getByRole('link', { name, exact: true }))
          .first()
          .click(),
      async see(text, picture) {
        await page.getByText(text).first().waitFor();
        expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(
          true,
        );
        if (folder && picture)
          await page.screenshot({
            path: join(folder, `${picture}-${look.colorScheme ?? 'light'}.png`),
            animations: 'disabled',
          });
      },
      signIn: (route = '') =>
        page
          .goto(`${api.url}/#token=${TOKEN}`)
          .then(() => route && page.goto(`${api.url}/#/${route}`)),
    };
  }

  return open;
}
