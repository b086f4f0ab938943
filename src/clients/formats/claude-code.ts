import { join } from 'node:path';
import type { UrlTest } from '../../policy/operator/url-pattern.js';
import {
  compileAllowedUrl,
  compileDeniedUrl,
  isUrlPattern,
} from '../../policy/operator/url-pattern.js';
import { replaceReferences } from '../../system/environment.js';
import { parseHttpUrl } from '../../system/fetch.js';
import { compact, isObject, type JsonObject, own, sameJson } from '../../system/json.js';
import { PrefixIndex } from '../../system/prefix-index.js';
import type { Client, Reading } from './client.js';
import {
  anyServer,
  commonFields,
  filled,
  loseRules,
  mapOf,
  namesOf,
  putServer,
  readCommon,
  readEach,
  textOf,
  typeOf,
  withoutCwd,
} from './common.js';
import { after, isPattern, matches } from './glob.js';
import { plainKey, ruleName } from './names.js';

/** Gives a server's tools that the settings list under `permissions.deny` or `permissions.ask`. */
function rulesUnder(
  settings: JsonObject[],
  kind: string,
): (server: string) => string[] | undefined {
  const rules = settings.flatMap((each) => namesOf(own(each.permissions, kind)) ?? []);
  const plain = new PrefixIndex(rules.filter((rule) => !isPattern(rule)));
  const patterns = rules.filter(isPattern);
  return (server) => {
    const tools = [server, ruleName(server)].flatMap((name) => {
      const whole = `mcp__${name}`;
      const prefix = `${whole}__`;
      return [
        ...(plain.startingWith(whole).includes(whole) ? ['*'] : []),
        ...plain.startingWith(prefix).map((rule) => rule.slice(prefix.length)),
        ...patterns.flatMap((pattern) => after(pattern, prefix)),
      ];
    });
    return filled([...new Set(tools)].filter(Boolean));
  };
}

/** Its lists have the form of our policy's, in which a pattern with no path matches any path. */
function coversUrl(pattern: string, text: string, compile: (pattern: string) => UrlTest): boolean {
  const url = parseHttpUrl(text);
  return url && isUrlPattern(pattern) ? compile(pattern)(url) : matches(pattern, text);
}

function blockedBy(
  { beside, places }: Reading,
  name: string,
  entry: JsonObject,
): string | undefined {
  // It judges the address that it would contact, with the variables filled in.
  const url = replaceReferences(
    textOf(entry.url) ?? '',
    (whole, variable, fallback) => places.env[variable] ?? fallback ?? whole,
  );
  const words = [entry.command, ...(namesOf(entry.args) ?? [])];
  const has = (list: unknown[], compile: (pattern: string) => UrlTest): boolean =>
    list.some((item) => {
      const { serverName = item, serverUrl, serverCommand } = mapOf(item);
      if (typeof serverUrl === 'string') return url && coversUrl(serverUrl, url, compile);
      return serverCommand ? sameJson(serverCommand, words) : serverName === name;
    });
  const lists = (key: string): unknown[][] => beside.map((each) => each[key]).filter(Array.isArray);

  if (has(lists('deniedMcpServers').flat(), compileDeniedUrl)) return 'It is in deniedMcpServers.';
  const allowed = lists('allowedMcpServers');
  // A name does not count once the list has addresses of the server's kind.
  const addresses = allowed.flat().filter((item) => own(item, url ? 'serverUrl' : 'serverCommand'));
  const isAllowed = has(filled(addresses) ?? allowed.flat(), compileAllowedUrl);
  return allowed.length > 0 && !isAllowed ? 'It is not in allowedMcpServers.' : undefined;
}

function disabledIn({ disabledMcpServers, disabledMcpjsonServers }: JsonObject): string[] {
  return [...(namesOf(disabledMcpServers) ?? []), ...(namesOf(disabledMcpjsonServers) ?? [])];
}

export const claudeCode: Client = {
  id: 'claude-code',
  holds: { variableDefaults: true },
  rewritesNames: true,
  container: 'mcpServers',
  path: /\/(\.mcp|\.claude|managed-mcp)\.json$/,
  files: ({ home, project, env }) => [
    join(project, '.mcp.json'),
    join(env.CLAUDE_CONFIG_DIR ?? home, '.claude.json'),
  ],
  recognises: (document) =>
    isObject(document.projects) || anyServer(document.mcpServers, 'headersHelper', 'alwaysLoad'),
  beside: (folder, { home, project, env }) => [
    ...['settings.json', 'settings.local.json'].map((name) =>
      join(folder === home ? project : folder, '.claude', name),
    ),
    join(env.CLAUDE_CONFIG_DIR ?? join(home, '.claude'), 'settings.json'),
    join(env.CLAUDE_CONFIG_DIR ?? home, '.claude.json'),
  ],
  read(document, { beside, places }) {
    const local = mapOf(own(document.projects, places.project));
    const projectSettings = beside.map(({ projects }) => mapOf(own(projects, places.project)));
    const off = new Set([local, ...beside, ...projectSettings].flatMap(disabledIn));
    const servers = { ...mapOf(document.mcpServers), ...mapOf(local.mcpServers) };
    const elsewhere = Object.entries(mapOf(document.projects)).filter(
      ([path]) => path !== places.project,
    );
    const denied = rulesUnder(beside, 'deny');
    const asked = rulesUnder(beside, 'ask');
    return [
      ...readEach(servers, (entry, name) => ({
        ...readCommon({ ...entry, disabled: entry.disabled || off.has(name) }),
        ...compact({ skip: blockedBy({ beside, places }, name, entry) }),
        deny: denied(name),
        ask: asked(name),
        rewritten: (denied(name) || asked(name)) && true,
      })),
      ...elsewhere.flatMap(([path, project]) =>
        readEach(own(project, 'mcpServers'), () => ({
          skip: `It belongs to the project ${path}. Import from that folder.`,
        })),
      ),
    ];
  },
  write(document, given, losses) {
    const server = withoutCwd(given, losses);
    loseRules(server, losses);
    if (['workspace', 'claude-in-chrome', 'computer-use'].includes(server.name)) {
      return losses.skip('This client reserves that name. Rename the server.');
    }
    const name = plainKey(document.mcpServers, server.name);
    putServer(document, 'mcpServers', name, { type: typeOf(server), ...commonFields(server) });
  },
};
