import { secretsIn } from '../config/mask.js';
import { type AgentConfig, type Fault, parseEntry, type ServerEntry } from '../config/schema.js';
import { assertServerArray, nameOf, serversOf } from '../config/servers.js';
import { cleanName } from '../schemas/names.js';
import type { Warning } from '../system/errors.js';
import {
  canonicalJson,
  deeperThan,
  type JsonObject,
  jsonBytes,
  sameJson,
  toPointer,
} from '../system/json.js';
import { overLimit } from '../system/limits.js';
import { cleanText, quote } from '../system/text.js';
import { identitiesOf } from './identity.js';
import { type Context, Refusal } from './refusal.js';

/** A valid entry that a write adds or changes. */
export interface Touched {
  path: string;
  entry: ServerEntry;
  /** The entry as it stands in the new config. */
  raw: JsonObject;
  /** What it was before, under this name or, if it was renamed, at this place. */
  previous?: ServerEntry;
  /** That entry as it was written, valid or not. */
  was?: unknown;
}

const N8N_SERVERS = 20;

/** The spaces that indenting would add. A small, deep value can take a hundred times its size in a file or a diff. */
function indentation(value: unknown, depth = 0): number {
  if (typeof value !== 'object' || value === null) return 2 * depth;
  return Object.values(value).reduce(
    (sum: number, member) => sum + indentation(member, depth + 1),
    4 * depth,
  );
}

export function validEntries(config: AgentConfig): ServerEntry[] {
  return serversOf(config).flatMap((value) => parseEntry(value).entry ?? []);
}

/** For each new entry, whether an equal one was there before. Each old one stands for one new one at most. */
function untouchedIn(before: unknown[], after: unknown[]): boolean[] {
  const same = after.map((value, i) => sameJson(value, before[i]));
  const spare = new Map<string, number>();
  for (const key of before.filter((_, i) => !same[i]).map(canonicalJson))
    spare.set(key, (spare.get(key) ?? 0) + 1);
  return after.map((value, i) => {
    if (same[i]) return true;
    const key = canonicalJson(value);
    const left = spare.get(key) ?? 0;
    spare.set(key, left - 1);
    return left > 0;
  });
}

function duplicateFaults(
  servers: unknown[],
  untouched: boolean[],
): [index: number, fault: Fault][] {
  const owners = new Map<string, string>();
  // The untouched claim their names first, so that the fault lands on the entry that the patch brought.
  const order = servers
    .map((_, i) => i)
    .sort((a, b) => Number(untouched[b]) - Number(untouched[a]));
  return order.flatMap((index): [number, Fault][] => {
    const name = nameOf(servers[index]);
    if (name === undefined) return [];
    const owner = owners.get(cleanName(name));
    owners.set(cleanName(name), owner ?? name);
    if (owner === undefined) return [];
    const clash =
      owner === name
        ? `There already is a server named ${quote(name)}`
        : `${quote(name)} and ${quote(owner)} give their tools the same prefix`;
    return [
      [
        index,
        {
          path: `/mcpServers/${index}/name`,
          code: 'duplicate_name',
          message: `${clash}. Choose another name, or change that server.`,
        },
      ],
    ];
  });
}

/** What the host's own schema says, as errors where the write is to blame and otherwise as warnings. */
export function checkAgentSchema(
  { agentSchema }: Context,
  before: AgentConfig,
  after: AgentConfig,
  warnings: Warning[],
): void {
  const issues = agentSchema?.safeParse(after).error?.issues ?? [];
  if (issues.length === 0) return;
  const keyOf = ({ path, message }: (typeof issues)[number]): string => toPointer(path) + message;
  const known = new Set(agentSchema?.safeParse(before).error?.issues.map(keyOf));
  const untouched = untouchedIn(serversOf(before), serversOf(after));
  const secrets = secretsIn(after);
  const errors: Fault[] = [];
  for (const issue of issues) {
    const [field, index] = issue.path;
    const old =
      field === 'mcpServers' && typeof index === 'number'
        ? untouched[index]
        : known.has(keyOf(issue));
    const message = cleanText(issue.message, 200, secrets);
    (old ? warnings : errors).push({ path: toPointer(issue.path), code: 'invalid_value', message });
  }
  if (errors.length > 0) throw new Refusal('schema', errors);
}

/** Rules 2 and 7: what the write touches must fit the schema, and faults elsewhere are warnings. */
export function checkShape(
  context: Context,
  before: AgentConfig,
  after: AgentConfig,
  warnings: Warning[],
): Touched[] {
  const { limits } = context;
  if (deeperThan(after, limits.configDepth))
    throw overLimit('The nesting of the config', 'configDepth', limits);
  if (jsonBytes(after) > limits.configBytes)
    throw overLimit('The size of the config', 'configBytes', limits);
  if (
    indentation(after) > limits.configBytes &&
    indentation(after) - indentation(before) > limits.configBytes
  ) {
    throw overLimit('The size of the config, once indented,', 'configBytes', limits);
  }
  assertServerArray(after);
  const [old, servers] = [serversOf(before), serversOf(after)];
  if (servers.length > Math.max(limits.servers, old.length))
    throw overLimit('The number of servers', 'servers', limits);
  if (servers.length > N8N_SERVERS) {
    warnings.push({
      code: 'many_servers',
      path: '/mcpServers',
      message: `n8n takes ${N8N_SERVERS} servers, and this agent has ${servers.length}.`,
    });
  }

  const errors: Fault[] = [];
  const report = (fault: Fault, isOld: boolean): void =>
    void (isOld ? warnings : errors).push(fault);
  if (after.mcpServers === null && before.mcpServers !== null) {
    errors.push({
      path: '/mcpServers',
      code: 'invalid_value',
      message: 'mcpServers must be an array. To clear it, replace it with [].',
    });
  }
  const untouched = untouchedIn(old, servers);
  const names = new Set(servers.map(nameOf));
  const touched = servers.flatMap((raw, index): Touched[] => {
    const path = `/mcpServers/${index}`;
    const { entry, faults } = parseEntry(raw, path);
    for (const fault of faults) report(fault, untouched[index] === true);
    if (!entry || untouched[index]) return [];
    const renamed = (other: unknown): boolean =>
      !names.has(nameOf(other)) &&
      identitiesOf(other).some((each) => identitiesOf(entry).includes(each));
    const was =
      old.find((each) => nameOf(each) === entry.name) ??
      (renamed(old[index]) ? old[index] : undefined);
    return [{ path, entry, raw: raw as JsonObject, was, previous: parseEntry(was).entry }];
  });
  for (const [index, fault] of duplicateFaults(servers, untouched))
    report(fault, untouched[index] === true);
  if (errors.length > 0) throw new Refusal('schema', errors);
  return touched;
}
