import { serverNames } from '../../config/servers.js';
import type { Verified } from '../../mcp/verify/result.js';
import { readPins } from '../../policy/pins/lock-store.js';
import { providerOf } from '../../schemas/providers.js';
import { count } from '../../system/text.js';
import { verifyInFull } from '../../tools/verify-mcp-server.js';
import type { AgentReport, ServerReport } from '../../write/drift.js';
import type { WriteFlags } from '../change.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { colors, errorColors, safe, showWarnings, table } from '../output.js';
import { wayToAccept } from '../wording.js';

interface Flags extends WriteFlags {
  all?: boolean;
  accept?: boolean;
  fix?: boolean;
  credential?: string;
  transport?: string;
  provider?: string;
  timeoutMs?: number;
}

function markOf({ readOnly, destructive, withheld }: Verified['tools'][number]): string {
  if (withheld) return 'withheld';
  if (readOnly) return 'read-only';
  return destructive ? 'destructive' : '';
}

function show(result: Verified, isLocked: boolean): string[] {
  const { tools, transport, protocolVersion, warnings } = result;
  const rows = tools.map((tool) => [tool.name, markOf(tool), tool.description]);
  const summary = `${count(tools.length, 'tool')} over ${transport}, protocol ${protocolVersion}`;
  const withheld = tools.filter((tool) => tool.withheld).map(({ name }) => name);
  const isDrifted = withheld.length > 0;
  const wayOut = `Withheld until ${wayToAccept(isLocked)}: ${withheld.join(', ')}`;
  return [
    `${isDrifted ? colors.yellow('drifted') : colors.green('ok')}  ${summary}`,
    ...table(['TOOL', 'MARKED', 'DESCRIPTION'], rows),
    ...(result.also ? [`It also has ${result.also}.`] : []),
    ...(isDrifted ? [safe(wayOut)] : []),
    ...showWarnings(warnings),
  ];
}

function details(server: ServerReport, locked: boolean): string[] {
  const {
    added = [],
    removed = [],
    changed = [],
    unmatched = [],
    withheld = [],
  } = server.drift ?? {};
  const facts = Object.entries({
    added,
    removed,
    changed: changed.map(({ name, what }) => `${name} (${what.join(' and ')})`),
    [`withheld until ${wayToAccept(locked)}`]: withheld,
    'named in the config but not offered': unmatched,
  }).flatMap(([label, names]) => (names.length > 0 ? [`${label}: ${names.join(', ')}`] : []));
  const lines = server.ok
    ? [...facts, ...server.warnings.map(({ message }) => message)]
    : [server.error, server.hint];
  return lines.length === 0
    ? []
    : ['', colors.bold(safe(server.name)), ...lines.map((line) => `  ${safe(line)}`)];
}

function rowOf(server: ServerReport): string[] {
  if (!server.ok) return [server.name, 'failed', '-', server.code];
  const { name, drift, tools, transport, protocolVersion } = server;
  return [name, drift ? 'drifted' : 'ok', String(tools.length), `${transport}, ${protocolVersion}`];
}

function showReport(
  { servers, patch, warnings, locked }: AgentReport,
  { fix, accept }: Flags,
): string[] {
  if (servers.length === 0) return ['No servers are configured.'];
  const lines = table(['SERVER', 'STATUS', 'TOOLS', 'DETAIL'], servers.map(rowOf));
  lines.push(...servers.flatMap((server) => details(server, locked)));
  if (warnings) lines.push('', ...showWarnings(warnings));
  if (patch && !fix) {
    lines.push('', 'This patch mends the config; --fix applies it:', safe(JSON.stringify(patch)));
  }
  if (!locked && servers.some(({ drift }) => drift) && !accept) {
    lines.push('', 'Once you have looked at the changes, --accept takes them as agreed.');
  }
  return lines;
}

async function verifyAll(cli: Cli<Flags>): Promise<void> {
  const { accept, fix, timeoutMs } = cli.flags;
  // Loaded only here, so that verifying one URL starts fast.
  const { editing } = await import('../../write/editor.js');
  const provider = providerOf(cli.flags.provider);
  const report = await editing(cli.context).verify({ accept, timeoutMs, provider });
  const { servers, patch } = report;
  if (servers.some(({ ok, drift }) => !ok || drift?.withheld)) cli.fail();
  const lines = (): string[] => showReport(report, cli.flags);
  if (!patch || !fix) return cli.print(report, lines);

  const { confirmAndPatch, reportWrite } = await import('../change.js');
  cli.say(lines());
  const fixed = await confirmAndPatch(cli, patch);
  if (!cli.flags.json) return void reportWrite(cli, fixed, 'The config was mended.');
  if (!fixed.ok) cli.fail();
  cli.print({ ...report, fixed: { ...fixed, config: undefined } }, lines);
}

/** A word is a configured server, or else a bundle. */
export async function candidateOf({ context }: Cli, target: string): Promise<object> {
  if (/^[a-z][a-z0-9+.-]*:\/\//i.test(target)) return { name: 'server', url: target };
  if (serverNames((await context.config.read()) ?? {}).includes(target)) return { name: target };
  if ((await context.bundles.stamp(target)) !== undefined) return { name: target, bundle: target };
  if (/^[\w.-]+(:\d+|\.\w+\/)/.test(target)) {
    throw usageError('A URL needs its scheme.', 'Start it with https:// or http://.');
  }
  return { name: target };
}

export async function verify(cli: Cli<Flags>, target: string | undefined): Promise<void> {
  const { all, credential, transport, provider, timeoutMs } = cli.flags;
  if (Boolean(all) === Boolean(target)) {
    throw usageError('Give a URL, the name of a configured server, or --all.');
  }
  if (!target) return verifyAll(cli);
  const input = {
    ...(await candidateOf(cli, target)),
    credential,
    transport,
    provider,
    connectionTimeoutMs: timeoutMs,
  };
  const result = await verifyInFull(cli.context, input);
  if (result.ok) {
    const withholds = result.tools.some(({ withheld }) => withheld);
    const isLocked = withholds && (await readPins(cli.context)).level === 'locked';
    return cli.print(result, () => show(result, isLocked));
  }
  cli.print(result);
  if (!cli.flags.json) {
    const why = safe(`${result.error}\n${result.hint}`);
    cli.note(`${errorColors.red(`${result.code}:`)} ${why}`);
  }
}
