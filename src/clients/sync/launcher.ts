// The entry by which a client starts `patchbay run`.

import { relative, sep } from 'node:path';
import type { ServerEntry } from '../../config/entry.js';
import { invalidInput } from '../../system/errors.js';
import { compact, own } from '../../system/json.js';
import { ownCommand } from '../../system/paths.js';
import type { Client, Portable } from '../formats/client.js';
import { variablesIn } from '../formats/common.js';
import { LAUNCHER_MARK } from '../synced-entry.js';

/** Where an entry finds its agent. */
export interface Anchor {
  /** The agent file's real path. */
  agent: string;
  /** The project's folder, for a file that is shared. Without it, paths are this machine's. */
  root?: string;
}

/**
 * Walks up to the project, and starts its patchbay or else the global one. `npx` would download
 * whatever has our name. The PATH is searched for the package too, since Windows starts npm's
 * `.cmd` files only through a shell. The code has no dollar sign, which clients would expand.
 */
function launcher(start: string): string {
  return [
    `${LAUNCHER_MARK} const p=require('path'),fail=m=>{console.error(m);process.exit(1)};`,
    `let[,d,...a]=process.argv,c='patchbay';d=p.resolve(${start});`,
    "while(!require('fs').existsSync(d+'/patchbay.json'))",
    "d=d==p.dirname(d)?fail('No patchbay.json. Start the client in the project.'):p.dirname(d);",
    "try{a.unshift(p.join(require.resolve('mcp-patchbay/package.json',",
    "{paths:[d,...(process.env.PATH||'').split(p.delimiter)]}),'../dist/bin/patchbay.cjs'));",
    'c=process.execPath}catch{}',
    "const r=require('child_process').spawnSync(c,a,{cwd:d,stdio:'inherit'});",
    "if(r.error)fail('Install mcp-patchbay, in the project or globally.');",
    'process.exit(r.status??1)',
  ].join('');
}

const STARTS = { usual: 'd', claudeCode: 'process.env.CLAUDE_PROJECT_DIR||d' };

/** For a diff that a person reads. A script that differs from ours in any way stays whole. */
export function withShortLaunchers(text: string): string {
  return Object.values(STARTS).reduce(
    (short, start) => short.replaceAll(launcher(start), `${LAUNCHER_MARK} …`),
    text,
  );
}

const OWN_VARIABLES = [
  'PATCHBAY_HOME',
  'PATCHBAY_SECRET_KEY',
  'PATCHBAY_DATABASE_URL',
  'XDG_DATA_HOME',
];

const PROXIES = ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY', 'NO_PROXY'];

/** What `run` needs, and a client withholds unless the entry names it. */
const WITHHELD: Record<string, string[]> = {
  codex: [
    ...OWN_VARIABLES,
    ...PROXIES.flatMap((name) => [name, name.toLowerCase()]),
    'NODE_EXTRA_CA_CERTS',
    'NODE_USE_SYSTEM_CA',
    'SSL_CERT_FILE',
    'SSL_CERT_DIR',
  ],
  gemini: ['PATCHBAY_SECRET_KEY', 'NODE_EXTRA_CA_CERTS'],
};

/** Codex passes on only the variables that are named, and Gemini none that looks secret. */
function variablesFor({ id }: Client, entry: ServerEntry): Record<string, string> | undefined {
  const withheld = WITHHELD[id];
  if (!withheld) return undefined;
  const names = [...withheld];
  if (entry.transport === 'stdio') {
    const args = (entry.expand && entry.args) || [];
    names.push(...variablesIn([...Object.values(entry.env ?? {}), ...args]));
  }
  return Object.fromEntries(names.map((name) => [name, `\${${name}}`]));
}

/** The agent file as an entry names it. */
export function agentWord({ agent, root }: Anchor): string {
  return root ? relative(root, agent).replaceAll(sep, '/') : agent;
}

export function throughPatchbay(client: Client, entry: ServerEntry, anchor: Anchor): Portable {
  const { name } = entry;
  const agent = agentWord(anchor);
  if (/[${]/.test(name + agent)) {
    throw invalidInput(
      "A client would take the $ or { in its name or in the agent's path for a variable.",
      'Rename it.',
    );
  }
  const words = ['run', '--config', agent, ...(name.startsWith('-') ? ['--'] : []), name];
  const env = variablesFor(client, entry);
  if (!anchor.root) return compact({ name, ...ownCommand(words), env });
  const start = client.id === 'claude-code' ? STARTS.claudeCode : STARTS.usual;
  const folder = ['cursor', 'vscode'].includes(client.id) ? '${workspaceFolder}' : '.';
  return compact({ name, command: 'node', args: ['-e', launcher(start), folder, ...words], env });
}

/** For an entry in a client's file that we wrote: the agent file that it runs. */
export function agentRunBy(entry: unknown): string | undefined {
  // OpenCode keeps the arguments in `command`.
  const words = [own(entry, 'command'), own(entry, 'args')].flat().map(String);
  const at = words.indexOf('run');
  if (at < 0 || words[at + 1] !== '--config') return undefined;
  const isOurs = (word: string): boolean =>
    word.startsWith(LAUNCHER_MARK) || word.endsWith('patchbay.cjs');
  return words.slice(0, at).some(isOurs) ? words[at + 2] : undefined;
}
