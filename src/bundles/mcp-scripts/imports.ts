import { existsSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { invalidInput } from '../../system/errors.js';
import { isObject, type JsonObject, own, valueAt } from '../../system/json.js';
import { quote } from '../../system/text.js';
import { entriesOf } from '../find.js';
import { toText } from './expression.js';

interface Import {
  /** `undefined` for an optional file that is not there. */
  file?: string;
  parameters: JsonObject;
}

function repositoryRoot(file: string): string {
  const at = file.lastIndexOf(`${sep}.github${sep}`);
  if (at >= 0) return file.slice(0, at);
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, '.github'))) return folder;
  }
  return dirname(file);
}

/** The files that an import's path may mean, in the order in which they are tried. */
function candidates(path: string, from: string, top: string): string[] {
  const root = repositoryRoot(top);
  const remote = /^([^/]+)\/([^/]+)\/(.+)@([^@]+)$/.exec(path);
  if (remote) {
    // Nothing is downloaded. The workflow compiler keeps a copy of each remote import in the
    // repository, in a folder named for the commit. If there is only one, it serves any ref.
    const [, owner = '', repository = '', file = '', ref = ''] = remote;
    const copies = join(root, '.github', 'aw', 'imports', owner, repository);
    const kept = entriesOf(copies);
    const commits = [join(copies, ref)];
    if (kept.length === 1) commits.push(...kept);
    return commits.flatMap((commit) => [
      join(commit, file),
      join(commit, file.replaceAll('/', '_')),
    ]);
  }
  if (/^\/?\.(github|agents)\//.test(path)) return [join(root, path)];
  if (path.startsWith('/')) {
    throw invalidInput('A path with a leading slash must lead into .github/ or .agents/.');
  }
  return [dirname(from), dirname(top), join(root, '.github', 'workflows')].map((folder) =>
    resolve(folder, path),
  );
}

/**
 * Finds the file that an entry of `imports` in `from` means. `top` is the workflow that started the
 * imports. Each place where the file is not is added to `absent`.
 */
export function resolveImport(entry: unknown, from: string, top: string, absent: string[]): Import {
  const given = isObject(entry) ? (entry.uses ?? entry.path) : entry;
  const parameters = own(entry, 'with') ?? own(entry, 'inputs') ?? {};
  if (typeof given !== 'string' || !isObject(parameters)) {
    throw invalidInput('An import is a path, or {uses, with}.');
  }
  // `?` marks an import as optional, and may stand before or after a `#section`.
  const isOptional = /\?($|#)/.test(given);
  const path = given.replace(/\?$/, '').replace(/#.*/, '').replace(/\?$/, '');
  const places = candidates(path, from, top);
  const file = places.find(existsSync);
  absent.push(...places.filter((place) => !existsSync(place)));
  if (file || isOptional) return { file, parameters };
  const remote = path.includes('@')
    ? ' Remote imports are not downloaded; copy the file into the repository.'
    : '';
  throw invalidInput(`The imported file ${quote(path)} was not found.${remote}`);
}

/** Whether the value has the type that `import-schema` declares for it. */
function fits(value: unknown, declared: unknown): boolean {
  const type = own(declared, 'type') ?? 'string';
  if (type === 'choice') return [own(declared, 'options')].flat().includes(value);
  if (type === 'array') {
    if (!Array.isArray(value)) return false;
    const items = own(declared, 'items');
    return !items || value.every((item) => fits(item, items));
  }
  if (type !== 'object') return typeof value === type;

  if (!isObject(value)) return false;
  const properties = own(declared, 'properties');
  if (!isObject(properties)) return true;
  return Object.entries(value).every(
    ([key, member]) => own(properties, key) && fits(member, properties[key]),
  );
}

/** The given parameters with the defaults of the file's `import-schema`, checked against it. */
export function checkParameters(given: JsonObject, schema: unknown): JsonObject {
  if (!isObject(schema)) return given;
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(schema, name));
  if (unknown !== undefined) {
    throw invalidInput(`The imported file has no parameter ${quote(unknown)}.`);
  }
  const checked = Object.entries(schema).map(([name, declared]) => {
    const value = own(given, name) ?? own(declared, 'default');
    if (value === undefined && own(declared, 'required') === true) {
      throw invalidInput(`The parameter ${quote(name)} is required.`);
    }
    if (value !== undefined && !fits(value, declared)) {
      throw invalidInput(`The parameter ${quote(name)} is of the wrong type or value.`);
    }
    return [name, value];
  });
  return Object.fromEntries(checked);
}

export function fillParameters(text: string, parameters: JsonObject): string {
  return text.replace(/\$\{\{\s*github\.aw\.import-inputs\.([\w.-]+)\s*\}\}/g, (_, path) =>
    toText(valueAt(parameters, path.split('.'))),
  );
}
