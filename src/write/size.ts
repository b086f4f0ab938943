import type { AgentConfig } from '../config/schema.js';
import { serversOf } from '../config/servers.js';
import { deeperThan, jsonBytes, membersOf } from '../system/json.js';
import type { Limits } from '../system/limits.js';
import { overLimit } from '../system/limits.js';

/**
 * The spaces that indenting would add. A small, deep value can take a hundred times its size in a
 * file or a diff.
 */
function indentation(value: unknown, depth = 0): number {
  if (typeof value !== 'object' || value === null) return 2 * depth;
  let spaces = 4 * depth;
  for (const member of membersOf(value)) spaces += indentation(member, depth + 1);
  return spaces;
}

/** Comes before the rules, so that none of them has to walk a config of any size. */
export function assertWithinLimits(before: AgentConfig, after: AgentConfig, limits: Limits): void {
  if (deeperThan(after, limits.configDepth)) {
    throw overLimit('The nesting of the config', 'configDepth', limits);
  }
  if (jsonBytes(after) > limits.configBytes) {
    throw overLimit('The size of the config', 'configBytes', limits);
  }
  const spaces = indentation(after);
  if (spaces > limits.configBytes && spaces - indentation(before) > limits.configBytes) {
    throw overLimit('The size of the config, once indented,', 'configBytes', limits);
  }
  if (serversOf(after).length > Math.max(limits.servers, serversOf(before).length)) {
    throw overLimit('The number of servers', 'servers', limits);
  }
}
