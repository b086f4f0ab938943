import { fileURLToPath } from 'node:url';
import { readIfPresent } from '../system/files.js';
import { messagePage } from './page.js';

export const CONSOLE_FILES = {
  '': ['index.html', 'text/html; charset=utf-8'],
  'app.js': ['app.js', 'text/javascript; charset=utf-8'],
  'app.css': ['app.css', 'text/css; charset=utf-8'],
  'icon.svg': ['icon.svg', 'image/svg+xml'],
} as const;

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

export async function consoleFile([file, type]: readonly [string, string]): Promise<Response> {
  // The library is in dist/http and the bundled command in dist/bin, so this holds for both.
  const bytes = await readIfPresent(fileURLToPath(new URL(`../console/${file}`, import.meta.url)));
  if (!bytes) return messagePage('The console is not built', 'Run `npm run build`.', 404);
  return new Response(bytes, {
    headers: {
      'content-type': type,
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'no-referrer',
      'cache-control': 'no-cache',
    },
  });
}
