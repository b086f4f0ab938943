import { existsSync } from 'node:fs';
import { relative, resolve, sep } from 'node:path';
import type { CheckFinding } from '../policy/check.js';
import type { Limits } from '../system/limits.js';
import { count, shellWords } from '../system/text.js';
import { textOf } from './agent-files.js';
import { annotationLine } from './github.js';
import { colors, safe } from './output.js';
import { showChange } from './show-change.js';

export interface AgentFindings {
  agent: string;
  findings: CheckFinding[];
  /** A target that matched no agent. */
  isMissing?: true;
}

const NAME_FIELD = /\bname["']?\s*:\s*(?:"([^"]*)"|'([^']*)'|([^,}#]*))/g;
const MENDED_BY_LOCK = ['tool_changed', 'not_locked'];

export const fails = ({ findings }: AgentFindings): boolean =>
  findings.some(({ warning }) => !warning);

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

export function showAgent({ agent, findings }: AgentFindings, lockFlag: string): string[] {
  if (findings.length === 0) return [];
  const lines = [colors.bold(safe(agent)), ...findings.flatMap(showFinding)];
  if (findings.some(({ code }) => MENDED_BY_LOCK.includes(code))) {
    const command = shellWords(['patchbay', 'lock', lockFlag, agent]);
    lines.push(colors.dim(safe(`  To review its tools and agree to them: ${command}`)));
  }
  for (const command of commandsToHide(findings, [lockFlag, agent])) {
    lines.push(colors.dim(safe(`  Or, to hide the new ones: ${command}`)));
  }
  return [...lines, ''];
}

export function showSummary(agents: AgentFindings[], offline: boolean): string {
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

export function annotationsOf({ agent, findings }: AgentFindings, limits: Limits): string[] {
  if (findings.length === 0) return [];
  // GitHub wants a path from the root of the repository, wherever the step runs.
  const path = relative(process.env.GITHUB_WORKSPACE ?? '.', resolve(agent)).replaceAll(sep, '/');
  const file = existsSync(agent) ? path : undefined;
  const lines = linesOfServers(textOf(agent, limits));
  return findings.map((finding) =>
    annotationLine({
      level: finding.warning ? 'warning' : 'error',
      title: finding.code,
      message: safe(file ? withServer(finding) : `${agent}: ${withServer(finding)}`),
      file,
      line: finding.server === undefined ? undefined : lines.get(finding.server),
    }),
  );
}
