import { join } from 'node:path';
import { type BundleLocation, entriesOf, isFolder, isShellBundle, isToolFile } from './find.js';
import { loadScriptsFile } from './mcp-scripts/load.js';
import { loadShellTool } from './shell-as-mcp/load.js';
import { TASK_TOOLS } from './tasks.js';
import type { Loaded, Tool } from './tool.js';

/** MCP Scripts' original host lists names in this spelling, so prompts written for it use either. */
export function callName(name: string): string {
  return name.toLowerCase().replaceAll('-', '_');
}

/** Joins the tools of several files or bundles. Of two with one name, the first stays and the other is reported. */
export function mergeLoaded(parts: readonly Loaded[]): Loaded {
  const tools = new Map<string, Tool>();
  const problems = parts.flatMap((part) => part.problems);
  for (const part of parts) {
    for (const tool of part.tools) {
      const first = tools.get(callName(tool.name));
      if (!first) tools.set(callName(tool.name), tool);
      // Two workflows that import one file bring the same tool twice.
      else if (
        first !== tool &&
        (first.origin === undefined || first.origin !== tool.origin || first.name !== tool.name)
      ) {
        const file = tool.origin ?? part.paths[0] ?? '';
        problems.push({
          file,
          field: tool.name,
          message: `The name is taken by ${first.name}${first.origin ? ` in ${first.origin}` : ''}.`,
        });
      }
    }
  }
  return { tools: [...tools.values()], problems, paths: parts.flatMap((part) => part.paths) };
}

export function specFiles(bundle: string): string[] {
  return entriesOf(join(bundle, 'spec_yaml')).filter(
    (file) => /\.ya?ml$/i.test(file) && !isFolder(file),
  );
}

function loadPath(path: string): Loaded[] {
  if (!isFolder(path)) return [loadScriptsFile(path)];
  const folder = { tools: [], problems: [], paths: [path, join(path, 'spec_yaml')] };
  if (isShellBundle(path))
    return [folder, ...specFiles(path).map((file) => loadShellTool(file, path))];
  return [folder, ...entriesOf(path).filter(isToolFile).map(loadScriptsFile)];
}

export function loadLocation({ path }: BundleLocation): Loaded {
  const loaded = mergeLoaded(loadPath(path));
  if (loaded.tools.some((tool) => tool.background)) loaded.tools.push(...TASK_TOOLS);
  return loaded;
}
