// A client's file, opened to be edited in place.

import { textDiff } from '../config/diff.js';
import type { Document } from '../config/edit/document.js';
import { decodeText } from '../system/encoding.js';
import { invalidInput } from '../system/errors.js';
import { isObject, type JsonObject, own } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { secretsIn } from '../system/mask.js';
import { parseClientText, placesHere, withContainer } from './files.js';
import type { Client } from './formats/client.js';
import { codex } from './formats/codex.js';
import { mapOf } from './formats/common.js';
import { reserveInJson, reserveInToml } from './reserve-place.js';

interface Edited {
  text: string;
  /** Absent when nothing has changed. */
  bytes?: Buffer;
  /** With the file's secrets masked. */
  diff: string;
}

/** The text with the new value. OpenCode's rules count by their order, which an edit would keep. */
async function editedText(
  document: Document,
  next: JsonObject,
  parse: (text: string) => Promise<Document>,
): Promise<string> {
  const edited = await document.withValue(next);
  const wanted = Object.entries(mapOf(next.permission));
  if (wanted.length === 0) return edited;
  const draft = await parse(edited);
  const keys = Object.keys(mapOf(draft.value.permission));
  const firstMoved = wanted.findIndex(([key], index) => key !== keys[index]);
  if (firstMoved < 0) return edited;
  const permission = Object.fromEntries(wanted.slice(0, firstMoved));
  return (await parse(await draft.withValue({ ...next, permission }))).withValue(next);
}

/** The text with an empty entry for each new server that `order` puts before one that is there. */
function withPlaces(client: Client, { text, value }: Document, next: JsonObject, order: string[]) {
  const { container } = client;
  const reserve = client === codex ? reserveInToml : reserveInJson;
  const isIn = (document: JsonObject, key: string) => own(document[container], key) !== undefined;
  let reserved = text;
  let waiting: string[] = [];
  for (const name of order.filter((key) => isIn(next, key))) {
    if (isIn(value, name)) {
      for (const key of waiting) reserved = reserve(reserved, { container, key, next: name });
      waiting = [];
    } else {
      waiting.push(name);
    }
  }
  return reserved;
}

/**
 * The mask knows arguments and variables only under our names for them, so it also gets the servers
 * as they are read. A header is judged as a variable is, since its name may be harmless.
 */
function secretsOfFile(client: Client, document: JsonObject): string[] {
  const reading = { beside: [], places: placesHere() };
  const servers = client.read(withContainer(document, client), reading);
  const parts = servers.flatMap(({ args, env, headers }) => [{ args, env }, { env: headers }]);
  return secretsIn([document, parts]);
}

/** Without `original`, the file is a new one. Throws if it cannot hold this client's servers. */
export async function openForEdit(
  original: Buffer | undefined,
  name: string,
  client: Client,
  limits: Limits,
): Promise<{ value: JsonObject; withValue(next: JsonObject, order?: string[]): Promise<Edited> }> {
  const { text: before, encode } = decodeText(original ?? Buffer.alloc(0), name);
  const parse = (text: string): Promise<Document> => parseClientText(text, name, client, limits);
  const document = await parse(before);
  const container = own(document.value, client.container);
  const fits = client.container === 'nodes' ? Array.isArray(container) : isObject(container);
  if (container != null && !fits) {
    throw invalidInput(
      `${client.container} in ${name} is not what ${client.id} keeps there.`,
      "Check that it is this client's file. It was left as it is.",
    );
  }

  async function withValue(next: JsonObject, order: string[] = []): Promise<Edited> {
    const reserved = withPlaces(client, document, next, order);
    const start = reserved === before ? document : await parse(reserved);
    const text = await editedText(start, next, parse);
    if (text === before) return { text, diff: '' };
    // Claude Desktop is reported to reset a file that has a byte-order mark.
    const bytes = client.id === 'claude-desktop' ? Buffer.from(text) : encode(text);
    return { text, bytes, diff: textDiff(before, text, secretsOfFile(client, document.value)) };
  }
  return { value: document.value, withValue };
}
