import { statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { decodeText } from '../system/encoding.js';
import { readIfPresent, updateFile } from '../system/files.js';
import { compact } from '../system/json.js';
import { DEFAULT_LIMITS, type Limits, overLimit } from '../system/limits.js';
import { realPath } from '../system/paths.js';
import { type Document, parseDocument } from './edit/document.js';
import { restoreComments, type Texts, textsToKeep } from './edit/restore.js';
import type { AgentConfig } from './schema.js';
import { configHash } from './servers.js';
import type { ConfigStore } from './store.js';
import { withTraits } from './store.js';

export interface ConfigFile extends ConfigStore {
  /** The file's real path. */
  readonly id: string;
  /** The file's text now, and as it would be with `next` in it. */
  preview(next: AgentConfig): Promise<{ before: string; after: string }>;
}

// A member, so that a host's `{...file, read}` is still known to be that file.
const LOCATE = Symbol('locate');
type Located = { [LOCATE]?: () => string };

/**
 * An agent in a JSON, JSONC or YAML file, which is edited in place. A missing file is an empty
 * config. Its limits are those of whoever uses it, unless it is given its own. A wrapper keeps
 * the file's lock if it passes on `id`, and follows a link that moves if it spreads the file.
 *
 * @example
 * const builder = patchbay.builder({ config: configFile('agent.yaml') });
 */
export function configFile(path: string, options?: { limits?: Partial<Limits> }): ConfigFile {
  const absolute = resolve(path);
  // A link may be pointed elsewhere while we run, as that of a Kubernetes ConfigMap is.
  const locate = realPath(absolute) === absolute ? () => absolute : () => realPath(absolute);
  return openConfigFile(path, locate, options?.limits ?? {});
}

/** 0 on any trouble. */
function sizeOf(file: string): number {
  try {
    return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  } catch {
    return 0;
  }
}

/** `path` is how messages name the file. */
function openConfigFile(
  path: string,
  locate: () => string,
  given: Partial<Limits>,
  undone: readonly Texts[] = [],
): ConfigFile {
  const limits = { ...DEFAULT_LIMITS, ...compact(given) };

  async function open(
    bytes: Buffer = Buffer.alloc(0),
  ): Promise<Document & { encode(text: string): Buffer }> {
    const { text, encode } = decodeText(bytes, path);
    return Object.assign(await parse(text), { encode });
  }

  const parse = (text: string): Promise<Document> => parseDocument(text, path, limits);

  async function edit(document: Document, next: AgentConfig): Promise<string> {
    let text = await document.withValue(next);
    for (const texts of undone) text = await restoreComments(text, next, texts, parse);
    return text;
  }

  function checkSize(bytes: number): void {
    if (bytes > limits.configBytes) throw overLimit(`The size of ${path}`, 'configBytes', limits);
  }
  const load = (): Promise<Buffer | undefined> => readIfPresent(locate(), checkSize);

  const store: ConfigFile & Located = {
    get id() {
      return locate();
    },
    [LOCATE]: locate,
    async read() {
      const bytes = await load();
      return bytes ? (await open(bytes)).value : null;
    },
    async preview(next) {
      const document = await open(await load());
      return { before: document.text, after: await edit(document, next) };
    },
    compareAndSwap: (baseHash, next) =>
      updateFile(locate(), async (bytes) => {
        const document = await open(bytes);
        if (configHash(document.value) !== baseHash) return undefined;
        const edited = document.encode(await edit(document, next));
        // What could not be read back must not be written.
        checkSize(edited.length);

        return edited;
      }),
  };
  const withLimits = (others: Partial<Limits>): ConfigFile =>
    openConfigFile(path, locate, { ...others, ...compact(given) }, undone);
  return withTraits(store, {
    withLimits,
    restoring: (texts) => openConfigFile(path, locate, given, texts),
    async textsToKeep(next) {
      const document = await open(await load());
      return textsToKeep(document, () => edit(document, next), parse);
    },
  });
}

/** The real path of the file behind a store. A wrapper that passes on only the `id` counts too. */
export function fileBehind(config: ConfigStore): string | undefined {
  const located = (config as Located)[LOCATE]?.();
  if (located) return located;
  const { id } = config;
  return id !== undefined && isAbsolute(id) && sizeOf(id) > 0 ? id : undefined;
}

/** A host's store may have a `preview` of its own, and be no file. */
export function isConfigFile(config: ConfigStore): config is ConfigFile {
  return 'preview' in config && (LOCATE in config || fileBehind(config) !== undefined);
}

/** The members that make a view of a file count as that file. */
export function locationOf(file: ConfigFile): Located {
  return { [LOCATE]: () => fileBehind(file) ?? file.id };
}

export const PROJECT_FILE = 'patchbay.json';
/** Lists the direct entries that sync has written. */
export const SYNCED_FILE = 'patchbay.synced.json';
