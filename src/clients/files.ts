// Finding, parsing and telling apart the clients' files.

import { existsSync } from 'node:fs';
import { devNull, homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { type Document, parseDocument } from '../config/edit/document.js';
import { readText } from '../system/encoding.js';
import { explain, invalidInput, PatchbayError } from '../system/errors.js';
import { isObject, type JsonObject, own, sameJson } from '../system/json.js';
import { type Limits, overLimit } from '../system/limits.js';
import { isInside, realPath } from '../system/paths.js';
import { quote } from '../system/text.js';
import { fromBridge } from './formats/bridge.js';
import { claudeCode } from './formats/claude-code.js';
import { claudeDesktop } from './formats/claude-desktop.js';
import type { Client, Places, Portable } from './formats/client.js';
import { cline } from './formats/cline.js';
import { codex } from './formats/codex.js';
import { mapOf } from './formats/common.js';
import { copilotCli } from './formats/copilot-cli.js';
import { cursor } from './formats/cursor.js';
import { gemini } from './formats/gemini.js';
import { kiro } from './formats/kiro.js';
import { n8nWorkflow } from './formats/n8n-workflow.js';
import { opencode } from './formats/opencode.js';
import { roo } from './formats/roo.js';
import { vscode } from './formats/vscode.js';
import { windsurf } from './formats/windsurf.js';
import { zed } from './formats/zed.js';

export const CLIENTS = [
  claudeDesktop,
  claudeCode,
  cursor,
  vscode,
  windsurf,
  gemini,
  codex,
  opencode,
  zed,
  cline,
  kiro,
  roo,
  copilotCli,
  n8nWorkflow,
];

export function clientNamed(id: string): Client {
  const client = CLIENTS.find((each) => each.id === id);
  if (client) return client;
  throw invalidInput(
    `There is no client ${quote(id)}.`,
    `The clients are ${CLIENTS.map((each) => each.id).join(', ')}.`,
  );
}

export function placesHere(
  env = process.env,
  platform: string = process.platform,
  home = homedir(),
): Places {
  const xdg = env.XDG_CONFIG_HOME || join(home, '.config');
  const native = {
    darwin: join(home, 'Library', 'Application Support'),
    win32: env.APPDATA ?? join(home, 'AppData', 'Roaming'),
  };
  return {
    home,
    project: process.cwd(),
    xdg,
    appData: String(own(native, platform) ?? xdg),
    platform,
    env,
  };
}

export async function parseClientText(
  text: string,
  file: string,
  client: Client | undefined,
  limits: Limits,
): Promise<Document> {
  if (Buffer.byteLength(text) > limits.configBytes) {
    throw overLimit(`The size of ${file}`, 'configBytes', limits);
  }
  const toml = client
    ? client === codex
    : /\.toml$/i.test(file) || /^[ \t]*\[mcp_servers[.\]]/m.test(text);
  // No client of ours keeps YAML, so a syntax error would send the user to mend a valid file.
  if (/\.ya?ml$/i.test(file) && !/^\s*(\{|$)/.test(text)) {
    throw invalidInput(
      `${file} is YAML, so it belongs to a program that is not supported.`,
      `Add its servers with \`patchbay add\`. The clients are ${CLIENTS.map(({ id }) => id).join(', ')}.`,
    );
  }
  return parseDocument(text, file, limits, toml ? 'toml' : 'json');
}

/** Also takes what people copy out of a README: a snippet without its outer braces. */
export async function readClientFile(
  file: string,
  client: Client | undefined,
  limits: Limits,
): Promise<JsonObject> {
  const text = await readText(file);
  const isSnippet = /^(\s|\/\/.*\n)*"[^"\n]*"\s*:/.test(text);
  const document = await parseClientText(isSnippet ? `{${text}\n}` : text, file, client, limits);
  return document.value;
}

/** Replaces the editors' variables, such as `${workspaceFolder}`, in every text of the server. */
function withFolders(server: Portable, file: string, { home, project }: Places): Portable {
  const parent = dirname(dirname(file));
  const inEditorFolder = /^\.(vscode|cursor)$/.test(basename(dirname(file)));
  const workspace = inEditorFolder && parent !== home ? parent : project;
  const folders = {
    workspaceFolder: workspace,
    workspaceFolderBasename: basename(workspace),
    userHome: home,
    pathSeparator: join('/'),
    '/': join('/'),
  };
  const fill = (_key: string, value: unknown): unknown =>
    typeof value === 'string'
      ? value.replace(/\$\{([\w/]+)\}/g, (whole, name) => String(own(folders, name) ?? whole))
      : value;
  return JSON.parse(JSON.stringify(server), fill);
}

const isEntry = (value: unknown): boolean =>
  ['command', 'url', 'serverUrl', 'httpUrl'].some((key) => typeof own(value, key) === 'string');

/** A README, or a plugin, often has the map of servers alone, without the key that holds it. */
export function withContainer(document: JsonObject, client: Client): JsonObject {
  const entries = Object.values(document);
  return entries.length > 0 && entries.every(isEntry) ? { [client.container]: document } : document;
}

/** Gives a function that reads this file's servers as they are written, bridges included. */
export async function readerOf(
  file: string,
  client: Client,
  limits: Limits,
): Promise<(document: JsonObject) => Portable[]> {
  const places = placesHere();
  const path = resolve(file);
  const others = [...new Set(client.beside?.(dirname(path), places))].filter(
    (other) => other !== path && existsSync(other),
  );
  const beside = await Promise.all(others.map((other) => readClientFile(other, client, limits)));
  return (document) =>
    client.read(document, { beside, places }).map((server) => withFolders(server, path, places));
}

/** Entries under another client's key. This client never ran them, so they are only reported. */
function misplaced(document: JsonObject, { container }: Client, found: Portable[]): Portable[] {
  const names = new Set(found.map(({ name }) => name));
  const keys = new Set(CLIENTS.map((each) => each.container).filter((key) => key !== container));
  return [...keys].flatMap((key) =>
    Object.entries(mapOf(document[key]))
      .filter(([, entry]) => isEntry(entry) || Array.isArray(own(entry, 'command')))
      .filter(([name]) => !names.has(name))
      .map(([name]) => ({
        name,
        skip: `It is under "${key}", and this client reads only "${container}". Move it there.`,
      })),
  );
}

export async function serversIn(
  file: string,
  document: JsonObject,
  client: Client,
  limits: Limits,
): Promise<Portable[]> {
  const container = own(document, client.container);
  if (container != null && client !== n8nWorkflow && !isObject(container)) {
    throw invalidInput(
      `${client.container} in ${file} is not a map of servers by name.`,
      "If it is a list, this is an agent's config already.",
    );
  }
  const read = await readerOf(file, client, limits);
  const whole = withContainer(document, client);
  const found = read(whole).map(fromBridge);
  return client === n8nWorkflow ? found : [...found, ...misplaced(whole, client, found)];
}

/** The clients that may have written this file: one, unless they would read it differently. */
export async function detectClients(
  file: string,
  document: JsonObject,
  limits: Limits,
): Promise<Client[]> {
  const path = resolve(file).replaceAll('\\', '/');
  const byPath = CLIENTS.find((client) => client.path?.test(path));
  if (byPath) return [byPath];
  const byContent = CLIENTS.filter((client) => client.recognises?.(document));
  if (byContent.length === 1) return byContent;
  const text = JSON.stringify(document);
  // A variable's spelling rules out the clients that would take it for plain text.
  const spelling = text.includes('${env:')
    ? [cursor, windsurf, cline]
    : [claudeCode, cursor, windsurf, gemini, cline];
  const candidates = byContent.length > 0 ? byContent : spelling;
  async function readAs(client: Client): Promise<Portable[]> {
    const servers = await serversIn(file, document, { ...client, beside: undefined }, limits);
    return servers.map((server) => ({
      ...server,
      notes: [],
      transport: server.transport ?? 'streamableHttp',
    }));
  }
  const readings = await Promise.all(candidates.map(readAs));
  const allAgree = readings.every((reading) => sameJson(reading, readings[0]));
  return allAgree ? candidates.slice(0, 1) : candidates;
}

/** Where a client looks in a project's folder, which is given by its real path. */
export function projectFilesOf(client: Client, folder: string): string[] {
  const filesAt = (home: string, project: string): string[] =>
    client.files({ ...placesHere({}, process.platform, home), project });
  // In the home folder, a project's usual file is the one that holds for all of the user's work.
  const ofUser = filesAt(realPath(homedir()), devNull);
  // With a home that does not exist, only the project's files are left.
  const files = [...new Set(filesAt(devNull, folder))];
  return files.filter((file) => isInside(folder, file) && !ofUser.includes(file));
}

/** The clients' files that belong to a project's folder, and none of the user's own. */
export function clientFilesIn(folder: string): { client: Client; file: string }[] {
  const isOwn = (file: string): boolean => existsSync(file) && isInside(folder, realPath(file));
  return CLIENTS.flatMap((client) =>
    projectFilesOf(client, folder)
      .filter(isOwn)
      .map((file) => ({ client, file })),
  );
}

export interface FoundConfig {
  client: string;
  file: string;
  servers: string[];
  error?: string;
}

/** The clients' configs on this computer. */
export async function findClientConfigs(limits: Limits): Promise<FoundConfig[]> {
  const places = placesHere();
  const files = CLIENTS.flatMap((client) =>
    [...new Set(client.files(places))].filter(existsSync).map((file) => ({ client, file })),
  );
  return Promise.all(
    files.map(async ({ client, file }) => {
      try {
        const document = await readClientFile(file, client, limits);
        const servers = await serversIn(file, document, client, limits);
        return { client: client.id, file, servers: servers.map(({ name }) => name) };
      } catch (error) {
        if (!(error instanceof PatchbayError)) throw error;
        return { client: client.id, file, servers: [], error: explain(error) };
      }
    }),
  );
}
