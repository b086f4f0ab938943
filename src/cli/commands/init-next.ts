// What `init` leaves for the person to do.

import { showsSecret } from '../../clients/export-server.js';
import type { ServerEntry } from '../../config/entry.js';
import { validEntries } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import { isReadOnly } from '../../mcp/definition.js';
import { accessOf } from '../../policy/access.js';
import { type Lock, pinsOf } from '../../policy/pins/lock.js';
import { readPins } from '../../policy/pins/lock-store.js';
import { projectConsent } from '../../policy/start-consent.js';
import { count, quote } from '../../system/text.js';
import { commandFor } from '../change.js';
import type { Cli } from '../cli.js';

/** A client's file that says nothing about approval gives none, where `add` would. */
async function approvalStep(cli: Cli, entry: ServerEntry, lock: Lock): Promise<string[]> {
  const policy = await cli.context.policy();
  const pinned = pinsOf(lock, entry);
  const known = accessOf({ entry, policy, pins: { pinned, level: 'locked' } });
  const free = known.tools.filter(
    ({ access, pin }) => access === 'free' && pin && !isReadOnly(pin),
  );
  const isUnknown = !pinned?.tools.size && !entry.approval && !policy.guardsAll;
  if (free.length === 0 && !isUnknown) return [];
  const guarded = entry.approval?.mode === 'selected' ? entry.approval.tools : [];
  const approval = isUnknown ? 'all' : [...guarded, '@writes'].join();
  const command = commandFor(cli, 'update', entry.name, '--approval', approval);
  const tools = isUnknown ? 'its tools' : `${count(free.length, 'tool')} not marked read-only`;
  return [`${quote(entry.name)} runs ${tools} without approval. To be asked, run \`${command}\`.`];
}

/** What would be wrong with the entry in a teammate's clone, or in the repository. */
function sharingSteps({ projectRoot }: Context, entry: ServerEntry): string[] {
  const name = quote(entry.name);
  const words =
    entry.transport === 'stdio' ? [entry.command, entry.args, entry.cwd, entry.env] : [];
  const steps: string[] = [];
  if (projectRoot && JSON.stringify(words).includes(JSON.stringify(projectRoot).slice(1, -1))) {
    steps.push(
      `${name} names this folder by its path, which a clone will not have. ` +
        "Make it relative: commands run in the project's folder.",
    );
  }
  if (showsSecret(entry)) {
    steps.push(
      `${name} seems to hold a secret in its URL or arguments. Move it into a credential.`,
    );
  }
  return steps;
}

/** What the servers still need. `imported` are the names of those that this run has added. */
export async function serverSteps(cli: Cli, imported: Set<string>): Promise<string[]> {
  const { context } = cli;
  const entries = validEntries((await context.config.read()) ?? {});
  const { lock } = await readPins(context);
  const needs = await Promise.allSettled(entries.map((entry) => projectConsent(context, entry)));
  const unpinned = entries
    .filter((entry) => !pinsOf(lock, entry)?.tools.size)
    .map(({ name }) => name);
  const steps: string[] = [];
  if (entries.length === 0) steps.push('Add a server with `patchbay add QUERY-OR-URL`.');
  if (needs.some((need) => need.status === 'rejected' || need.value)) {
    steps.push("Run `patchbay setup`. Until then the agent's commands and bundles do not start.");
  }
  if (unpinned.length > 0) {
    steps.push(
      `Run \`patchbay lock\`. Until then the tools of ${unpinned.join(', ')} are withheld.`,
    );
  }
  for (const entry of entries.filter(({ name }) => imported.has(name))) {
    steps.push(...(await approvalStep(cli, entry, lock)), ...sharingSteps(context, entry));
  }
  return steps;
}
