// The commands for running patchbay: for models, as a server, over many agents, and its upkeep.

import type { Commands, Flags } from './command.js';
import { AGENT, DRY_RUN, integer, OWNER, oneOf, port, several, WRITING } from './command.js';

const WHOLE: Flags = { '--no-compact': 'give results whole, and not under 12,000 characters' };
const RESULTS: Flags = { '--compact': { about: 'the default', hidden: true }, ...WHOLE };
const FOR_MODEL = `${AGENT} --policy --allow-host --bundles --catalog`;
const model = () => import('../commands/model.js');
const stdio = () => import('../commands/stdio.js');

export const MODELS: Commands = {
  'tool <name> [json]': {
    about: "run one of the six tools with a model's trust",
    details: 'Its input is one JSON value, or - for stdin (default: {}).',
    flags: RESULTS,
    common: FOR_MODEL,
    load: async () => (await model()).tool,
  },
  skill: {
    about: 'print the skill, or install it for a coding agent',
    flags: {
      '--name <name>': oneOf('which skill', 'agent-builder-mcp', 'bundle-authoring'),
      '--install <dir>': 'write DIR/<name>/SKILL.md',
    },
    load: async () => (await model()).skill,
  },
  mcp: {
    about: 'serve the skill and the six tools over MCP on stdio',
    flags: RESULTS,
    common: FOR_MODEL,
    load: async () => (await stdio()).mcp,
  },
  'run [servers...]': {
    about: "serve the agent's allowed tools over MCP on stdio, for a client such as Cursor",
    details: 'With one server, its tools have no prefix.',
    flags: { '--tool-search': 'offer search_tools and call_tool in place of the tools' },
    common: `${AGENT} --user --policy --audit`,
    load: async () => (await stdio()).run,
  },
};

const listening = (preset: number): Flags => ({
  '--port <n>': { ...port('0 takes a free one'), preset },
  '--host <address>': { about: 'the address to listen on', preset: '127.0.0.1' },
  '--hostname <name>': several('a further name by which clients may reach it'),
  '--cors <origin>': several('an origin whose pages may call it'),
});
const bundle = () => import('../commands/bundle.js');

const BUNDLE: Commands = {
  'new <name>': {
    about: 'make a working bundle to start from',
    flags: {
      '--in <dir>': 'default: the first --bundles folder given, or this one',
      '--format <format>': oneOf('default: shell-as-mcp', 'shell-as-mcp', 'mcp-scripts'),
    },
    load: async () => (await bundle()).create,
  },
  'lint [path...]': {
    about: 'check bundles without running them',
    load: async () => (await bundle()).lint,
  },
  'test [path...]': {
    about: 'install what bundles need, and run their health checks and smoke tests',
    common: '--bundles --bundle-env',
    load: async () => (await bundle()).test,
  },
};

export const HOSTING: Commands = {
  'host <path...>': {
    about: 'serve script bundles as an MCP server',
    flags: {
      ...listening(3001),
      '--transport <transport>': oneOf('default: stdio', 'stdio', 'streamable-http'),
      '--http-path <path>': { about: 'the endpoint', preset: '/mcp' },
      '--credential <id>': 'an environment credential for the scripts',
      '--max-concurrent-tasks <n>': integer('background tasks at once'),
    },
    common: '--bundle-env --policy',
    load: async () => (await import('../commands/host.js')).host,
  },
  bundle: { about: 'write and check script bundles', common: '--bundles', commands: BUNDLE },
  serve: {
    about: 'serve the REST API, the console and the bundles',
    flags: {
      ...listening(7410),
      '--agents <dir>': 'keep agents as files in this folder',
      '--public-url <url>': 'where browsers and other services reach it',
      '--max-verifications <n>': integer('requests that may verify at once'),
      ...WHOLE,
    },
    common: '--database --bundles --catalog --policy --allow-host --no-audit',
    load: async () => (await import('../commands/serve.js')).serve,
  },
};

const CLIENTS = [
  'claude-desktop',
  'claude-code',
  'cursor',
  'vscode',
  'windsurf',
  'gemini',
  'codex',
  'opencode',
  'zed',
  'cline',
  'kiro',
  'roo',
  'copilot-cli',
  'n8n-workflow',
];
const LOSSY: Flags = { '--allow-lossy': 'even where a filter or an approval would be lost' };
const history = () => import('../commands/history.js');

export const MIGRATIONS: Commands = {
  'import [file]': {
    about: "take servers from a client's config; without a file, list the configs found",
    flags: {
      ...WRITING,
      '--from <client>': oneOf('default: told from the path and the content', ...CLIENTS),
      ...LOSSY,
    },
    common: AGENT,
    load: async () => (await import('../commands/import.js')).importFrom,
  },
  export: {
    about: "write the servers into a client's config",
    flags: {
      '--to <client>': { about: 'the client', choices: CLIENTS, required: true },
      '--out <file>': "the client's file; without it, the result is printed",
      '--via-patchbay': 'write entries that start `patchbay run`, and so lose nothing',
      ...LOSSY,
      ...DRY_RUN,
    },
    common: AGENT,
    load: async () => (await import('../commands/export.js')).exportTo,
  },
  'migrate <migrations> [target...]': {
    about: 'apply migrations to files, folders, globs or the store',
    details:
      'The migrations are a file or a folder of ES modules and .json patches. ' +
      "With no target, it takes the project's agents.",
    flags: {
      ...WRITING,
      '--store': 'also the agents in the store',
      '--check': 'write nothing, and exit with 1 if a migration is pending',
      '--move-credentials': 'let a credential follow its server to another origin',
      '--max-failures <n>': integer('stop after this many agents have failed'),
      '--report <file>': 'write the JSON report there',
    },
    common: '--scope --database',
    load: async () => (await import('../commands/migrate.js')).migrate,
  },
  history: {
    about: 'show who changed the config, when and how',
    flags: { '--limit <n>': { ...integer('how many revisions'), preset: 20 } },
    common: AGENT,
    load: async () => (await history()).history,
  },
  'undo [revision-or-run]': {
    about: 'revert the last write, a given revision, or a whole migration run',
    flags: WRITING,
    common: AGENT,
    load: async () => (await history()).undo,
  },
};

const settings = () => import('../commands/settings.js');

const SETTINGS: Commands = {
  show: {
    about: 'show them, after saving any --allow-host, --bundles, --bundle-env or --catalog',
    isDefault: true,
    common: '--allow-host --bundles --bundle-env --catalog',
    load: async () => (await settings()).show,
  },
  'add <key> <value...>': { about: 'add to a list', load: async () => (await settings()).add },
  'set <key> <value...>': { about: 'replace a value', load: async () => (await settings()).set },
  'remove <key> [value...]': {
    about: 'remove a value, or a whole key',
    load: async () => (await settings()).remove,
  },
};

const DELETING: Flags = { '--dry-run': 'count, and delete nothing', '-y, --yes': 'ask nothing' };
const store = () => import('../commands/store.js');

const STORE: Commands = {
  'backup <file>': {
    about: 'write all records to a new file, encrypted with the secret key',
    load: async () => (await store()).backup,
  },
  'restore <file>': {
    about: 'fill an empty store from a backup',
    load: async () => (await store()).restore,
  },
  prune: {
    about: 'delete old history and audit entries; --scope, --agent and --config narrow it',
    flags: {
      '--keep <n>': integer("keep each agent's newest revisions", 0),
      '--older-than <time>': 'an ISO date or time, or an age such as 90d',
      '--only <what>': oneOf('leave the other alone', 'history', 'audit'),
      ...DELETING,
    },
    common: `${AGENT} --scope --database`,
    load: async () => (await store()).prune,
  },
  erase: {
    about: 'delete all records of --scope, or of one --user in it',
    flags: DELETING,
    common: `${OWNER} --database`,
    load: async () => (await store()).erase,
  },
};

const REGISTRY: Commands = {
  sync: {
    about: 'copy a registry into the store, for search',
    flags: { '--url <url>': 'default: the official MCP Registry' },
    load: async () => (await import('../commands/registry.js')).sync,
  },
  check: {
    about: 'contact every hosted server of a catalog, and compare',
    flags: { '--built-in': 'check the built-in catalog' },
    common: '--catalog',
    load: async () => (await import('../commands/registry.js')).check,
  },
};

export const UPKEEP: Commands = {
  audit: {
    about: 'show who did what, newest first; --agent, --config and --user filter too',
    flags: {
      '--type <type>': 'such as tool.call, or tool for all that start so',
      '--server <name>': 'only entries about this server',
      '--tool <name>': "only entries about this tool, by the server's name for it",
      '--since <time>': 'an ISO date or time, or an age such as 2h or 7d',
      '--until <time>': 'only entries before this',
      '--limit <n>': { ...integer('entries to show', 1, 1000), preset: 50 },
      '--cursor <cursor>': 'go on where an earlier page ended',
    },
    common: `${AGENT} ${OWNER} --database`,
    load: async () => (await import('../commands/audit.js')).audit,
  },
  settings: { about: 'show or change the saved settings', commands: SETTINGS },
  store: {
    about: 'back up, restore, prune or erase records',
    common: '--database',
    commands: STORE,
  },
  registry: { about: 'keep the search sources current', commands: REGISTRY },
};
