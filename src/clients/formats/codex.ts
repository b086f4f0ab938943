import { join } from 'node:path';
import { isObject, type JsonObject, mapValues, own } from '../../system/json.js';
import { toBridge } from './bridge.js';
import type { Client, Losses, Portable } from './client.js';
import {
  commonFields,
  filled,
  mapOf,
  namesOf,
  objectAt,
  putServer,
  readCommon,
  readEach,
  textsOf,
  withoutReferences,
} from './common.js';
import { plainKey } from './names.js';

const HEADER_AND_ENV_KEYS = [
  'env_vars',
  'bearer_token_env_var',
  'http_headers',
  'env_http_headers',
];
const OWN_KEYS = [
  ...HEADER_AND_ENV_KEYS,
  'startup_timeout_sec',
  'startup_timeout_ms',
  'enabled_tools',
  'disabled_tools',
  'default_tools_approval_mode',
  'tools',
];

const reference = (name: unknown): string => `\${${name}}`;

function readEntry(entry: JsonObject): Omit<Portable, 'name'> {
  const listed = Array.isArray(entry.env_vars) ? entry.env_vars : [];
  const passed = listed.map((each) => own(each, 'name') ?? each);
  const headers = {
    ...textsOf(entry.headers),
    ...textsOf(entry.http_headers),
    ...mapValues(mapOf(entry.env_http_headers), reference),
    ...(entry.bearer_token_env_var
      ? { Authorization: `Bearer ${reference(entry.bearer_token_env_var)}` }
      : {}),
  };
  const env = {
    ...Object.fromEntries(passed.map((name) => [name, reference(name)])),
    ...mapOf(entry.env),
  };
  const inMode = (...modes: string[]): string[] =>
    Object.keys(mapOf(entry.tools)).filter((tool) =>
      modes.includes(String(own(own(entry.tools, tool), 'approval_mode'))),
    );
  // "writes" asks for every tool that is not marked read-only. Asking for all is the safe match.
  const asksAll = ['prompt', 'writes'].includes(String(entry.default_tools_approval_mode));
  const startup = Number(entry.startup_timeout_sec) * 1000 || Number(entry.startup_timeout_ms);
  return {
    ...readCommon({ ...entry, type: entry.url ? 'http' : 'stdio', headers, env }),
    connectionTimeoutMs: startup > 0 ? Math.round(startup) : undefined,
    allow: namesOf(entry.enabled_tools),
    deny: filled(namesOf(entry.disabled_tools)),
    ask: asksAll ? ['*'] : filled(inMode('prompt', 'writes')),
    trusted: filled(inMode('approve')),
  };
}

function remoteFields({ url, headers = {} }: Portable, losses: Losses): JsonObject {
  const fields: JsonObject = { url };
  for (const [name, value] of Object.entries(headers)) {
    const [, prefix, variable] = /^(.*)\$\{(\w+)\}$/.exec(value) ?? [];
    if (variable === undefined) objectAt(fields, 'http_headers')[name] = value;
    else if (/^authorization$/i.test(name) && prefix === 'Bearer ') {
      fields.bearer_token_env_var = variable;
    } else objectAt(fields, 'env_http_headers')[name] = variable;
    if (prefix && fields.bearer_token_env_var !== variable) {
      losses.note(`${variable} must hold the whole ${name} header, with "${prefix}".`);
    }
  }
  return fields;
}

function stdioFields(server: Portable, losses: Losses): JsonObject {
  const entries = Object.entries(server.env ?? {});
  const passed = entries.filter(([name, value]) => value === reference(name)).map(([name]) => name);
  const env = Object.fromEntries(entries.filter(([name, value]) => value !== reference(name)));
  return {
    ...commonFields(withoutReferences({ ...server, env }, losses)),
    env_vars: filled(passed),
  };
}

export const codex: Client = {
  id: 'codex',
  holds: { connectionTimeout: true },
  literalAddress: true,
  rewritesNames: true,
  container: 'mcp_servers',
  path: /\.toml$/,
  files: ({ home, project, env }) =>
    [join(project, '.codex'), env.CODEX_HOME ?? join(home, '.codex')].map((folder) =>
      join(folder, 'config.toml'),
    ),
  recognises: (document) => isObject(document.mcp_servers),
  read: (document) => readEach(document.mcp_servers, readEntry, OWN_KEYS),
  write(document, given, losses) {
    const server = given.transport === 'sse' ? toBridge(given, losses) : given;
    const { allow, deny, ask = [], connectionTimeoutMs } = server;
    const fields = {
      ...(server.url ? remoteFields(server, losses) : stdioFields(server, losses)),
      startup_timeout_sec: connectionTimeoutMs && connectionTimeoutMs / 1000,
      enabled_tools: allow,
      disabled_tools: filled(deny),
      default_tools_approval_mode: ask.includes('*') ? 'prompt' : undefined,
    };
    const name = plainKey(document.mcp_servers, server.name);
    const entry = putServer(document, 'mcp_servers', name, fields, HEADER_AND_ENV_KEYS);
    // A tool's own mode beats the default, so one that was let through before has to ask too.
    const guarded = ask.includes('*') ? Object.keys(mapOf(entry.tools)) : ask;
    for (const tool of guarded) objectAt(entry, 'tools', tool).approval_mode = 'prompt';
  },
};
