// How the code of a server differs from its pin, for a person to read.

import { structuredPatch } from 'diff';
import { changedFiles, fetchesCode, wantsPin } from '../../code/code.js';
import { textWith } from '../../code/files.js';
import type { ServerEntry } from '../../config/entry.js';
import type { CodePin } from '../../config/launcher.js';
import { launchOf } from '../../config/launcher.js';
import type { App } from '../../context/context.js';
import type { Warning } from '../../system/errors.js';
import { compact, fingerprint, sameJson } from '../../system/json.js';
import { count, listNames, quote } from '../../system/text.js';
import type { TextChange, ToolChange } from './tool-change.js';
import { escapeMarks, spellOut } from './tool-change.js';

const CODE = '@code';
const MOST_DIFFED_LINES = 2000;

/** Each package's versions, with the start of its hash, since the bytes of a version could change too. */
function packagesOf({
  npm = {},
  python,
}: Partial<CodePin> = {}): Map<string, { version: string; bytes: string }> {
  const found = new Map<string, { version: string; bytes: string }>();
  function add(name: string, version: unknown, bytes: unknown): void {
    const known = found.get(name);
    const versions = new Set([...(known?.version.split(', ') ?? []), String(version)]);
    found.set(name, {
      version: [...versions].sort().join(', '),
      bytes: fingerprint([known?.bytes, bytes]),
    });
  }
  for (const [path, { version, integrity, resolved, name }] of Object.entries(npm)) {
    const source = [name, resolved]
      .filter(Boolean)
      .map((each) => ` (${each})`)
      .join('');
    if (path) add(path.replace(/.*node_modules\//, ''), version + source, integrity);
  }
  for (const line of python?.requirements ?? []) {
    const [, name = '', version] = /^([\w.-]+)\s*(?:==|@)?\s*([^\s;]*)/.exec(line) ?? [];
    add(name, version, line);
  }
  return found;
}

function moved(field: string, was: string | undefined, is: string | undefined): TextChange {
  const [old, now] = [was, is].map((each) => each && spellOut(each));
  const marked = `${old ? `[-${escapeMarks(old)}-]` : ''}${now ? `{+${escapeMarks(now)}+}` : ''}`;
  return compact({ field: spellOut(field), old, new: now, marked });
}

/** One for each run of changed lines. Without both texts there is only the file's name. */
function diffOf(name: string, was: string | undefined, is: string | undefined): TextChange[] {
  if (was === undefined || is === undefined) return [];
  const options = { context: 0, maxEditLength: MOST_DIFFED_LINES };
  const { hunks = [] } = structuredPatch('', '', was, is, '', '', options) ?? {};
  return hunks.map(({ newStart, lines }) => {
    const side = (mark: string) =>
      lines
        .filter((line) => line[0] === mark)
        .map((line) => line.slice(1))
        .join('\n') || undefined;
    return moved(`${name}:${newStart}`, side('-'), side('+'));
  });
}

/** `undefined` if they are the same. `app` knows the texts of files that this home has seen. */
export function codeChange(
  server: string,
  was: CodePin | undefined,
  is: CodePin | undefined,
  app?: App,
): ToolChange | undefined {
  if (sameJson(was && { ...was, for: '' }, is && { ...is, for: '' })) return undefined;
  const change = { server, tool: CODE, texts: [] as TextChange[], facts: [] as string[] };
  if (!is) return { ...change, type: 'dropped', facts: ['its code is no longer pinned'] };
  const { facts, texts } = change;
  const [before, after] = [packagesOf(was), packagesOf(is)];
  for (const [name, version] of Object.entries(is.versions ?? {})) {
    const old = was?.versions?.[name];
    facts.push(spellOut(`${name} ${old && old !== version ? `${old} → ` : ''}${version}`));
  }
  const others = [...new Set([...before.keys(), ...after.keys()])].filter(
    (name) => !sameJson(before.get(name), after.get(name)),
  );
  for (const name of fetchesCode(was) ? others : []) {
    const [old, now] = [before.get(name)?.version, after.get(name)?.version];
    texts.push(moved(name, old, old === now ? `${now} with other hashes` : now));
  }
  const dependencies = others.filter((name) => !is.versions?.[name]).length;
  if (dependencies > 0)
    facts.push(`${count(dependencies, 'other package')}${fetchesCode(was) ? ' changed' : ''}`);
  if (was?.digest !== is.digest) {
    facts.push(was?.digest ? 'its image changed' : 'its image');
    texts.push(moved('digest', was?.digest, is.digest));
  }
  const files = changedFiles(was?.files, is.files);
  for (const name of was?.files ? files : []) {
    const [old, now] = [was?.files?.[name], is.files?.[name]];
    facts.push(spellOut(`${name} ${old ? (now ? 'changed' : 'is gone') : 'is new'}`));
    if (app && now) texts.push(...diffOf(name, old ? textWith(app, old) : '', textWith(app, now)));
  }
  if (!was?.files && files.length > 0)
    facts.push(`the ${files.length > 1 ? 'files' : 'file'} ${listNames(files)}`);
  return { ...change, type: was ? 'changed' : 'added' };
}

/** For an entry that fetches code which no pin holds. `tried` says that pinning it has just failed. */
export async function unpinnedCode(
  app: App,
  entry: ServerEntry,
  pin: CodePin | undefined,
  tried: boolean,
): Promise<Warning | undefined> {
  const launch = launchOf(entry);
  const cannot = (why: string): Warning => ({
    code: 'unpinnable',
    message: `Its code cannot be pinned, since ${why}. It runs whatever is there.`,
  });
  if (launch?.kind === 'unpinnable') return cannot(launch.why);
  if (!launch || fetchesCode(pin) || !(await wantsPin(app, entry))) return undefined;
  const what = quote(launch.kind === 'image' ? launch.image : launch.specs[0]);
  if (!tried)
    return {
      code: 'unversioned_package',
      message: `The code of ${what} has no pin, so it can change unasked. Locking pins it.`,
    };
  const why = {
    image: 'no registry has its image',
    npm: "npm is missing, or Bun's own settings name its registry",
    python: 'uv is not installed',
  };
  return cannot(why[launch.kind]);
}
