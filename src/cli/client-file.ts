import { basename } from 'node:path';
import type { ClientFile, InPlace } from '../clients/in-place.js';
import type { Context } from '../context.js';
import type { Limits } from '../system/limits.js';
import type { Cli } from './cli.js';
import { safe } from './output.js';

/** Spares most agent files the loading of every client's format. */
const CLIENT_LIKE = /mcp|settings|config|opencode|claude/i;
const load = () => import('../clients/in-place.js');

export async function clientFileOf(path: string, limits: Limits): Promise<ClientFile | undefined> {
  return CLIENT_LIKE.test(basename(path)) ? (await load()).clientFileAt(path, limits) : undefined;
}

export async function readInPlace(context: Context, file: ClientFile): Promise<InPlace> {
  return (await load()).openInPlace(context, file);
}

export function noteLeftOut(cli: Cli, file: ClientFile, leftOut: InPlace['leftOut']): void {
  for (const { name, reason } of leftOut) {
    cli.note(safe(`note: ${name} in ${file.path} is left out. ${reason}`));
  }
}

/** Where `--config` is a client's own file, a command reads it in place or is refused. */
export async function withClientFile(cli: Cli<object>, command: string): Promise<Cli<object>> {
  const { config, agent } = cli.flags;
  const file = agent ? undefined : await clientFileOf(config, cli.core.limits);
  // `check` opens each of its targets itself.
  if (!file || command === 'check') return cli;
  const isReader = ['list', 'verify', 'tools', 'call'].includes(command);
  if (!isReader || 'fix' in cli.flags) throw (await load()).onlyRead(file);
  const { context, leftOut } = await readInPlace(cli.context, file);
  noteLeftOut(cli, file, leftOut);
  if ('all' in cli.flags && leftOut.some(({ failed }) => failed)) cli.fail();
  return { ...cli, context };
}
