import { readFileSync, statSync } from 'node:fs';
import type * as z from 'zod';
import { jsonFormat } from '../config/edit/json.js';
import { readNodes, yamlFormat } from '../config/edit/yaml.js';
import { toFaults } from '../config/schema.js';
import { decodeText } from '../system/encoding.js';
import { messageOf, PatchbayError } from '../system/errors.js';
import { fileFailure } from '../system/files.js';
import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  type YAMLMap,
} from '../system/inlined/yaml.js';
import { fromPointer } from '../system/json.js';
import { DEFAULT_LIMITS, overLimit } from '../system/limits.js';
import type { Problem } from './tool.js';

type Path = readonly (string | number)[];

/** A parsed file of a bundle, which can say on what line a field stands. */
export interface Source {
  file: string;
  value: unknown;
  problem(path: Path, message: string): Problem;
}

export function readBundleFile(file: string): string {
  try {
    const stats = statSync(file);
    // A pipe or a device may never end, and a clone's bundles are read before any consent.
    if (!stats.isFile()) throw new PatchbayError('unreadable_file', 'It is not a regular file.');
    if (stats.size > DEFAULT_LIMITS.configBytes) {
      throw overLimit('The file', 'configBytes', DEFAULT_LIMITS);
    }
    return decodeText(readFileSync(file), 'The file').text.replace(/\r\n?/g, '\n');
  } catch (error) {
    throw fileFailure('read', file, error);
  }
}

/**
 * Splits Markdown into frontmatter and body. The frontmatter keeps its opening `---`, so that its
 * line numbers match the file's.
 */
export function splitFrontmatter(text: string): { frontmatter: string; body: string } | undefined {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0];
  if (opening === undefined) return undefined;
  const closing = /^---[ \t]*$/m.exec(text.slice(opening.length));
  if (!closing) {
    throw new PatchbayError('unreadable_file', 'The frontmatter has no closing --- line.');
  }
  const end = opening.length + closing.index;
  return { frontmatter: text.slice(0, end), body: text.slice(end + closing[0].length) };
}

/** Finds the line of a field, or of the nearest field around it that the text has. */
function lineFinder(text: string): (path: Path) => number {
  const lines = new LineCounter();
  const { contents } = readNodes(text, lines);
  // Every key of a wide map may have a fault, so each map is indexed once.
  const indexes = new Map<YAMLMap, Map<string, Pair>>();
  function pairIn(map: YAMLMap, key: string): Pair | undefined {
    const nameOf = (pair: Pair): string => (isScalar(pair.key) ? String(pair.key.value) : '');
    const index = indexes.get(map) ?? new Map(map.items.map((pair) => [nameOf(pair), pair]));
    indexes.set(map, index);
    return index.get(key);
  }

  return (path) => {
    let node: unknown = contents;
    let offset = contents?.range[0] ?? 0;
    for (const key of path) {
      const pair = isMap(node) ? pairIn(node, String(key)) : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      // In a map the key's line is wanted, since the value may start on a later one.
      const written = pair?.key ?? node;
      if (!isNode(written) || !written.range) break;
      offset = written.range[0];
    }
    return Math.max(1, lines.linePos(offset).line);
  };
}

export function parseSource(file: string, text: string): Source {
  const format = /\.jsonc?$/i.test(file) ? jsonFormat : yamlFormat;
  // Positions cost a second parse, which only a file with a fault pays for.
  let findLine: ((path: Path) => number) | undefined;
  return {
    file,
    value: format.parse(text, 'It', DEFAULT_LIMITS),
    problem(path, message) {
      findLine ??= lineFinder(text);
      return { file, line: findLine(path), field: path.join('.') || undefined, message };
    },
  };
}

/** A file that could not be read at all. */
export function fileProblem(file: string, error: unknown): Problem {
  const message = messageOf(error);
  const line = Number(/at line (\d+)/.exec(message)?.[1]) || undefined;
  return { file, line, message };
}

export function schemaProblems(
  source: Source,
  base: Path,
  issues: readonly z.core.$ZodIssue[],
  fields: string[] = [],
): Problem[] {
  return toFaults(issues, '', fields).map(({ path, code, message }) =>
    source.problem(
      [...base, ...fromPointer(path)],
      code === 'invalid_value' ? message.replace(/^"[^"]*": /, '') : message,
    ),
  );
}
