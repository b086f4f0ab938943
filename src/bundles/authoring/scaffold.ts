import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { invalidInput } from '../../system/errors.js';
import { fileFailure } from '../../system/files.js';

const HEADER = '#!/usr/bin/env bash\nset -euo pipefail\n\n';

const FILE_CHECK = `file="\${TOOL_FILE:?}"
if [[ ! "$file" =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]]; then
  echo "file must be a plain file name" >&2
  exit 1
fi
`;

const CONFIRM_CHECK = `if [[ "\${TOOL_CONFIRM_ACTION:?}" != true ]]; then
  echo "confirm_action must be true" >&2
  exit 1
fi
`;

type Input = [name: string, type: string, description: string];

function spec(tool: string, summary: string, inputs: Input[]): string {
  let paramTags = '';
  let properties = '';
  let variables = '';
  for (const [name, type, description] of inputs) {
    paramTags += `\n     * @param ${name} ${description}`;
    properties += `\n      ${name}: { type: ${type}, description: ${description} }`;
    variables += `\n      TOOL_${name.toUpperCase()}: ${name}`;
  }
  const env = variables ? `\n  env:\n    fromParams:${variables}` : '';
  return `apiVersion: v1
tool:
  name: ${tool}
  description: |-
    /**
     * ${summary}${paramTags}
     */
  input:
    properties:${properties || ' {}'}
    required: [${inputs.map(([name]) => name).join(', ')}]
  output:
    properties:
      status: { type: string }
      exit_code: { type: number }
      stdout: { type: string }
      stderr: { type: string }
      command: { type: string }
      execution_time_ms: { type: number }
execution:
  script: { path: ./scripts/${tool}.sh, interpreter: bash }
  timeoutMs: 10000${env}
`;
}

function shellBundle(name: string): Record<string, string> {
  const prefix = name.toLowerCase().replace(/[-_]+/g, '_').replace(/_$/, '');
  const file: Input = ['file', 'string', 'A file in the working directory.'];
  const tool = (action: string, summary: string, inputs: Input[], script: string) => ({
    [`${name}/spec_yaml/${prefix}__${action}.yaml`]: spec(`${prefix}__${action}`, summary, inputs),
    [`${name}/scripts/${prefix}__${action}.sh`]: HEADER + script,
  });
  return {
    ...tool(
      'count_lines',
      'Count the lines of a file.',
      [file],
      `${FILE_CHECK}\nwc -l <"./$file"\n`,
    ),
    ...tool(
      'delete_file',
      'Delete a file.',
      [file, ['confirm_action', 'boolean', 'Must be true.']],
      `${FILE_CHECK}${CONFIRM_CHECK}\nrm -- "./$file"\n`,
    ),
    ...tool(
      'healthz',
      'Check that the bundle can run.',
      [],
      `command -v wc >/dev/null\necho '{"status":"ok","bundle":"${name}"}'\n`,
    ),
    [`${name}/scripts/${prefix}__smoke_test.sh`]: `${HEADER}cd "$(dirname "$0")"
[[ "$(TOOL_FILE=${prefix}__healthz.sh bash ${prefix}__count_lines.sh)" -gt 0 ]]
if TOOL_FILE=../outside bash ${prefix}__count_lines.sh 2>/dev/null; then
  echo "a path was accepted" >&2
  exit 1
fi
`,
  };
}

const SCRIPTS_FILE = `mcp-scripts:
  count-words:
    description: Count the words of a text.
    inputs:
      text: { type: string, required: true, description: The text. }
    script: |
      return { words: text.split(/\\s+/).filter(Boolean).length };
`;

/**
 * Writes a working bundle that follows the authoring skill, and gives its path and files. It
 * overwrites nothing.
 */
export async function scaffoldBundle(
  name: string,
  folder: string,
  format: 'shell-as-mcp' | 'mcp-scripts',
): Promise<{ path: string; files: string[] }> {
  if (!/^[A-Za-z][\w-]{0,39}$/.test(name)) {
    throw invalidInput(
      "A bundle's name is a letter, then up to 39 letters, digits, _ or -.",
      'Give its folder with --in.',
    );
  }
  const path = join(folder, format === 'mcp-scripts' ? `${name}.yaml` : name);
  if (existsSync(path)) throw invalidInput(`${path} exists already.`, 'Choose another name.');
  const files = Object.entries(
    format === 'mcp-scripts' ? { [`${name}.yaml`]: SCRIPTS_FILE } : shellBundle(name),
  );
  try {
    for (const [file, text] of files) {
      await mkdir(dirname(join(folder, file)), { recursive: true });
      await writeFile(join(folder, file), text, {
        flag: 'wx',
        mode: file.endsWith('.sh') ? 0o755 : 0o644,
      });
    }
  } catch (error) {
    throw fileFailure('write', path, error);
  }
  return { path, files: files.map(([file]) => join(folder, file)) };
}
