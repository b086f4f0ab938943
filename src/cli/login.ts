import { createInterface } from 'node:readline';
import type { CredentialInfo, LoginSettings } from '../context/credential.js';
import { listen } from '../http/listen.js';
import { loginRetry, messagePage } from '../http/page.js';
import { findLogin, finishOAuth, type LoginOptions, startOAuth } from '../requests/login.js';
import { ignore, within } from '../system/async.js';
import { openBrowser } from '../system/browser.js';
import { explain, PatchbayError } from '../system/errors.js';
import type { Cli, CommonFlags } from './cli.js';
import { pairsOf } from './cli.js';
import * as prompts from './prompts.js';
import { explained } from './wording.js';

export interface LoginFlags extends Omit<LoginOptions, 'redirectUri'> {
  port?: number;
  browser?: boolean;
}

function settingsFrom({ authParam, resource, issuer, redirectHost }: CommonFlags): LoginSettings {
  const authParams = authParam && pairsOf('--auth-param', authParam);
  // Without --no-resource the flag is true, which must not overrule what is known or kept.
  return { authParams, resource: resource === false ? false : undefined, issuer, redirectHost };
}

// A pre-registered client has its redirect URL on file, so the port stays the same whenever it is
// free.
const USUAL_PORT = 7411;
const PATIENCE_MS = 10 * 60_000;

/** Returns the URL to log in at. Prompts for a client id when the server needs one. */
async function start(cli: Cli, options: LoginOptions): Promise<string> {
  try {
    const { authorizationUrl, warnings = [] } = await startOAuth(cli.context, options);
    cli.warn(warnings);
    return authorizationUrl;
  } catch (error) {
    if (!cli.interactive || !(error instanceof PatchbayError) || error.code !== 'client_required') {
      throw error;
    }
    await prompts.log('warn', explained(error));
    const clientId = await prompts.text('The client id');
    return start(cli, {
      ...options,
      clientId,
      clientSecret: await prompts.hidden('The client secret, if it has one', true),
    });
  }
}

/**
 * Logs in with OAuth. The redirect comes to a loopback port, or is pasted where the browser is on
 * another machine.
 */
export async function logIn(
  cli: Cli,
  { port, browser = true, ...options }: LoginFlags,
): Promise<CredentialInfo> {
  const settings = settingsFrom(cli.flags);
  let succeed: (credential: CredentialInfo) => void = ignore;
  let fail: (error: unknown) => void = ignore;
  const done = new Promise<CredentialInfo>((resolve, reject) => {
    succeed = resolve;
    fail = reject;
  });

  async function finish(callback: string): Promise<void> {
    try {
      succeed((await finishOAuth(cli.context, callback)).credential);
    } catch (error) {
      const again = error instanceof PatchbayError && error.details.authorizationUrl;
      if (again)
        cli.note(`The provider refused \`resource\`. To log in without it, open:\n\n${again}\n`);
      else fail(error);
      throw error;
    }
  }

  async function receive({ url }: Request): Promise<Response> {
    try {
      // Any page can send the browser here. One that does not know `state` must not end the wait.
      await findLogin(cli.context.store, new URL(url).searchParams);
      await finish(url);
      return messagePage('You are logged in', 'Close this tab and go back to the terminal.');
    } catch (error) {
      return loginRetry(error) ?? messagePage('The login failed', explain(error), 400);
    }
  }

  const server = await listen(receive, port ?? USUAL_PORT).catch((error) =>
    port === undefined ? listen(receive, 0) : Promise.reject(error),
  );
  let pasted: ReturnType<typeof createInterface> | undefined;
  try {
    const url = await start(cli, {
      ...options,
      ...settings,
      redirectUri: `${server.url}/callback`,
    });
    const opened = browser && (await openBrowser(url));
    const lead = opened ? 'Log in in your browser. If it did not open, go to' : 'To log in, open';
    cli.note(`${lead}:\n\n${url}\n`);
    cli.note(
      'If the browser then cannot load the page that it is sent back to, paste that address here.',
    );
    pasted = createInterface({ input: process.stdin });
    pasted.on('line', (line) => {
      if (line.trim()) finish(line).catch(ignore);
    });
    const credential = await within(done, PATIENCE_MS);
    if (credential) return credential;
    throw new PatchbayError('timeout', 'The login was not finished in ten minutes.', {
      hint:
        'Start it again. If the provider showed an error, --redirect-host localhost, ' +
        '--no-resource or --auth-param K=V may help.',
    });
  } finally {
    pasted?.close();
    if (!process.stdin.isTTY) process.stdin.destroy();
    await server.close();
  }
}
