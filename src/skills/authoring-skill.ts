import type { Skill } from './skill.js';

/** Teaches a coding agent to write a bundle. `patchbay bundle new` makes one that follows it. */
export const authoringSkill: Skill = {
  id: 'bundle-authoring',
  name: 'Write a script bundle',
  description:
    'Write and check a bundle of scripts that patchbay hosts as an MCP server. Use when someone wants a script or a command as a tool for an agent.',
  instructions: `## Scope

A bundle is a folder with one YAML file for each tool in \`spec_yaml/\`, and one script for each in \`scripts/\` (the shell-as-mcp format). For a few lines of JavaScript, Python, Go or Bash, one MCP Scripts file will do: \`patchbay bundle new NAME --format mcp-scripts\`.

## Core Rules

1. One file for each tool. Name the tool \`<bundle>__<action>\` in snake case, and name its YAML file and its script after it.
2. Pass parameters through the environment: map every input in \`execution.env.fromParams\` to a \`TOOL_\` variable. No positional arguments, no \`sh -c\`, no \`eval\`.
3. Start each script with \`#!/usr/bin/env bash\`, then \`set -euo pipefail\`. Read required values as \`\${TOOL_NAME:?}\`, so that it fails fast.
4. Check every string against an allow-list pattern before use, and quote every expansion. A model chooses these values, and a web page may have told it what to choose.
5. A tool that deletes, overwrites or sends has a required boolean \`confirm_action\`, mapped to \`TOOL_CONFIRM_ACTION\`, and exits 1 unless it is \`true\`.
6. No secrets in YAML. Name them under \`execution.env.fromRuntime\`; the person supplies them in an environment credential.
7. Give the bundle a \`<bundle>__healthz\` tool with no inputs and no side effects. Verification runs it.
8. Smoke tests (\`scripts/<bundle>__smoke_test.sh\`) only read: no network, no installs, no writes.
9. Run no tool that the person has not asked you to run. \`lint\` runs nothing, and \`test\` runs only the health check and the smoke tests.

## Workflow

1. \`patchbay bundle new NAME --in DIR\` makes a working bundle with a reading tool, a destructive tool, a health check and a smoke test.
2. Copy the nearest tool's two files for each tool that you need, and delete the samples. Write the description as a TSDoc block, with \`/**\` and \`*/\` on lines of their own and an \`@param\` line for each input. Types are string, number, integer and boolean.
3. Print results on stdout and reasons for failure on stderr, and exit non-zero on failure. Set \`timeoutMs\`. For work of minutes, set \`taskMode: async\`.
4. \`patchbay bundle lint DIR/NAME\`, until it reports nothing.
5. \`patchbay bundle test DIR/NAME\`.
6. Tell the person to connect it: \`patchbay add NAME --bundles DIR\`.`,
};
