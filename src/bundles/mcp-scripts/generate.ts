import { Script } from 'node:vm';

/** The code that a tool's author wrote, and what is needed to wrap it into a whole program. */
export interface Body {
  code: string;
  /** The names of the declared inputs. */
  inputs: string[];
  /** Whether the only input is a bare value, which the body gets as `input`. */
  wrapped: boolean;
}

function isBindable(name: string): boolean {
  if (['inputs', 'require', 'process', 'console'].includes(name)) return false;
  try {
    // Only compiled, never run: the engine knows its reserved words better than a list would.
    return Boolean(new Script(`async () => { let ${name}; }`));
  } catch {
    return false;
  }
}

/** Precedes the result on stdout, so that whatever the body printed before it can be told apart. */
export const RESULT_MARK = '\u001e\u001epatchbay-result\u001e';

/**
 * How long work that a script did not await, such as a write to a file, may go on after it has
 * returned.
 */
const LINGER_MS = 2000;

/**
 * Inputs are bound outside the body's function, so that the body may declare the same names. The
 * body is not indented, since that would change its multi-line strings.
 */
export function javascript({ code, inputs }: Body): string {
  const identifiers = new Map<string, string>();
  for (const input of inputs) {
    const identifier = input.replace(/[^\w$]/g, '_').replace(/^(?=\d)/, '_');
    // Of `a-b` and `a_b`, the input that is spelled like the identifier gets it.
    const mayTake = input === identifier || !identifiers.has(identifier);
    if (mayTake && isBindable(identifier)) identifiers.set(identifier, input);
  }
  const names = ['inputs', ...identifiers.keys()].join(', ');
  const reads = [...identifiers.values()].map((input) => `inputs[${JSON.stringify(input)}]`);
  const values = ['inputs', ...reads].join(', ');
  return `((body, inputs) => body(${values})().then(
  (value) => {
    const text = JSON.stringify(value);
    process.stdout.write(text === undefined ? '' : ${JSON.stringify(RESULT_MARK)} + text + '\\n');
    setTimeout(() => process.stdout.write('', () => process.exit()), ${LINGER_MS}).unref();
  },
  (error) => process.stderr.write(String(error) + '\\n', () => process.exit(1)),
))((${names}) => async function () {
${code}
}, JSON.parse(require('fs').readFileSync(0, 'utf8')));
`;
}

/** The options are on the body's first line, so that bash reports the author's line numbers. */
export function bash({ code }: Body): string {
  return `set -euo pipefail +H; ${code.replace(/^#!.*/, '')}\n`;
}

/**
 * The body is compiled by itself, which keeps its line numbers and lets it start with `from
 * __future__`.
 */
export function python({ code, wrapped }: Body): string {
  return `import json, os, sys
inputs = json.loads(sys.stdin.buffer.read())
${wrapped ? 'input = inputs["input"]' : ''}
sys.stdout.reconfigure(encoding="utf-8")
sys.stderr.reconfigure(encoding="utf-8")
exec(compile(json.loads(${JSON.stringify(JSON.stringify(code))}), "<tool>", "exec"))
`;
}

/** An import declaration at the start of the code, with the comments before it. */
const GO_IMPORTS = /^(?:\s|\/\/.*\n)*import\s*(?:\([^)]*\)|(?:[\w.]+\s+)?"[^"]*")[ \t]*;?/;
const GO_IMPORT_SPEC = /(?:(?<![\w.])[\w.]+[ \t]+)?"[^"]*"/g;
/** The packages that every body gets, each with one use of it, since Go refuses unused imports. */
const GO_GIVEN = {
  'encoding/json': 'json.Marshal',
  fmt: 'fmt.Sprint',
  io: 'io.EOF',
  os: 'os.Stdin',
};

/** The body becomes part of `main`, so its imports are moved to the top of the file. */
export function go({ code, wrapped }: Body): string {
  let body = code;
  const specs = new Set(Object.keys(GO_GIVEN).map((path) => `"${path}"`));
  let lineBreaks = '';
  for (let found = GO_IMPORTS.exec(body); found; found = GO_IMPORTS.exec(body)) {
    const withoutComments = found[0].replace(/"[^"\n]*"|(\/\/.*)/g, (token, comment) =>
      comment ? '' : token,
    );
    const declaration = withoutComments.replace(/^\s*import/, '');
    for (const [spec] of declaration.matchAll(GO_IMPORT_SPEC)) specs.add(spec);
    lineBreaks += found[0].replace(/[^\n]/g, '');
    body = body.slice(found[0].length);
  }
  // The newlines stay, so that the compiler reports the author's line numbers.
  body = lineBreaks + body;
  return `package main

import (
${[...specs].join('\n')}
)

var _ = []any{${Object.values(GO_GIVEN).join(', ')}}

func main() {
inputs := map[string]any{}
inputData, err := io.ReadAll(os.Stdin)
if err == nil {
err = json.Unmarshal(inputData, &inputs)
}
${wrapped ? 'input := inputs["input"]; _ = input' : ''}
_ = err
{
//line tool:1
${body}
}
}
`;
}
