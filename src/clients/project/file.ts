import { dirname, relative, resolve, sep, win32 } from 'node:path';
import { documentOf } from '../../config/edit/document.js';
import { jsonFormat } from '../../config/edit/json.js';
import { toFaults } from '../../config/schema.js';
import { parsePolicy } from '../../policy/operator/schema.js';
import { decodeText, readText } from '../../system/encoding.js';
import { invalidInput, PatchbayError } from '../../system/errors.js';
import { updateFile } from '../../system/files.js';
import type { JsonObject } from '../../system/json.js';
import { compact } from '../../system/json.js';
import { DEFAULT_LIMITS } from '../../system/limits.js';
import { isInside, realPath } from '../../system/paths.js';
import { quote } from '../../system/text.js';
import type { Project } from './project.js';
import { FORMAT, projectSchema } from './schema.js';

export type PathList = 'agents' | 'bundles' | 'catalogs';

const DEFAULT_AGENTS = ['agent.json'];
const MOST_FAULTS = 3;

function unusable(file: string, why: string, hint: string): PatchbayError {
  return new PatchbayError('invalid_project', `${file} ${why}`, { hint });
}

function resolveInside(file: string, field: PathList, path: string): string {
  const root = dirname(file);
  // The file is shared, so a path that was written on Windows has to work everywhere.
  const absolute = resolve(root, path.replaceAll('\\', '/'));
  const isRelative = !win32.isAbsolute(path) && !/^~[/\\]/.test(path);
  if (isRelative && isInside(root, absolute) && isInside(root, realPath(absolute))) return absolute;
  const fault = isRelative ? 'leads out of the project' : 'is not relative';
  const hint = 'Give a path from the folder of that file, to something in it.';
  throw unusable(file, `has ${quote(path)} in ${field}, which ${fault}.`, hint);
}

function toProject(file: string, value: JsonObject): Project {
  if (typeof value.format === 'number' && value.format > FORMAT) {
    throw unusable(file, 'is from a later release.', 'Upgrade mcp-patchbay.');
  }
  const { policy = {}, ...others } = value;
  const { data, error } = projectSchema.safeParse(others);
  if (error) {
    const faults = toFaults(error.issues, '', Object.keys(projectSchema.shape));
    const reasons = faults.slice(0, MOST_FAULTS).map(({ message }) => message);
    throw unusable(file, `is not a valid project file. ${reasons.join(' ')}`, 'Mend it.');
  }
  const pathsIn = (field: PathList, byDefault: string[] = []): string[] =>
    (data[field] ?? byDefault).map((path) => resolveInside(file, field, path));
  return {
    file,
    root: dirname(file),
    agents: pathsIn('agents', DEFAULT_AGENTS),
    bundles: pathsIn('bundles'),
    catalogs: pathsIn('catalogs'),
    policy: parsePolicy(policy, `The policy in ${file}`),
    clients: data.clients ?? [],
    direct: data.direct ?? [],
    ejected: data.ejected ?? [],
  };
}

/** `file` lies in a folder that is given by its real path. */
export async function readProject(file: string): Promise<Project> {
  const { value } = await documentOf(jsonFormat, await readText(file), file, DEFAULT_LIMITS);
  return toProject(file, value);
}

/** A path as the project file holds it. Throws for one that a clone would not have. */
export function pathInProject(root: string, path: string): string {
  const real = realPath(path);
  if (isInside(root, real)) return relative(root, real).replaceAll(sep, '/') || '.';
  throw invalidInput(
    `${path} is outside the project at ${root}, so a clone would not have it.`,
    'Move or copy it into the project.',
  );
}

/** Adds what the file lacks, and keeps its other bytes. Makes it if it is missing. */
export async function addToProject(
  file: string,
  additions: { [field in PathList]?: readonly string[] },
  clients: readonly string[] = [],
): Promise<Project> {
  await updateFile(file, async (bytes) => {
    const { text, encode } = decodeText(bytes ?? Buffer.alloc(0), file);
    const document = await documentOf(jsonFormat, text, file, DEFAULT_LIMITS);
    const next: JsonObject = bytes ? { ...document.value } : { format: FORMAT, agents: [] };
    const project = toProject(file, next);
    for (const [field, paths] of Object.entries(additions) as [PathList, string[]][]) {
      const held = new Set(project[field].map(realPath));
      const missing = [...new Set(paths.map(realPath))].filter((path) => !held.has(path));
      if (missing.length === 0) continue;
      const written = (next[field] ?? (field === 'agents' ? DEFAULT_AGENTS : [])) as string[];
      next[field] = [...written, ...missing.map((path) => pathInProject(project.root, path))];
    }
    const newClients = clients.filter((id) => !project.clients.includes(id));
    if (newClients.length > 0) next.clients = [...project.clients, ...newClients];
    if (clients.length > 0) delete next.ejected;
    const edited = document.withValue(next);
    return edited === text ? undefined : encode(edited);
  });
  return readProject(file);
}

/** Changes the file's fields, and keeps its other bytes. */
export async function editProject(
  file: string,
  change: (value: JsonObject) => JsonObject,
): Promise<void> {
  await updateFile(file, async (bytes) => {
    const { text, encode } = decodeText(bytes ?? Buffer.alloc(0), file);
    const document = await documentOf(jsonFormat, text, file, DEFAULT_LIMITS);
    return encode(document.withValue(compact(change(document.value))));
  });
}
