import { join } from 'node:path';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Bundle } from '../../bundles/library.js';
import { bundlesAt, operatorRuntime } from '../../bundles/library.js';
import { mergeLoaded } from '../../bundles/load.js';
import { createToolServer, type Hosted } from '../../bundles/server.js';
import { showProblem, type Tool } from '../../bundles/tool.js';
import { ENVIRONMENT } from '../../config/credential-kinds.js';
import { OPERATOR } from '../../context/trust.js';
import { requireCredential } from '../../credentials/manage.js';
import { notSecretOf, variablesOf } from '../../credentials/secret.js';
import { ownStdio } from '../../mcp/own-stdio.js';
import { invalidInput } from '../../system/errors.js';
import { realPath } from '../../system/paths.js';
import type { Sandbox } from '../../system/sandbox/grants.js';
import { narrowest, toSandbox } from '../../system/sandbox/grants.js';
import { assertAvailable } from '../../system/sandbox/wrap.js';
import { count } from '../../system/text.js';
import type { Cli } from '../cli.js';
import type { ListenFlags } from '../serving.js';
import { accessToken, describeToken, untilInputEnds, untilStopped } from '../serving.js';

interface Flags extends ListenFlags {
  transport?: string;
  httpPath: string;
  credential?: string;
  maxConcurrentTasks?: number;
}

const warn = (cli: Cli, message: string): void => cli.warn([{ message }]);

async function overHttp(cli: Cli<Flags>, hosted: Hosted): Promise<void> {
  const [{ hostHandler }, { listen }] = await Promise.all([
    import('../../http/bundle-host.js'),
    import('../../http/listen.js'),
  ]);
  const { port, host, hostname: hostnames, cors: corsOrigins, httpPath } = cli.flags;
  const access = await accessToken(cli.core.home);
  const path = httpPath.replace(/^\/?/, '/');
  const stopped = untilStopped();
  const server = await listen(
    hostHandler(hosted, { path, token: access.token, hostnames, corsOrigins }),
    port,
    host,
  );
  cli.print({ url: server.url + path, tools: hosted.tools.length }, () => [
    `Hosting ${count(hosted.tools.length, 'tool')} at ${server.url}${path}`,
  ]);
  cli.note(describeToken(access));
  await stopped;
  await server.close();
}

async function overStdio(hosted: Hosted): Promise<void> {
  const server = serveStdio(({ era }) => createToolServer(hosted, era), { transport: ownStdio() });
  await untilInputEnds();
  await server.close();
}

/** The bundle without what is denied, here or in its own project: a client starts us anywhere. */
async function allowedOf(cli: Cli, bundle: Bundle): Promise<Bundle> {
  const { core } = await cli.workplaceOf(realPath(bundle.location?.path ?? '.'));
  const policies = [await cli.context.policy(), await core.contextFor({}, OPERATOR).policy()];
  const { name } = bundle;
  const denial = policies
    .map((policy) => policy.denial({ name, bundle: name }, true))
    .find(Boolean);
  if (denial) {
    warn(cli, `the bundle ${name} ${denial}.`);
    return { ...bundle, tools: [], problems: [] };
  }
  const denied = bundle.tools.filter((tool) => policies.some((each) => each.deniesTool(tool.name)));
  for (const tool of denied) warn(cli, `the policy denies ${tool.name}.`);
  const grants = narrowest(policies.map((policy) => policy.grantsFor({ bundle: name })));
  const sandbox = toSandbox(cli.context.sandboxHost, grants);
  if (sandbox) assertAvailable(sandbox);
  const allowed = bundle.tools.filter((tool) => !denied.includes(tool));
  return { ...bundle, tools: allowed.map((tool) => inSandbox(tool, sandbox)) };
}

/** The hosted bundles share one runtime, but each has its own grants. */
function inSandbox(tool: Tool, sandbox: Sandbox | undefined): Tool {
  if (!sandbox || !tool.origin) return tool;
  return { ...tool, run: (input, call) => tool.run(input, { ...call, sandbox }) };
}

export async function host(cli: Cli<Flags>, paths: string[]): Promise<void> {
  const bundles = await Promise.all((await bundlesAt(paths)).map((each) => allowedOf(cli, each)));
  const { tools, problems } = mergeLoaded(bundles);
  for (const problem of problems) warn(cli, showProblem(problem));
  if (tools.length === 0) throw invalidInput('No tool loads.', 'Mend the faults above.');
  const credential = cli.flags.credential
    ? await requireCredential(cli.context, cli.flags.credential)
    : undefined;
  if (credential && credential.type !== ENVIRONMENT) {
    throw invalidInput('Scripts take only a credential of type environment.');
  }

  const runtime = operatorRuntime({
    cacheDir: join(cli.core.home, 'cache'),
    secrets: credential && variablesOf(credential),
    bundleEnv: cli.options.bundleEnv,
    mostTasks: cli.flags.maxConcurrentTasks,
  });
  for (const tool of tools) {
    const unfilled = tool.check?.(runtime).filter(({ code }) => code === 'unfilled_expression');
    for (const { message } of unfilled ?? []) warn(cli, `${tool.name}: ${message}`);
  }
  const name = bundles.length === 1 && bundles[0] ? bundles[0].name : 'patchbay';
  const hosted = { name, tools, runtime: { ...runtime, notSecret: notSecretOf(credential) } };
  if (cli.flags.transport !== 'streamable-http') await overStdio(hosted);
  else {
    await overHttp(cli, {
      ...hosted,
      log: (event) => cli.note(JSON.stringify({ time: new Date().toISOString(), ...event })),
    });
  }
  await runtime.tasks.close();
}
