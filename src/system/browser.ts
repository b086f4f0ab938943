import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { inheritedEnvironment, isOwnVariable } from '../system/environment.js';

/** `open` cannot be given an environment, so our own variables are away while it runs. */
async function openDefaultBrowser(url: string): Promise<void> {
  const { default: open } = await import('open');
  const hidden = Object.entries(process.env).filter(([name]) => isOwnVariable(name));
  for (const [name] of hidden) delete process.env[name];
  await open(url).finally(() => Object.assign(process.env, Object.fromEntries(hidden)));
}

/** On macOS, `open` would take the program for the name of an application. */
async function openWith(program: string, url: string): Promise<void> {
  const options = { env: inheritedEnvironment(), stdio: 'ignore', detached: true } as const;
  const browser = spawn(program, [url], options);
  browser.unref();
  await once(browser, 'spawn');
}

/** Whether a browser was started. It outlives us, which is why this does not use `startProcess`. */
export async function openBrowser(url: string): Promise<boolean> {
  const program = process.env.BROWSER;
  if (program === 'none') return false;
  const opening = program ? openWith(program, url) : openDefaultBrowser(url);
  return opening.then(
    () => true,
    () => false,
  );
}
