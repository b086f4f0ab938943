// Writes a project's first agent into the files of its clients.

import { relative } from 'node:path';
import { assertServerArray, serverNames, validEntries } from '../../config/servers.js';
import type { Context } from '../../context/context.js';
import { explain, invalidInput, PatchbayError } from '../../system/errors.js';
import { readIfPresent, updateFile } from '../../system/files.js';
import { sameJson } from '../../system/json.js';
import { isInside, realPath } from '../../system/paths.js';
import { clientNamed } from '../files.js';
import { keepOriginal } from '../originals.js';
import type { Project } from '../project/project.js';
import {
  type Cause,
  editClientFile,
  type FileEditing,
  type Unmanaged,
} from './edit-client-file.js';
import type { Editing, SyncedServer } from './edit-servers.js';
import { projectFileOf, userFileOf } from './places.js';
import { type DirectEntry, readRecord, writeRecord } from './record.js';

export interface SyncOptions {
  dryRun?: boolean;
  /** Also write the files that are outside the project. */
  outside?: boolean;
  /** Given a client, for each server the name of the entry that is to make way for it. */
  replaces?(client: string): Map<string, string>;
}

export interface SyncedFile {
  client: string;
  /** From the working folder, if it is in the project. */
  file?: string;
  status: 'written' | 'stale' | 'current' | 'skipped' | 'failed';
  reason?: string;
  cause?: Cause;
  servers: SyncedServer[];
  unmanaged?: Unmanaged[];
  diff?: string;
}

export interface Synced {
  ok: boolean;
  files: SyncedFile[];
}

async function agentOf(context: Context, project: Project): Promise<Editing['agent']> {
  const config = await context.config.read();
  // Taking a missing file for an empty agent would empty every client.
  if (!config) throw new PatchbayError('unknown_agent', `There is no ${context.config.id}.`);
  assertServerArray(config);
  const entries = validEntries(config);
  const valid = new Set(entries.map(({ name }) => name));
  const safeguards = {
    pins: true,
    policy: Object.keys(project.policy).length > 0,
  };
  const staying = entries.filter(({ name }) => !project.ejected.includes(name));
  return {
    entries: staying,
    invalid: serverNames(config).filter((name) => !valid.has(name)),
    safeguards,
  };
}

async function syncFile(file: string, editing: FileEditing, project: Project, dryRun?: boolean) {
  const original = await readIfPresent(file);
  let result = await editClientFile(file, original, editing);
  if (dryRun || !result.bytes) return result;
  // Into the vault, since a copy beside it would keep the secrets that an import has just taken out.
  const isFirst = result.servers.every(
    ({ status }) => status !== 'current' && status !== 'removed',
  );
  if (original && (isFirst || result.replaced.length > 0))
    await keepOriginal(editing.context, file, original, result.replaced);
  await updateFile(file, async (bytes) => {
    // Another write may have synced meanwhile, so both sides are read again under the lock.
    const agent = await agentOf(editing.context, project);
    const isSame = sameJson(agent, editing.agent) && bytes?.toString() === original?.toString();
    if (!isSame) result = await editClientFile(file, bytes, { ...editing, agent });
    return result.bytes;
  });
  return result;
}

/** `context` is the operator's, for the project's first agent. One file's fault spares the rest. */
export async function syncProject(
  context: Context,
  project: Project,
  options: SyncOptions = {},
): Promise<Synced> {
  const { root } = project;
  const agent = await agentOf(context, project);
  const { direct: recorded, hasMarkers } = await readRecord(root);
  const records = new Map<string, DirectEntry[]>();
  const done = new Set<string>();

  async function syncClient(id: string, report: SyncedFile): Promise<Partial<SyncedFile>> {
    const client = clientNamed(id);
    const shared = projectFileOf(client, root);
    const file = shared ?? userFileOf(client);
    if (!file) throw invalidInput('It has no usual file.', 'Use `patchbay export` for it.');
    report.file = shared ? relative('.', file) : file;
    const real = realPath(file);
    if (done.has(real))
      return { status: 'skipped', reason: 'It reads the file of another client.' };
    done.add(real);
    if (!(shared && isInside(root, real)) && !options.outside) {
      const reason = 'Its file is outside the project. `patchbay sync --outside` writes it.';
      return { status: 'skipped', reason };
    }
    const editing = {
      agent,
      context,
      client,
      anchor: { agent: context.agent, root: shared && root },
      direct: project.direct,
      record: recorded.filter((each) => each.client === id),
      replaces: options.replaces?.(id) ?? new Map(),
    };
    const { servers, record, unmanaged, cause, diff, bytes } = await syncFile(
      report.file,
      editing,
      project,
      options.dryRun,
    );
    records.set(id, record);
    const found = { servers, ...(unmanaged.length > 0 && { unmanaged }) };
    if (!bytes) return { status: 'current', ...found };
    return { status: options.dryRun ? 'stale' : 'written', cause, ...found, diff };
  }

  const files: SyncedFile[] = [];
  for (const client of new Set(project.clients)) {
    const report: SyncedFile = { client, status: 'failed', servers: [] };
    files.push(report);
    try {
      Object.assign(report, await syncClient(client, report));
    } catch (error) {
      if (!(error instanceof PatchbayError)) throw error;
      report.reason = explain(error);
    }
  }
  const untouched = recorded.filter(({ client }) => !records.has(client));
  const record = [...untouched, ...[...records.values()].flat()];
  const isStale = hasMarkers || !sameJson(record, recorded);
  if (isStale && !options.dryRun) await writeRecord(root, record);
  const ok = files.every((file) => failuresOf(file).length === 0);
  return { ok, files };
}

/** What could not be synced in a file, each as a sentence that names it. */
export function failuresOf({ client, file = client, status, reason, servers }: SyncedFile) {
  if (status === 'failed') return [{ message: `${file} cannot be synced. ${reason}` }];
  return servers
    .filter((server) => server.status === 'failed')
    .map(({ name, reason }) => ({ message: `${name} cannot be synced to ${file}. ${reason}` }));
}
