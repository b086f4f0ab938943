import { basename, join } from 'node:path';
import { minimalEnvironment } from '../../system/environment.js';
import { explain } from '../../system/errors.js';
import { own } from '../../system/json.js';
import { withOwn } from '../../system/sandbox/grants.js';
import { cleanText } from '../../system/text.js';
import { entriesOf } from '../find.js';
import type { Bundle } from '../library.js';
import { runProgram } from '../run.js';
import { callTool } from '../server.js';
import { matchesPlatform } from '../shell-as-mcp/inspect.js';
import { type Runtime, showProblem } from '../tool.js';

interface BundleCheck {
  name: string;
  ok: boolean;
  detail?: string;
}

const SMOKE_TEST = /__smoke_test(?:__([a-z]+)_(\w+))?\.sh$/i;
const SMOKE_TEST_MS = 120_000;
const SMOKE_TEST_OUTPUT_BYTES = 1024 * 1024;
const LONGEST_DETAIL = 1500;

/**
 * Installs and compiles what the tools need, and runs the health checks and the smoke tests. No
 * other tool is run.
 */
export async function testBundle(
  { tools, problems, location }: Bundle,
  runtime: Runtime,
): Promise<BundleCheck[]> {
  const checks: BundleCheck[] = problems.map((problem) => ({
    name: 'load',
    ok: false,
    detail: showProblem(problem),
  }));
  const secrets = tools.flatMap((tool) => tool.secrets?.(runtime) ?? []);
  /** `work` gives what went wrong, if anything did. */
  async function check(name: string, work: () => Promise<string | undefined>): Promise<void> {
    const fault = await work().catch(explain);
    if (fault === undefined) checks.push({ name, ok: true });
    else checks.push({ name, ok: false, detail: cleanText(fault, LONGEST_DETAIL, secrets) });
  }

  for (const tool of tools.filter(({ origin }) => origin)) {
    await check(`prepare ${tool.name}`, async () => {
      await tool.prepare?.(runtime);
      const findings = tool.check?.(runtime) ?? [];
      return findings.find(({ code }) => /^missing_(script|interpreter)$/.test(code))?.message;
    });
  }
  for (const tool of tools.filter(({ name }) => /(^|__)healthz$/.test(name))) {
    await check(`run ${tool.name}`, async () => {
      const { isError, content } = await callTool(tool, {}, runtime, new AbortController().signal);
      return isError ? String(own(content[0], 'text')) : undefined;
    });
  }
  for (const file of location ? entriesOf(join(location.path, 'scripts')) : []) {
    const [found, kernel, arch] = SMOKE_TEST.exec(file) ?? [];
    if (!found || (kernel && arch && !matchesPlatform({ kernel, arch }))) continue;
    await check(`run ${basename(file)}`, async () => {
      const run = await runProgram({
        command: 'bash',
        args: [file],
        cwd: location?.path,
        env: minimalEnvironment(runtime.passed),
        sandbox: withOwn(runtime.sandbox, location ? [location.path] : []),
        timeoutMs: SMOKE_TEST_MS,
        maxOutputBytes: SMOKE_TEST_OUTPUT_BYTES,
      });
      if (run.exitCode === 0 && !run.stopped) return undefined;
      const reason = run.stopped ?? `Exit code ${run.exitCode}`;
      return `${reason}: ${run.stderr || run.stdout}${run.hint ? `\n${run.hint}` : ''}`;
    });
  }
  return checks;
}
