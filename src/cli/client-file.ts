import { basename } from 'node:path';
import type { ClientFile, Gate, InPlace } from '../clients/in-place.js';
import type { Context } from '../context/context.js';
import type { Consent } from '../requests/consent.js';
import { PatchbayError } from '../system/errors.js';
import type { Limits } from '../system/limits.js';
import type { Cli } from './cli.js';
import { safe } from './output.js';
import { explained } from './wording.js';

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
  for (const { name, reason, error } of leftOut) {
    cli.note(
      safe(`note: ${name} in ${file.path} is left out. ${error ? explained(error) : reason}`),
    );
  }
}

/** Lets a variable go to a URL only after a yes, which `obtain` gets and may keep. */
export function variableGate(
  { flags, interactive }: Cli,
  obtain: (context: Context, consent: Consent) => Promise<void>,
): Gate {
  return async (context, consent) => {
    if (!flags.yes && !interactive) {
      throw new PatchbayError('consent_required', `A person must agree to ${consent.summary}.`, {
        hint: 'Nothing was sent. To agree, give --yes, or run this on a terminal.',
      });
    }
    await obtain(context, consent);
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
  // These two open each of their targets themselves.
  if (!file || command === 'check' || command === 'list') return cli;
  const isReader = ['verify', 'tools', 'call'].includes(command);
  if (!isReader || 'fix' in cli.flags) throw (await load()).onlyRead(file);
  const meansAll = 'all' in cli.flags;
  const ofVariables = variableGate(cli, askOnce);
  const gate: Gate = async (context, consent, server) =>
    (meansAll || server === target) && ofVariables(context, consent, server);
  const { context, leftOut } = await readInPlace(cli.context, file, gate);
  const failed = leftOut.filter(({ error }) => error);
  const ofTarget = failed.find(({ name }) => name === target);
  if (ofTarget) throw ofTarget.error;
  noteLeftOut(cli, file, leftOut);
  if (meansAll && failed.length > 0) cli.fail();
  return { ...cli, context };
}
