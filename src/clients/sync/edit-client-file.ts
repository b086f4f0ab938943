// The new bytes of one client's file.

import { findConflict, sidesOfConflict } from '../../config/edit/text.js';
import { lazy } from '../../system/async.js';
import { decodeText } from '../../system/encoding.js';
import { PatchbayError } from '../../system/errors.js';
import { sameJson } from '../../system/json.js';
import { openForEdit } from '../edit-file.js';
import { serversIn } from '../files.js';
import { hasPlainSecret } from '../plain-secret.js';
import { isSyncedEntry } from '../synced-entry.js';
import { editable, serversToTake } from '../takeover.js';
import { type Editing, editServers } from './edit-servers.js';

export type FileEditing = Omit<Editing, 'theirs'>;

/** An entry by which the client reaches a server that the agent does not have. */
export interface Unmanaged {
  name: string;
  holdsSecret: boolean;
}

/** Why a file has to be written, where that is not a change of the agent. */
export type Cause = 'missing' | 'merge_markers';

const STRINGS = /"(?:\\.|[^"\\])*"/g;

/** For a step that may fail on what the file holds. */
function unlessFaulty(error: unknown): undefined {
  if (!(error instanceof PatchbayError)) throw error;
}

async function unmanagedAmong(keys: string[], theirs: Editing['theirs']): Promise<Unmanaged[]> {
  if (keys.length === 0) return [];
  // A warning must not fail the sync, as a broken file of the client's rules would.
  const servers = (await theirs().catch(unlessFaulty)) ?? [];
  return servers
    .filter((server) => keys.includes(server.name) && !isSyncedEntry(server))
    .filter((server) => !server.skip || hasPlainSecret(server))
    .map((server) => ({ name: server.name, holdsSecret: hasPlainSecret(server) }));
}

async function edit(file: string, original: Buffer | undefined, editing: FileEditing) {
  const { client, context, anchor } = editing;
  const document = await openForEdit(original, file, client, context.limits);
  const theirs = lazy(() => serversToTake(file, document.value, client, context.limits));
  const value = structuredClone(document.value);
  const { servers, record, order, others, replaced } = await editServers(
    { ...editing, theirs },
    editable(value, client),
  );
  // A person's own file is expected to hold more than one project's servers.
  const unmanaged = anchor.root
    ? await unmanagedAmong(others, () => serversIn(file, document.value, client, context.limits))
    : [];
  return {
    servers,
    record,
    replaced,
    unmanaged,
    value,
    ...(await document.withValue(value, order)),
  };
}

type Edited = Awaited<ReturnType<typeof edit>> & { cause?: Cause };

export function keepsCommentsOf(other: { text: string }, { text }: { text: string }): boolean {
  const lines = new Set(text.split('\n').map((line) => line.trim()));
  const hasComment = (line: string) => /[/#]/.test(line.replace(STRINGS, ''));
  return other.text.split('\n').every((line) => lines.has(line.trim()) || !hasComment(line));
}

/** If both sides of a conflict come to the same once they are synced, it was only about our entries. */
export async function editClientFile(
  file: string,
  original: Buffer | undefined,
  editing: FileEditing,
): Promise<Edited> {
  if (!original) return { ...(await edit(file, original, editing)), cause: 'missing' };
  const { text, encode } = decodeText(original, file);
  if (findConflict(text) < 0) return edit(file, original, editing);

  const [ours, theirs] = await Promise.all(
    sidesOfConflict(text).map((side) => edit(file, encode(side), editing).catch(unlessFaulty)),
  );
  if (ours && theirs && sameJson(ours.value, theirs.value) && keepsCommentsOf(theirs, ours)) {
    return { ...ours, bytes: encode(ours.text), cause: 'merge_markers' };
  }
  throw new PatchbayError('unreadable_file', 'It has merge markers around more than sync wrote.', {
    hint: 'Take either side, with what you want of the other, and run `patchbay sync`.',
  });
}
