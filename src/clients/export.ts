import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { ServerEntry } from '../config/entry.js';
import { assertServerArray, nameOf, requireEntry, serversOf } from '../config/servers.js';
import { assertAllowed, policyDenied } from '../context/allowed.js';
import type { Context } from '../context/context.js';
import { breachesOf } from '../policy/access.js';
import { pinsOf } from '../policy/pins/lock.js';
import { readPins } from '../policy/pins/lock-store.js';
import { loosens } from '../policy/reach.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { readIfPresent, updateFile } from '../system/files.js';
import type { JsonObject } from '../system/json.js';
import { quote } from '../system/text.js';
import { openForEdit } from './edit-file.js';
import { editServer } from './export-edit.js';
import { toPortable } from './export-server.js';
import { readerOf, withContainer } from './files.js';
import { fromBridge } from './formats/bridge.js';
import type { Client, Losses, Portable } from './formats/client.js';
import { plainKey } from './formats/names.js';
import { claimName } from './import-entry.js';
import { toRestrictions } from './import-rules.js';
import { isSyncedEntry } from './synced-entry.js';
import { sameConnection } from './unchanged.js';

export interface ExportedServer {
  name: string;
  status: 'exported' | 'skipped';
  reason?: string;
  /** What the client cannot express, and so lets the agent do more. */
  lost: Parameters<Losses['widens']>[0][];
  /** Set when the client's file had a narrower filter for it. */
  widensFile?: true;
  notes: string[];
}

export interface Exported {
  /**
   * False when a filter or an approval would be lost without `allowLossy`. Nothing is written then.
   */
  ok: boolean;
  servers: ExportedServer[];
  /** The servers that the file has and the config does not. They stay in the file. */
  onlyInFile: string[];
  diff: string;
  /** The whole text, when no file was named. */
  text?: string;
  backup?: string;
  written: boolean;
}

/** Gives what to write in the place of an entry's own connection, if anything. */
type Instead = (entry: ServerEntry) => Portable | undefined;

/** The filter that a client's file gives a server. */
function filterOf(server: Portable | undefined): Pick<ServerEntry, 'toolFilter'> {
  return { toolFilter: server && toRestrictions(fromBridge(server), undefined).toolFilter };
}

/** The file's servers by their own names, and by those that an import gives them. */
function byName(servers: Portable[]): Map<string, Portable> {
  const used = new Set<string>();
  const active = servers.filter(({ skip }) => !skip);
  const entries = (list: Portable[]) => list.map((server) => [server.name, server] as const);
  const imported = active.map((server) => [claimName(server.name, used), server] as const);
  return new Map([...entries(servers), ...entries(active), ...imported]);
}

/** A reference such as `${NAME:-default}`. */
const VARIABLE_WITH_DEFAULT = /\$\{\w+:-[^}]/;

function noteUnsupported({ holds }: Client, server: Portable, losses: Losses): void {
  if (server.connectionTimeoutMs && !holds?.connectionTimeout) {
    losses.note('This client has no connection timeout.');
  }
  const usesDefaults = [...Object.values(server.env ?? {}), ...(server.args ?? [])].some((value) =>
    VARIABLE_WITH_DEFAULT.test(value),
  );
  if (usesDefaults && !holds?.variableDefaults) {
    losses.note('This client has no defaults for variables, so set every one that it refers to.');
  }
}

/** An entry that the file has already is the person's own doing. */
function assertFillsAddress(client: Client, server: Portable, found?: Portable): void {
  if (!server.expand || !client.literalAddress) return;
  if (found && sameConnection(fromBridge(found), server)) return;
  throw invalidInput(
    'Its URL or its arguments need a variable, and this client fills in none there.',
    'Add it there by hand.',
  );
}

/** A client does not know the policy, so it gets only what obeys it as far as the files tell. */
async function assertObeysPolicy(context: Context, entry: ServerEntry, losses: Losses) {
  await assertAllowed(context, entry, true);
  const policy = await context.policy();
  if (!policy.hasToolRules) return;
  const pinned = pinsOf((await readPins(context)).lock, entry)?.tools;
  const { denied, unguarded } = breachesOf(entry, policy, pinned?.values() ?? []);
  const tools = [...denied, ...unguarded];
  if (tools.length > 0) {
    const message = `The policy denies, or wants approval for: ${tools.join(', ')}.`;
    const hint = 'Hide or guard them in the config.';
    throw policyDenied(context, { server: entry.name, tools }, message, { hint });
  }
  if (entry.toolFilter?.mode !== 'allow') {
    losses.note("It has no allow list, so the policy's rules on tools may not hold in the client.");
  }
}

/** Puts the agent's servers into a client's document. */
async function exportServers(
  context: Context,
  client: Client,
  document: JsonObject,
  read: (document: JsonObject) => Portable[],
  instead?: Instead,
): Promise<Pick<Exported, 'servers' | 'onlyInFile'>> {
  const config = (await context.config.read()) ?? {};
  assertServerArray(config);
  const reports: ExportedServer[] = [];
  const before = read(document);
  const inFile = byName(before);
  const keyOf = (name: string): string => (client.rewritesNames ? plainKey(undefined, name) : name);
  const find = (name: string): Portable | undefined => inFile.get(name) ?? inFile.get(keyOf(name));
  const owners = new Map<string, string>();
  const changed = new Map<ExportedServer, Portable>();
  for (const [index, raw] of serversOf(config).entries()) {
    const report: ExportedServer = {
      name: nameOf(raw) ?? `#${index}`,
      status: 'exported',
      lost: [],
      notes: [],
    };
    const found = find(report.name);
    const losses: Losses = {
      leaves: () => {},
      note: (message) => report.notes.push(message),
      widens: (what) => report.lost.push(what),
      skip: (reason) => Object.assign(report, { status: 'skipped', reason, notes: [] }),
    };
    reports.push(report);
    try {
      const entry = requireEntry(raw);
      const given = instead?.(entry);
      if (!given) await assertObeysPolicy(context, entry, losses);
      if (!given && entry.hide?.length) losses.widens('hide');
      const ofPolicy = [...report.notes];
      const server =
        given ?? (await toPortable(context, entry, losses, client.id !== 'n8n-workflow'));
      const key = found?.name ?? keyOf(server.name);
      if (owners.has(key)) {
        throw invalidInput(
          `This client would take it for ${quote(owners.get(key) ?? '')}.`,
          'Rename one of the two.',
        );
      }
      owners.set(key, server.name);
      assertFillsAddress(client, server, found);
      noteUnsupported(client, server, losses);
      const mark = entry.metadata?.importedRules;
      const written = report.notes.length;
      if (editServer(client, document, { server, found, mark }, losses)) {
        if (found) changed.set(report, found);
      } else {
        // Nothing was written, so what was said about writing it does not apply.
        report.notes = [...ofPolicy, ...report.notes.slice(written)];
      }
      if (found?.skip) losses.note(`In the client's file: ${found.skip}`);
    } catch (error) {
      if (!(error instanceof PatchbayError) || ['store_error', 'wrong_key'].includes(error.code)) {
        throw error;
      }
      losses.skip(explain(error));
    }
  }
  const after = byName(changed.size > 0 ? read(document) : []);
  for (const [report, found] of changed) {
    if (report.status !== 'exported') continue;
    const now = after.get(report.name) ?? after.get(found.name);
    if (!report.lost.includes('filter') && loosens(filterOf(found), filterOf(now))) {
      report.widensFile = true;
      report.notes.push("The client's file now hides tools of it that this would show.");
    }
  }
  const ours = new Set(reports.map(({ name }) => find(name)));
  const others = before.filter(
    (server) => !server.skip && !ours.has(server) && !isSyncedEntry(server),
  );
  return { servers: reports, onlyInFile: others.map(({ name }) => name) };
}

function freeBackupName(file: string): string {
  let name = `${file}.bak`;
  for (let n = 2; existsSync(name); n++) name = `${file}.bak${n}`;
  return name;
}

/** Edits a client's file in place, after a backup. */
export async function exportTo(
  context: Context,
  client: Client,
  file: string | undefined,
  { allowLossy, dryRun, instead }: { allowLossy?: boolean; dryRun?: boolean; instead?: Instead },
): Promise<Exported> {
  const name = file ?? 'The export';
  if (client.id === 'vscode' && basename(name) === 'settings.json') {
    throw invalidInput(
      'VS Code keeps its servers in mcp.json.',
      'Give that file, beside settings.json, as --out.',
    );
  }
  const original = file ? await readIfPresent(file) : undefined;
  const document = await openForEdit(original, name, client, context.limits);
  const next = structuredClone(document.value);
  const edition = (file && client.editionFor?.(resolve(file))) || client;
  // Without a file there are no settings beside it either.
  const read = await readerOf(
    name,
    file ? client : { ...client, beside: undefined },
    context.limits,
  );
  const whole = client.container === 'mcpServers' ? withContainer(next, client) : next;
  const { servers, onlyInFile } = await exportServers(context, edition, whole, read, instead);
  const { text, bytes, diff } = await document.withValue(next);
  const ok =
    Boolean(allowLossy) ||
    servers.every(({ lost, widensFile }) => lost.length === 0 && !widensFile);
  const result = { ok, servers, onlyInFile, diff, written: false };
  if (!file) return ok ? { ...result, text } : result;
  if (!ok || dryRun || !bytes) return result;

  // The file may hold secrets, so its copy is for its owner alone.
  const backup = original && freeBackupName(file);
  if (backup) await updateFile(backup, () => original, 0o600);
  const written = await updateFile(file, (current) => {
    const changedMeanwhile = current && !current.equals(original ?? Buffer.alloc(0));
    return changedMeanwhile ? undefined : bytes;
  });
  if (written) return { ...result, backup, written: true };
  throw new PatchbayError('stale_hash', `${file} changed while it was being edited.`, {
    hint: 'Close the client, and export again.',
  });
}
