import { readFileSync, statSync } from 'node:fs';
import { isNode, LineCounter, parseDocument } from 'yaml';
import type * as z from 'zod';
import { jsonFormat } from '../config/edit/json.js';
import { yamlFormat } from '../config/edit/yaml.js';
import { toFaults } from '../config/schema.js';
import { decodeText } from '../system/encoding.js';
import { messageOf, PatchbayError } from '../system/errors.js';
import { fileFailure } from '../system/files.js';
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
    if (statSync(file).size > DEFAULT_LIMITS.configBytes) {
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

export function parseSource(file: string, text: string): Source {
  const format = /\.jsonc?$/i.test(file) ? jsonFormat : yamlFormat;
  // Positions cost a second parse, which only a file with a fault pays for.
  let positions: { document: ReturnType<typeof parseDocument>; lines: LineCounter } | undefined;
  function lineOf(path: Path): number {
    const lines = positions?.lines ?? new LineCounter();
    positions ??= {
      lines,
      document: parseDocument(text, {
        lineCounter: lines,
        prettyErrors: false,
        logLevel: 'silent',
        uniqueKeys: false,
      }),
    };
    const parent = positions.document.getIn(path.slice(0, -1), true) as
      | { items?: { key?: { value?: unknown } }[] }
      | undefined;
    // In a map the key's line is wanted, since the value may start on a later one.
    const pair = parent?.items?.find((item) => String(item?.key?.value) === path.at(-1));
    const node = pair?.key ?? positions.document.getIn(path, true);
    if (isNode(node) && node.range) return lines.linePos(node.range[0]).line;
    return path.length === 0 ? 1 : lineOf(path.slice(0, -1));
  }
  return {
    file,
    value: format.parse(text, 'It', DEFAULT_LIMITS),
    problem: (path, message) => ({
      file,
      line: lineOf(path),
      field: path.join('.') || undefined,
      message,
    }),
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
