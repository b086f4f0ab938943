import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import type { ClientFile } from '../../clients/in-place.js';
import { isConfigFile } from '../../config/file.js';
import type { ConfigStore } from '../../config/store.js';
import type { Context } from '../../context/context.js';
import type { CheckFinding } from '../../policy/check.js';
import { checkAgent, findingFor } from '../../policy/check.js';
import { reportingVerifier } from '../../policy/connect.js';
import type { AgentPins } from '../../policy/pins/lock.js';
import { EMPTY_LOCK } from '../../policy/pins/lock.js';
import { readCommittedPins, readPins } from '../../policy/pins/lock-store.js';
import { requireConsentUnstored } from '../../requests/consent.js';
import type { Limits } from '../../system/limits.js';
import { realPath } from '../../system/paths.js';
import { count, shellWords } from '../../system/text.js';
import type { Cli } from '../cli.js';
import {
  clientFileOf,
  mayBeClientFile,
  noteLeftOut,
  readInPlace,
  variableGate,
} from '../client-file.js';
import { colors, onGitHub, safe, withoutCommands } from '../output.js';
import { showChange } from '../show-change.js';
import { projectAgents, standInForStore, textOf, visitAgents } from '../targets.js';

interface Flags {
  offline?: boolean;
  strict?: boolean;
}

const MOST_AT_ONCE = 64;

const UNPINNED: AgentPins = { lock: EMPTY_LOCK, level: 'off' };

/** Where a file has to be locked, pins that only this home knows would fail in every other checkout. */
async function pinsOfFile(context: Context, offline?: boolean): Promise<AgentPins> {
  const committed = await readCommittedPins(context);
  if (committed) return committed;
  if ((await context.policy()).pinTools) return { lock: EMPTY_LOCK, level: 'locked' };
  return offline ? UNPINNED : readPins(context);
}

function printReport(cli: Cli<Flags>, agents: AgentFindings[], lockFlag: string): void {
  const ok = !agents.some(fails);
  const report = { ok, agents: agents.map(({ agent, findings }) => ({ agent, findings })) };
  cli.print(report, () => [
    ...agents.flatMap((agent) => showAgent(agent, lockFlag)),
    showSummary(agents, Boolean(cli.flags.offline)),
  ]);
  if (!onGitHub()) return;
  const annotations = agents.flatMap((agent) => annotationsOf(agent, cli.core.limits));
  // The runner reads stderr as well, and with --json, stdout is one value.
  if (cli.flags.json) for (const line of annotations) cli.note(line);
  else cli.say(annotations);
}

export async function check(cli: Cli<Flags>, given: string[]): Promise<void> {
  const verifier = cli.flags.offline ? undefined : reportingVerifier();
  const standIn = standInForStore(cli);

  async function checkInPlace(base: Context, file: ClientFile): Promise<CheckFinding[]> {
    const { context, leftOut } = await readInPlace(
      base,
      file,
      verifier && variableGate(cli, requireConsentUnstored),
    );
    // It can have no lock, so it is not told to get one.
    const { findings } = await checkAgent(context, { verifier, pins: async () => UNPINNED });
    const { reviewFile } = await import('../../clients/review.js');
    const inFile = await reviewFile(base, file);
    const skipped = leftOut.filter(({ error }) => !error);
    noteLeftOut(cli, file, skipped);
    return [
      ...findings.filter(({ code }) => !['not_locked', 'secret_in_config'].includes(code)),
      // The entries have lost their secrets on the way in.
      ...inFile.filter(({ code }) => code === 'secret_in_config'),
      ...leftOut.flatMap(({ name, error }) => (error ? findingFor(context, error, name) : [])),
    ];
  }

  async function findingsOf(config: ConfigStore): Promise<AgentFindings['findings']> {
    const context = Object.assign(await cli.contextOf(config), standIn);
    if (!isConfigFile(config)) return (await checkAgent(context, { verifier })).findings;
    const file =
      mayBeClientFile(config.id) && (await clientFileOf(relative('.', config.id), context.limits));
    if (file) return checkInPlace(context, file);
    const { findings } = await checkAgent(
      { ...context, config },
      { verifier, pins: (agent) => pinsOfFile(agent, cli.flags.offline) },
    );
    const { project } = await cli.workplaceOf(config.id);
    const first = project?.agents[0];
    if (!project || !first || realPath(first) !== config.id) return findings;
    const { checkClients } = await import('./sync.js');
    const stale = await checkClients({ ...context, config }, project).catch(failure);
    // An agent that cannot be read is the same finding for both.
    const known = new Set(findings.map(({ message }) => message));
    return [...findings, ...stale.filter(({ message }) => !known.has(message))];
  }
  const failure = (error: unknown) => [findingFor(cli.context, error)];

  const targets = given.length > 0 ? given : projectAgents(cli);
  const agents = await visitAgents<AgentFindings>(cli, targets, {
    atOnce: verifier ? MOST_AT_ONCE : 1,
    agent: async (agent, config) => ({ agent, findings: await findingsOf(config).catch(failure) }),
    missing: (agent, error) => ({ agent, findings: failure(error), isMissing: true }),
  });
  if (cli.flags.strict)
    for (const each of agents.flatMap(({ findings }) => findings)) delete each.warning;
  printReport(cli, agents, cli.flags.agent && targets.length === 0 ? '--agent' : '--config');
}

interface AgentFindings {
  agent: string;
  findings: CheckFinding[];
  /** A target that matched no agent. */
  isMissing?: true;
}

const NAME_FIELD = /\bname["']?\s*:\s*(?:"([^"]*)"|'([^']*)'|([^,}#]*))/g;
const MENDED_BY_LOCK = ['tool_changed', 'code_changed', 'not_locked'];

const fails = ({ findings }: AgentFindings): boolean => findings.some(({ warning }) => !warning);

const withServer = ({ server, message, change }: CheckFinding): string =>
  server === undefined || change ? message : `${server}: ${message}`;

function showFinding(finding: CheckFinding): string[] {
  const label = finding.warning ? colors.yellow('warning:') : colors.red('error:');
  if (!finding.change) return [`  ${label} ${safe(withServer(finding))}`];
  const [heading, ...texts] = showChange(finding.change, 2);
  return [`  ${label} ${heading}`, ...texts];
}

/** For each server that offers new tools, the command that hides them. */
function commandsToHide(findings: CheckFinding[], agentWords: string[]): string[] {
  const added = new Map<string, string[]>();
  for (const { change } of findings) {
    if (change?.type !== 'added') continue;
    added.set(change.server, [...(added.get(change.server) ?? []), change.tool]);
  }
  return [...added].map(([server, tools]) =>
    shellWords(['patchbay', 'update', server, ...agentWords, '--exclude', tools.join()]),
  );
}

function showAgent({ agent, findings }: AgentFindings, lockFlag: string): string[] {
  if (findings.length === 0) return [];
  const lines = [colors.bold(safe(agent)), ...findings.flatMap(showFinding)];
  if (findings.some(({ code }) => MENDED_BY_LOCK.includes(code))) {
    const command = shellWords(['patchbay', 'lock', lockFlag, agent]);
    lines.push(colors.dim(safe(`  To review its tools and agree to them: ${command}`)));
  }
  if (
    ['tool_changed', 'not_locked'].every((code) =>
      findings.some((finding) => finding.code === code),
    )
  ) {
    const command = shellWords(['patchbay', 'verify', '--all', '--accept', lockFlag, agent]);
    lines.push(colors.dim(safe(`  Or, to accept the changes without locking: ${command}`)));
  }
  for (const command of commandsToHide(findings, [lockFlag, agent])) {
    lines.push(colors.dim(safe(`  Or, to hide the new ones: ${command}`)));
  }
  return [...lines, ''];
}

function showSummary(agents: AgentFindings[], offline: boolean): string {
  const findings = agents.flatMap((agent) => agent.findings);
  const warnings = findings.filter(({ warning }) => warning).length;
  const found = `${count(findings.length - warnings, 'error')}, ${count(warnings, 'warning')}`;
  const limit = offline ? ' No server was asked for its tools.' : '';
  const checked = agents.filter(({ isMissing }) => !isMissing);
  return `${count(checked.length, 'agent')}: ${found}.${limit}`;
}

/** The line on which each server is named, found without parsing, so in JSON and YAML alike. */
function linesOfServers(text: string): Map<string, number> {
  const lines = text.split('\n');
  const found = new Map<string, number>();
  const first = lines.findIndex((line) => line.includes('mcpServers'));
  for (const [index, line] of lines.entries()) {
    if (index < first) continue;
    for (const [, double, single, plain = ''] of line.matchAll(NAME_FIELD)) {
      const name = double ?? single ?? plain.trim();
      if (!found.has(name)) found.set(name, index + 1);
    }
  }
  return found;
}

const escapeMessage = (text: string): string =>
  withoutCommands(text).replace(/[%\r\n]/g, encodeURIComponent);
const escapeProperty = (text: string): string =>
  escapeMessage(text).replace(/[:,]/g, encodeURIComponent);

/** The findings as GitHub's runner reads them. */
function annotationsOf({ agent, findings }: AgentFindings, limits: Limits): string[] {
  if (findings.length === 0) return [];
  // GitHub wants a path from the root of the repository, wherever the step runs.
  const path = relative(process.env.GITHUB_WORKSPACE ?? '.', resolve(agent)).replaceAll(sep, '/');
  const file = existsSync(agent) ? path : undefined;
  const lines = linesOfServers(textOf(agent, limits));
  return findings.map((finding) => {
    const line = finding.server === undefined ? undefined : lines.get(finding.server);
    const properties = Object.entries({ file, line, title: finding.code })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${escapeProperty(String(value))}`);
    const message = safe(file ? withServer(finding) : `${agent}: ${withServer(finding)}`);
    const level = finding.warning ? 'warning' : 'error';
    return `::${level} ${properties.join(',')}::${escapeMessage(message)}`;
  });
}
