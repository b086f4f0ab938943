import { join } from 'node:path';
import { entriesOf, isFolder, isShellBundle, isToolFile } from './find.js';
import { loadScriptsFile } from './mcp-scripts/load.js';
import { loadShellTool } from './shell-as-mcp/load.js';
import { TASK_TOOLS } from './tasks.js';
import type { Loaded, Tool } from './tool.js';

/**
 * The spelling by which names are compared. MCP Scripts' original host lists `My-Tool` as
 * `my_tool`, so a prompt written for it may use either.
 */
export function callName(name: string): string {
  return name.toLowerCase().replaceAll('-', '_');
}

/** Two workflows that import one file bring the same tool twice, which is no conflict. */
function isSameTool(a: Tool, b: Tool): boolean {
  if (a === b) return true;
  return a.origin !== undefined && a.origin === b.origin && a.name === b.name;
}

/**
 * Joins the tools of several files or bundles. Of two with one name, the first stays and the other
 * is reported.
 */
export function mergeLoaded(parts: readonly Loaded[]): Loaded {
  const tools = new Map<string, Tool>();
  const problems = parts.flatMap((part) => part.problems);
  for (const part of parts) {
    for (const tool of part.tools) {
      const first = tools.get(callName(tool.name));
      if (!first) {
        tools.set(callName(tool.name), tool);
      } else if (!isSameTool(first, tool)) {
        const where = first.origin ? ` in ${first.origin}` : '';
        problems.push({
          file: tool.origin ?? part.paths[0] ?? '',
          field: tool.name,
          message: `The name is taken by ${first.name}${where}.`,
        });
      }
    }
  }
  return {
    tools: [...tools.values()],
    problems,
    paths: parts.flatMap((part) => part.paths),
    absent: parts.flatMap((part) => part.absent ?? []),
  };
}

export function specFiles(bundle: string): string[] {
  return entriesOf(join(bundle, 'spec_yaml')).filter(
    (file) => /\.ya?ml$/i.test(file) && !isFolder(file),
  );
}

function loadPath(path: string): Loaded[] {
  if (!isFolder(path)) return [loadScriptsFile(path)];
  const folder = { tools: [], problems: [], paths: [path, join(path, 'spec_yaml')] };
  if (isShellBundle(path)) {
    return [folder, ...specFiles(path).map((file) => loadShellTool(file, path))];
  }
  return [folder, ...entriesOf(path).filter(isToolFile).map(loadScriptsFile)];
}

export function loadLocation(path: string): Loaded {
  const loaded = mergeLoaded(loadPath(path));
  if (loaded.tools.some((tool) => tool.background)) loaded.tools.push(...TASK_TOOLS);
  return loaded;
}
