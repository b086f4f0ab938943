import { join, relative } from 'node:path';
import { testBundle } from '../../bundles/authoring/check.js';
import { lintBundle } from '../../bundles/authoring/lint.js';
import { scaffoldBundle } from '../../bundles/authoring/scaffold.js';
import type { Bundle } from '../../bundles/library.js';
import { bundlesAt, operatorRuntime } from '../../bundles/library.js';
import { showProblem } from '../../bundles/tool.js';
import { assertAllowed } from '../../context/allowed.js';
import { projectConsent } from '../../policy/start-consent.js';
import { requireConsent } from '../../requests/consent.js';
import { toSandbox } from '../../system/sandbox/grants.js';
import { assertAvailable } from '../../system/sandbox/wrap.js';
import { count, shellWords } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { colors, safe } from '../output.js';

function named(cli: Cli, paths: string[]): Promise<Bundle[]> {
  const given = paths.length > 0 ? paths : (cli.options.bundles as string[]);
  if (given.length === 0) throw usageError('Give the path of a bundle.');
  return bundlesAt(given);
}

export async function create(
  cli: Cli<{ in?: string; format?: 'shell-as-mcp' | 'mcp-scripts' }>,
  name: string,
): Promise<void> {
  const folder = cli.flags.in ?? cli.flags.bundles?.[0] ?? '.';
  const made = await scaffoldBundle(name, folder, cli.flags.format ?? 'shell-as-mcp');
  cli.print({ ok: true, ...made }, () => [
    ...made.files.map((file) => `Wrote ${file}`),
    '',
    'Next:',
    `  patchbay bundle lint ${shellWords([made.path])}`,
    `  patchbay bundle test ${shellWords([made.path])}`,
    `  patchbay add ${name} --bundles ${shellWords([folder])}`,
  ]);
}

export async function lint(cli: Cli, paths: string[]): Promise<void> {
  const bundles = await named(cli, paths);
  const findings = (await Promise.all(bundles.map(lintBundle))).flat();
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  cli.print({ ok: errors === 0, findings }, () => [
    ...findings.map(({ severity, rule, ...problem }) => {
      const label = (severity === 'error' ? colors.red : colors.yellow)(`${severity} ${rule}`);
      const file = relative('.', problem.file) || '.';
      return `${label}  ${safe(showProblem({ ...problem, file }))}`;
    }),
    `${count(bundles.length, 'bundle')}: ${count(errors, 'error')}, ` +
      `${count(findings.length - errors, 'warning')}.`,
  ]);
}

/** A test runs health checks. A person who names no path has not chosen the project's bundles. */
async function assertMayTest({ context }: Cli, { name }: Bundle, isNamed: boolean): Promise<void> {
  const entry = { name, transport: 'bundle', bundle: name } as const;
  await assertAllowed(context, entry, true);
  const consent = isNamed ? undefined : await projectConsent(context, entry);
  if (consent) await requireConsent(context, [consent]);
}

export async function test(cli: Cli, paths: string[]): Promise<void> {
  const runtime = operatorRuntime({
    cacheDir: join(cli.core.home, 'cache'),
    bundleEnv: cli.options.bundleEnv,
  });
  const checks = [];
  for (const bundle of await named(cli, paths)) {
    await assertMayTest(cli, bundle, paths.length > 0);
    const grants = (await cli.context.policy()).grantsFor({ bundle: bundle.name });
    const sandbox = toSandbox(cli.context.sandboxHost, grants);
    if (sandbox) assertAvailable(sandbox);
    checks.push(
      ...(await testBundle(bundle, { ...runtime, sandbox })).map((check) => ({
        bundle: bundle.name,
        ...check,
      })),
    );
  }
  await runtime.tasks.close();
  const failed = checks.filter(({ ok }) => !ok).length;
  const lines = checks.map(({ bundle, name, ok, detail }) => {
    const status = ok ? colors.green('ok    ') : colors.red('failed');
    const details = detail ? `\n        ${detail}` : '';
    return `${status}  ${safe(`${bundle}: ${name}${details}`)}`;
  });
  cli.print({ ok: failed === 0, checks }, () => [
    ...lines,
    `${count(checks.length, 'check')}, ${failed} failed.`,
  ]);
}
