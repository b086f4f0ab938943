import { listOf } from '../../schemas/walk.js';
import { codeOf, messageOf } from '../../system/errors.js';
import { isObject, type JsonObject, own, sameJson } from '../../system/json.js';
import {
  fileProblem,
  parseSource,
  readBundleFile,
  type Source,
  splitFrontmatter,
} from '../source.js';
import type { Loaded, Problem } from '../tool.js';
import { checkParameters, fillParameters, resolveImport } from './imports.js';
import { LANGUAGES } from './program.js';
import { toTool } from './tool.js';

/** The keys under which a workflow defines tools. */
const KEYS = ['mcp-scripts', 'safe-inputs'];

interface Pending {
  source: Source;
  /** The files through which this one was reached. */
  chain: string[];
}

/** `undefined` for Markdown without frontmatter. `parameters` are those of an import. */
export function readScriptsSource(
  file: string,
  parameters: JsonObject = {},
  imported = false,
): Source | undefined {
  const whole = readBundleFile(file);
  const text = /\.md$/i.test(file) ? splitFrontmatter(whole)?.frontmatter : whole;
  if (text === undefined) return undefined;
  const source = parseSource(file, fillParameters(text, parameters));
  const schema = own(source.value, 'import-schema');
  if (!isObject(schema)) return source;
  // A shared file that is hosted by itself runs on its defaults.
  const defaults = Object.fromEntries(
    Object.entries(schema).map(([name, declared]) => [name, own(declared, 'default')]),
  );
  const values = imported ? checkParameters(parameters, schema) : defaults;
  return parseSource(file, fillParameters(text, values));
}

interface Found {
  path: string[];
  definition: JsonObject;
}

function looksLikeTool(value: unknown): boolean {
  return [...LANGUAGES, 'description', 'inputs'].some((key) => own(value, key) !== undefined);
}

function definitionsAt(base: string[], tools: JsonObject): Found[] {
  return Object.entries(tools).flatMap(([name, definition]) =>
    // `mode` is a setting of the whole map, and not a tool.
    name !== 'mode' && isObject(definition) ? { path: [...base, name], definition } : [],
  );
}

/** Each tool's definition in a file, with its path. */
export function definitionsIn({ file, value }: Source): Found[] {
  if (!isObject(value)) return [];
  const keys = KEYS.filter((key) => isObject(own(value, key)));
  if (keys.length > 0) return keys.flatMap((key) => definitionsAt([key], value[key] as JsonObject));

  // A file that is not a workflow may hold the map of tools alone, at its top level.
  const isWorkflow = /\.md$/i.test(file) || own(value, 'on') !== undefined;
  if (isWorkflow || !Object.values(value).some(looksLikeTool)) return [];
  return definitionsAt([], value);
}

function readTop(file: string, problems: Problem[]): Source | undefined {
  try {
    const source = readScriptsSource(file);
    if (!source || !own(source.value, 'apiVersion') || !own(source.value, 'execution')) {
      return source;
    }
    const message = "This is a shell-as-mcp tool. Put it in a bundle's spec_yaml folder.";
    problems.push(source.problem(['apiVersion'], message));
  } catch (error) {
    problems.push(fileProblem(file, error));
  }
  return undefined;
}

/** A file and all that it imports, the nearest first. What goes wrong is added to `loaded`. */
function* withImports(top: Source, loaded: Required<Loaded>): Generator<Source> {
  const reached = new Map<string, JsonObject>();
  const queue: Pending[] = [{ source: top, chain: [top.file] }];

  function follow(entry: unknown, { source, chain }: Pending): void {
    const { file, parameters } = resolveImport(entry, source.file, top.file, loaded.absent);
    if (!file) return;
    if (chain.includes(file)) throw new Error(`The imports form a cycle through ${file}.`);
    if (reached.has(file)) {
      if (sameJson(reached.get(file), parameters)) return;
      throw new Error(`${file} is imported twice with different parameters.`);
    }
    reached.set(file, parameters);
    loaded.paths.push(file);
    try {
      const imported = readScriptsSource(file, parameters, true);
      if (imported) queue.push({ source: imported, chain: [...chain, file] });
    } catch (error) {
      // Bad parameters are the fault of the importing file, where the caller reports them.
      if (codeOf(error) === 'invalid_input') throw error;
      loaded.problems.push(fileProblem(file, error));
    }
  }

  // `follow` adds to the queue while this loop runs.
  for (const pending of queue) {
    const { source } = pending;
    yield source;
    for (const [index, entry] of listOf(own(source.value, 'imports')).entries()) {
      try {
        follow(entry, pending);
      } catch (error) {
        loaded.problems.push(source.problem(['imports', index], messageOf(error)));
      }
    }
  }
}

/** The tools of one file and of what it imports. The first definition of a name wins. */
export function loadScriptsFile(file: string): Loaded {
  const loaded: Required<Loaded> = { tools: [], problems: [], paths: [file], absent: [] };
  const top = readTop(file, loaded.problems);
  if (!top) return loaded;
  const names = new Set<string>();
  for (const source of withImports(top, loaded)) {
    for (const { path, definition } of definitionsIn(source)) {
      const name = path.at(-1) as string;
      if (names.has(name)) continue;
      names.add(name);
      const made = toTool(source, path, definition);
      if (Array.isArray(made)) loaded.problems.push(...made);
      else loaded.tools.push(made);
    }
  }
  loaded.tools.sort((a, b) => (a.name < b.name ? -1 : 1));
  return loaded;
}
