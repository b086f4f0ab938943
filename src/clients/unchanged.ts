// Whether a client's file already says what an export would write. Then it is left alone.

import { isOAuthType, kindOf } from '../config/credential-kinds.js';
import type { Restrictions } from '../policy/reach.js';
import { loosens } from '../policy/reach.js';
import { PatchbayError } from '../system/errors.js';
import { compact, fingerprint, sameJson } from '../system/json.js';
import { portableOf, rulesOfEntry } from './export-server.js';
import type { Portable, ToolRules } from './formats/client.js';
import { filled } from './formats/common.js';
import { isPattern } from './formats/glob.js';
import { ruleName } from './formats/names.js';
import { convert } from './import-entry.js';
import { toRestrictions } from './import-rules.js';

const pickRules = ({ allow, deny, ask, trusted }: ToolRules): ToolRules =>
  compact({ allow, deny, ask, trusted });

function isEquivalent(a: Restrictions, b: Restrictions): boolean {
  return !loosens(a, b) && !loosens(b, a);
}

/** Whether the file's rules come to ours, as far as that shows without the server's tools. */
function provablySame(inFile: ToolRules, ours: ToolRules): boolean {
  if (inFile.unenforced) return false;
  const spell = (tools: string[] | undefined): string[] | undefined =>
    tools?.map((tool) => (inFile.rewritten && tool !== '*' ? ruleName(tool) : tool));
  const wanted = { allow: spell(ours.allow), deny: spell(ours.deny), ask: spell(ours.ask) };
  const rules = pickRules(inFile);
  // Ours lists all that it allows, so a pattern in the file may well allow more.
  if (rules.allow?.some((tool) => tool !== '*' && isPattern(tool))) return false;
  if (rules.trusted?.some(isPattern) && wanted.ask) return false;
  const named = [...Object.values(rules), ...Object.values(wanted)].flatMap((tools) => tools ?? []);
  const tools = [...new Set(named)].filter((tool) => !isPattern(tool));
  return isEquivalent(toRestrictions(rules, tools), toRestrictions(wanted, undefined));
}

const markOf = (inFile: ToolRules, ours: ToolRules): string =>
  fingerprint([pickRules(inFile), pickRules(ours)]).slice(0, 16);

/**
 * An entry cannot hold every rule: "ask for all but read" becomes "ask for all". The mark, kept in
 * its metadata, lets an export tell that from an edit that has to reach the file.
 */
export function markOfRules(
  inFile: ToolRules,
  imported: Restrictions,
): { importedRules: string } | undefined {
  const ours = rulesOfEntry(imported);
  return provablySame(inFile, ours) ? undefined : { importedRules: markOf(inFile, ours) };
}

export function sameRules(inFile: ToolRules, ours: ToolRules, mark: unknown): boolean {
  return provablySame(inFile, ours) || mark === markOf(inFile, ours);
}

/** The file's server as an import and an export would give it back. */
export function reexported(inFile: Portable, name: string): Portable | undefined {
  try {
    const { entry, secret } = convert(inFile, name);
    if (entry.transport === 'bundle') return undefined;
    const credential = secret && {
      id: '',
      name,
      type: secret.type,
      secret: kindOf(secret.type).parse(secret.value),
    };
    return portableOf(entry, credential, { note: () => {} }, true);
  } catch (error) {
    if (error instanceof PatchbayError) return undefined;
    throw error;
  }
}

export function sameConnection(inFile: Portable, ours: Portable): boolean {
  const back = reexported(inFile, ours.name);
  if (!back) return false;
  const { credential } = inFile;
  const signIn = (type = ''): string => (isOAuthType(type) ? 'oauth' : type);
  if (credential && signIn(credential.authentication) !== signIn(ours.credential?.authentication))
    return false;
  const fields = (server: Portable): unknown =>
    compact({
      url: server.url,
      // Where the client detects the transport, ours is a guess or a finding, and no news to it.
      transport: inFile.transport && server.transport,
      // n8n keeps its headers in its own vault.
      headers: credential ? undefined : server.headers,
      command: server.command,
      args: filled(server.args),
      env: server.env,
      cwd: server.cwd,
    });
  return sameJson(fields(back), fields(ours));
}
