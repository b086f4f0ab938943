import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { assertAllowed, policyDenied } from '../config/allowed.js';
import { textDiff } from '../config/diff.js';
import type { ServerEntry } from '../config/entry.js';
import { secretsIn } from '../config/mask.js';
import { assertServerArray, nameOf, requireEntry, serversOf } from '../config/servers.js';
import type { Context } from '../context.js';
import { allowedByName, toolBreaches } from '../policy/operator/tool-breaches.js';
import { pinsOf } from '../policy/pins/lock.js';
import { readPins } from '../policy/pins/lock-store.js';
import { loosens } from '../policy/reach.js';
import { decodeText } from '../system/encoding.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { readIfPresent, updateFile } from '../system/files.js';
import { isObject, type JsonObject, own, valueAt } from '../system/json.js';
import { toPortable } from './export-server.js';
import { parseClientText, placesHere } from './files.js';
import { fromBridge } from './formats/bridge.js';
import type { Client, Losses, Portable } from './formats/client.js';
import { objectAt } from './formats/common.js';
import { toRestrictions } from './import-entry.js';

export interface ExportedServer {
  name: string;
  status: 'exported' | 'skipped';
  reason?: string;
  /** What the client cannot express, and so lets the agent do more. */
  lost: ('filter' | 'approval')[];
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
  diff: string;
  /** The whole text, when no file was named. */
  text?: string;
  backup?: string;
  written: boolean;
}

/** The filter that the client's file gives a server now. */
function filterIn(
  client: Client,
  document: JsonObject,
  name: string,
): Pick<ServerEntry, 'toolFilter'> {
  const server = client
    .read(document, { beside: [], places: placesHere() })
    .find((each) => each.name === name);
  return { toolFilter: server && toRestrictions(fromBridge(server), undefined).toolFilter };
}

/** Carries these variables over from the entry that the client's file had before. */
function keepVariables(names: string[], old: unknown, entry: unknown): void {
  for (const name of names) {
    const value = valueAt(old, ['env', name]);
    if (value !== undefined && isObject(entry)) objectAt(entry, 'env')[name] = value;
  }
}

/** A reference such as `${NAME:-default}`. */
const VARIABLE_WITH_DEFAULT = /\$\{\w+:-[^}]/;

function noteUnsupported({ holds }: Client, server: Portable, losses: Losses): void {
  if (server.connectionTimeoutMs && !holds?.connectionTimeout) {
    losses.note('This client has no connection timeout.');
  }
  const usesDefaults = Object.values(server.env ?? {}).some((value) =>
    VARIABLE_WITH_DEFAULT.test(value),
  );
  if (usesDefaults && !holds?.variableDefaults) {
    losses.note('This client has no defaults for variables, so set every one that env refers to.');
  }
}

/** A client does not know the policy, so it gets only what obeys it as far as the files tell. */
async function assertObeysPolicy(context: Context, entry: ServerEntry, losses: Losses) {
  await assertAllowed(context, entry, true);
  const policy = await context.policy();
  if (!policy.hasToolRules) return;
  const pinned = pinsOf((await readPins(context)).lock, entry)?.tools;
  // Of a tool that is only named, only a rule on its name can be checked.
  const named = allowedByName(entry)
    .filter((name) => !pinned?.has(name))
    .map((name) => ({ name, annotations: { readOnlyHint: true } }));
  const { denied, unguarded } = toolBreaches(policy, entry, [
    ...(pinned?.values() ?? []),
    ...named,
  ]);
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
): Promise<ExportedServer[]> {
  const config = (await context.config.read()) ?? {};
  assertServerArray(config);
  const reports: ExportedServer[] = [];
  for (const [index, raw] of serversOf(config).entries()) {
    const report: ExportedServer = {
      name: nameOf(raw) ?? `#${index}`,
      status: 'exported',
      lost: [],
      notes: [],
    };
    const left: string[] = [];
    const losses: Losses = {
      leaves: (variable) => left.push(variable),
      note: (message) => report.notes.push(message),
      widens: (what) => report.lost.push(what),
      skip: (reason) => Object.assign(report, { status: 'skipped', reason, notes: [] }),
    };
    reports.push(report);
    try {
      await assertObeysPolicy(context, requireEntry(raw), losses);
      const server = await toPortable(
        context,
        requireEntry(raw),
        losses,
        client.id !== 'n8n-workflow',
      );
      if (server.expand && client.literalAddress) {
        throw invalidInput(
          'Its URL or its arguments need a variable, and this client fills in none there.',
          'Add it there by hand.',
        );
      }
      noteUnsupported(client, server, losses);
      const entry = (): unknown => valueAt(document, [client.container, server.name]);
      const old = structuredClone(entry());
      const filter = filterIn(client, document, server.name);
      client.write(document, server, losses);
      keepVariables(left, old, entry());
      if (
        report.status === 'exported' &&
        !report.lost.includes('filter') &&
        loosens(filter, filterIn(client, document, server.name))
      ) {
        report.widensFile = true;
        losses.note("The client's file now hides tools of it that this would show.");
      }
    } catch (error) {
      if (!(error instanceof PatchbayError) || ['store_error', 'wrong_key'].includes(error.code)) {
        throw error;
      }
      losses.skip(explain(error));
    }
  }
  return reports;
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
  { allowLossy, dryRun }: { allowLossy?: boolean; dryRun?: boolean },
): Promise<Exported> {
  const name = file ?? 'The export';
  if (client.id === 'vscode' && basename(name) === 'settings.json') {
    throw invalidInput(
      'VS Code keeps its servers in mcp.json.',
      'Give that file, beside settings.json, as --out.',
    );
  }
  const original = file ? await readIfPresent(file) : undefined;
  const { text, encode } = decodeText(original ?? Buffer.alloc(0), name);
  const document = await parseClientText(text, name, client, context.limits);
  const container = own(document.value, client.container);
  const fits = client.container === 'nodes' ? Array.isArray(container) : isObject(container);
  if (container != null && !fits) {
    throw invalidInput(
      `${client.container} in ${name} is not what ${client.id} keeps there.`,
      'Check --to and --out. The file was left as it is.',
    );
  }
  const next = structuredClone(document.value);
  const servers = await exportServers(context, client, next);
  const edited = await document.withValue(next);
  const ok =
    Boolean(allowLossy) ||
    servers.every(({ lost, widensFile }) => lost.length === 0 && !widensFile);
  const result = {
    ok,
    servers,
    diff: textDiff(text, edited, secretsIn(document.value)),
    written: false,
  };
  if (!file) return ok ? { ...result, text: edited } : result;
  if (!ok || dryRun || edited === text) return result;

  // The file may hold secrets, so its copy is for its owner alone.
  const backup = original && freeBackupName(file);
  if (backup) await updateFile(backup, () => original, 0o600);
  // Claude Desktop is reported to reset a file that has a byte-order mark.
  const bytes = client.id === 'claude-desktop' ? Buffer.from(edited) : encode(edited);
  const written = await updateFile(file, (current) => {
    const changedMeanwhile = current && !current.equals(original ?? Buffer.alloc(0));
    return changedMeanwhile ? undefined : bytes;
  });
  if (written) return { ...result, backup, written: true };
  throw new PatchbayError('stale_hash', `${file} changed while it was being edited.`, {
    hint: 'Close the client, and export again.',
  });
}
