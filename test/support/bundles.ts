import YAML from 'yaml';

/** An MCP Scripts file, with a description for each tool. */
export const scripts = (tools) =>
  YAML.stringify({
    'mcp-scripts': Object.fromEntries(
      Object.entries(tools).map(([name, tool]) => [
        name,
        { description: `Does ${name}.`, ...tool },
      ]),
    ),
  });

/** The two files of a shell-as-mcp tool in the bundle `kit`. Each input is mapped to TOOL_<NAME>. */
export function shellTool(name, body, { inputs = {}, required = [], env, ...execution } = {}) {
  const keys = Object.keys(inputs);
  const spec = {
    apiVersion: 'v1',
    tool: {
      name,
      description: `/**\n * Does ${name}.\n */`,
      input: {
        properties: Object.fromEntries(keys.map((key) => [key, { type: inputs[key] }])),
        required,
      },
      output: { properties: {} },
    },
    execution: {
      ...(!execution.command && { script: { path: `./scripts/${name}.sh`, interpreter: 'bash' } }),
      env: {
        fromParams: Object.fromEntries(keys.map((key) => [`TOOL_${key.toUpperCase()}`, key])),
        ...env,
      },
      ...execution,
    },
  };
  return {
    [`kit/spec_yaml/${name}.yaml`]: YAML.stringify(spec),
    [`kit/scripts/${name}.sh`]: `#!/usr/bin/env bash\nset -euo pipefail\n${body}\n`,
  };
}
