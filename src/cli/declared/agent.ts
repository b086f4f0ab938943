// The commands for one agent: its servers, its project and its credentials.

import { CREDENTIAL_KINDS } from '../../config/credential-kinds.js';
import type { Commands, Flags } from './command.js';
import {
  AGENT,
  DRY_RUN,
  integer,
  list,
  OWNER,
  oneOf,
  PROVIDER,
  port,
  several,
  WRITING,
  YES,
} from './command.js';

const TRANSPORTS = ['streamableHttp', 'sse'];
const LONGEST_WAIT_MS = 120_000;
const TLS = '--ca-file --client-cert --client-key';
const CREDENTIAL: Flags = { '--credential <id>': 'use this stored credential' };
const edit = () => import('../commands/edit.js');

export const SERVERS: Commands = {
  'add [query-or-url...]': {
    about: 'find a server, verify it and add it to the config',
    flags: {
      ...WRITING,
      ...PROVIDER,
      '--name <name>': "the server's name in the config",
      '--description <text>': 'what it is for',
      '--transport <transport>': oneOf('default: whichever works', ...TRANSPORTS),
      '--stdio': 'the arguments are a command, as in: add --name x --stdio -- node server.js',
      '--env <NAME=value>': several('a variable for a stdio server'),
      '--expand': "fill ${NAME} in a stdio server's arguments",
      '--plain-header <line>': several('a header that is no secret, as "Name: value"'),
      ...CREDENTIAL,
      '--personal': 'each person uses their own credential',
      '--login': 'log in with OAuth if the server wants it, also without a terminal',
      '--tools <names>': list('allow only these (default: those that it has now)'),
      '--for <task>': several('allow the tools that fit this task'),
      '--exclude <names>': list('allow all but these'),
      '--approval <names>': list('all, none, or tool names (default: those not marked read-only)'),
      '--timeout-ms <n>': integer('how long the server may take to connect', 1, LONGEST_WAIT_MS),
    },
    common: `${AGENT} --bundles --catalog`,
    load: async () => (await import('../commands/add.js')).add,
  },
  'update <name> [args...]': {
    about: "change a server's URL, arguments, credential, tools or approval",
    details: "A stdio server's new arguments come last, as in: update x -- -y pkg@1.0.1",
    flags: {
      ...WRITING,
      '--stdio': 'the arguments are a whole command',
      '--url <url>': 'its new address',
      '--transport <transport>': oneOf('for the URL', ...TRANSPORTS),
      '--credential <id>': 'an id, or @user',
      '--no-credential': 'use none',
      '--tools <names>': list('allow only these, in place of the present filter'),
      '--exclude <names>': list('hide these, beside those that are hidden now'),
      '--approval <names>': list('all, none, or tool names, in place of the present ones'),
    },
    common: AGENT,
    load: async () => (await edit()).update,
  },
  'remove <name>': {
    about: 'remove a server',
    flags: WRITING,
    common: AGENT,
    load: async () => (await edit()).remove,
  },
  'list [targets...]': {
    about: 'list the configured servers, or find the agents that use one',
    details: 'Targets are agent files, folders and globs.',
    flags: {
      '--server <server>': 'only this one: a name, URL, bundle or command',
      '--credential <id>': 'only those that use it',
    },
    common: `${AGENT} --policy`,
    load: async () => (await import('../commands/list.js')).list,
  },
  'patch <file>': {
    about: 'apply a JSON Patch from a file, or - for stdin',
    flags: { ...WRITING, '--base-hash <hash>': 'refuse unless the config still has this hash' },
    common: AGENT,
    load: async () => (await edit()).patch,
  },
  'search <words...>': {
    about: 'find servers by product or by task',
    flags: { '--limit <n>': integer('how many results', 1, 100) },
    common: '--bundles --catalog --live-registry',
    load: async () => (await import('../commands/search.js')).search,
  },
  'verify [url-or-name]': {
    about: 'connect to a server and list its tools, or say why that fails',
    flags: {
      '--all': 'every configured server, with what has drifted',
      '--accept': 'with --all: take the present tools as the known ones',
      '--fix': 'with --all: apply the patch that mends the config',
      ...CREDENTIAL,
      '--transport <transport>': oneOf('the one to try first', ...TRANSPORTS),
      '--provider <name>':
        'warn of tools that openai, openai-strict, anthropic or gemini would reject',
      '--timeout-ms <n>': integer('for the whole verification', 1, LONGEST_WAIT_MS),
      ...YES,
    },
    common: `${AGENT} --no-health-checks ${TLS}`,
    load: async () => (await import('../commands/verify.js')).verify,
  },
  'tools <url-or-name> [tool]': {
    about: "show a server's tools, with their parameters and what they cost in tokens",
    flags: { ...CREDENTIAL, ...YES },
    common: `${AGENT} ${TLS}`,
    load: async () => (await import('../commands/tools.js')).tools,
  },
  'lock [server]': {
    about: 'show what differs from the pins, and record it as agreed',
    flags: {
      '--tools <names>': list('only these'),
      '--update': 'resolve packages and images anew, and show what is newer',
      '--dry-run': 'show them and record nothing',
      '-y, --yes': 'agree to them',
    },
    common: AGENT,
    load: async () => (await import('../commands/lock.js')).lock,
  },
  'check [targets...]': {
    about: 'fail if an agent is invalid, breaks the policy, or has drifted',
    details: "Targets are agent files, folders and globs (default: the project's agents).",
    flags: {
      '--offline': 'start and contact no server',
      '--strict': 'fail for a warning too',
      '-y, --yes': 'consent to what needs it, for this run only',
    },
    common: `${AGENT} --policy`,
    load: async () => (await import('../commands/check.js')).check,
  },
  'call <server> <tool> [json]': {
    about: 'call a tool of a configured server',
    details: "The tool's arguments are one JSON value, or - for stdin (default: {}).",
    flags: {
      '--timeout-ms <n>': integer('for the call'),
      '-y, --yes': 'approve the call, and consent to what needs it',
    },
    common: `${AGENT} --user`,
    load: async () => (await import('../commands/call.js')).call,
  },
  'resources <server> [uri]': {
    about: "list a server's resources, or read one",
    flags: YES,
    common: `${AGENT} --user`,
    load: async () => (await import('../commands/resources.js')).resources,
  },
  'prompts <server> [name] [json]': {
    about: "list a server's prompts, or fill one with arguments",
    flags: YES,
    common: `${AGENT} --user`,
    load: async () => (await import('../commands/resources.js')).prompts,
  },
};

export const PROJECT: Commands = {
  init: {
    about: "make this folder a project, and take over its clients' servers",
    flags: {
      '--no-verify': 'do not connect to servers, and so pin nothing',
      '--client <names>': list('also sync to these clients, which have no file here yet'),
      '--skill': 'install the skill for the clients, unasked',
      '--no-skill': 'do not offer the skill',
      ...YES,
    },
    common: '--config --bundles --catalog',
    load: async () => (await import('../commands/init.js')).init,
  },
  sync: {
    about: "write the project's first agent into its clients' files",
    flags: {
      ...DRY_RUN,
      '--replace <name>': several("replace someone else's entry of this name"),
      '--outside': 'also write the files of clients that have none in a project',
    },
    load: async () => (await import('../commands/sync.js')).sync,
  },
  'eject [servers...]': {
    about: "put direct entries back into the clients' files, and stop syncing them",
    flags: { ...DRY_RUN, '-y, --yes': 'even where a client cannot hold a filter or an approval' },
    load: async () => (await import('../commands/eject.js')).eject,
  },
  'setup [server]': {
    about: 'in a clone: agree to its commands, and give your credentials',
    details: "Without a terminal, a named server's secret is read from stdin.",
    flags: { '-y, --yes': 'consent to what needs it' },
    common: `--config ${OWNER}`,
    load: async () => (await import('../commands/setup.js')).setup,
  },
};

const TYPES = CREDENTIAL_KINDS.map((kind) => kind.type);
const WHICH = "In place of its id, give its name or a server's name.";
const PERSONAL: Flags = { '--personal': 'it belongs to this user alone' };
const NAME: Flags = { '--name <name>': 'what to call it' };
const SECRET: Flags = {
  '--header <name>': "the header's name, so that only its value is read",
  '--from-env <variable>': several('store a reference to this variable instead of a value'),
  '--client-id <id>': 'for the client-credentials grant; the secret is read',
};
const vault = () => import('../commands/credentials.js');

const VAULT: Commands = {
  add: {
    about: 'store a secret, read from a prompt or stdin',
    flags: {
      ...SECRET,
      '--type <type>': { about: `one of ${TYPES.join(', ')}`, required: true },
      ...NAME,
      '--url <url>': 'the server that it is for',
      '--bundle <name>': 'the bundle that an environment credential is for',
      '--not-secret <names>': 'variables that are not to be masked, with commas',
      ...PERSONAL,
    },
    load: async () => (await vault()).add,
  },
  list: { about: 'list them, without their values', load: async () => (await vault()).list },
  'replace <id>': {
    about: 'give one a new value under the same id',
    details: WHICH,
    flags: {
      ...SECRET,
      '--drop <names>': list('variables or headers to take out; the others stay'),
      '--merge': { about: 'the default', hidden: true },
      '--no-verify': 'do not try the new value',
    },
    load: async () => (await vault()).replace,
  },
  'rename <id> <name>': {
    about: 'give one a new name',
    details: WHICH,
    load: async () => (await vault()).rename,
  },
  'remove <id>': {
    about: 'delete one, and revoke its OAuth grant',
    details: WHICH,
    flags: { '-y, --yes': 'even if agents use it' },
    load: async () => (await vault()).remove,
  },
  'login <url>': {
    about: 'log in to a server with OAuth',
    flags: {
      ...PROVIDER,
      ...NAME,
      '--id <id>': 'log in again under this credential',
      '--client-id <id>': 'a pre-registered client',
      '--client-secret-env <variable>': "the variable that holds that client's secret",
      '--client-metadata-url <url>': 'a client ID metadata document',
      '--oauth-scope <scopes>': 'in place of those that the server advertises',
      '--port <n>': port('for the redirect to 127.0.0.1'),
      '--no-browser': 'only print the URL',
      ...PERSONAL,
    },
    load: async () => (await import('../commands/credentials-login.js')).login,
  },
  'rotate-key': {
    about: 'encrypt the vault under a new key: PATCHBAY_NEW_SECRET_KEY, or a generated one',
    common: '--database',
    load: async () => (await vault()).rotateKey,
  },
};

export const CREDENTIALS: Commands = {
  credentials: { about: 'manage the vault', common: OWNER, commands: VAULT },
  'answer [request]': {
    about: 'answer what a model or a call waits for, or list it',
    details: 'A secret is read from a prompt or stdin.',
    flags: {
      '--approve': 'give the consent or approval, or say that you have visited the page',
      '--content <json>': "the values for a server's form",
      '--decline': 'say no',
      '--value <text>': several('an answer to a question'),
      ...CREDENTIAL,
      '--url <url>': 'the server that the credential is for',
    },
    common: OWNER,
    load: async () => (await import('../commands/answer.js')).answer,
  },
};
