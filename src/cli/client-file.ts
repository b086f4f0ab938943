import { basename } from 'node:path';
import type { ClientFile, Gate, InPlace } from '../clients/in-place.js';
import type { Context } from '../context/context.js';
import type { Consent } from '../requests/consent.js';
import type { Limits } from '../system/limits.js';
import type { Cli } from './cli.js';
import { safe } from './output.js';

/** Spares most agent files the loading of every client's format. */
const CLIENT_LIKE = /mcp|settings|config|opencode|claude/i;
const load = () => import('../clients/in-place.js');

export async function clientFileOf(path: string, limits: Limits): Promise<ClientFile | undefined> {
  return mayBeClientFile(path) ? (await load()).clientFileAt(path, limits) : undefined;
}

export const mayBeClientFile = (path: string): boolean => CLIENT_LIKE.test(basename(path));

export async function readInPlace(
  context: Context,
  file: ClientFile,
  gate?: Gate,
): Promise<InPlace> {
  return (await load()).openInPlace(context, file, gate);
}

export function noteLeftOut(cli: Cli, file: ClientFile, leftOut: InPlace['leftOut']): void {
  for (const { name, reason } of leftOut) {
    cli.note(safe(`note: ${name} in ${file.path} is left out. ${reason}`));
  }
}

/**
 * Asks on a terminal before a variable goes to a URL. A script is only told, since those that were
 * written for earlier releases give no --yes.
 */
export function variableGate(
  cli: Cli<object>,
  ask: (context: Context, consent: Consent) => Promise<void>,
): Gate {
  return async (context, consent, server) => {
    if (cli.interactive) await ask(context, consent);
    else cli.note(safe(`note: ${server} will ${consent.summary}.`));
    return true;
  };
}

async function askOnce(context: Context, consent: Consent): Promise<void> {
  await (await import('../requests/consent.js')).requireConsent(context, [consent]);
}

/**
 * Where `--config` is a client's own file, a command reads it in place or is refused. `target` is
 * the command's first argument.
 */
export async function withClientFile(
  cli: Cli<object>,
  command: string,
  target: string | undefined,
): Promise<Cli<object>> {
  const { config, agent } = cli.flags;
  const file = agent ? undefined : await clientFileOf(config, cli.core.limits);
  // `check` opens each of its targets itself.
  if (!file || command === 'check') return cli;
  const isReader = ['list', 'verify', 'tools', 'call'].includes(command);
  if (!isReader || 'fix' in cli.flags) throw (await load()).onlyRead(file);
  const meansAll = 'all' in cli.flags;
  const ofVariables = variableGate(cli, askOnce);
  const gate: Gate = async (context, consent, server) =>
    (meansAll || server === target) && ofVariables(context, consent, server);
  const { context, leftOut } = await readInPlace(
    cli.context,
    file,
    command === 'list' ? undefined : gate,
  );
  const failed = leftOut.filter(({ error }) => error);
  const ofTarget = failed.find(({ name }) => name === target);
  if (ofTarget) throw ofTarget.error;
  noteLeftOut(cli, file, leftOut);
  if (meansAll && failed.length > 0) cli.fail();
  return { ...cli, context };
}
