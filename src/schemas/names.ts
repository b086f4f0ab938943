import { isObject, sha256 } from '../system/json.js';
import { type JsonSchema, propertiesOf } from './walk.js';

/** The longest tool name that every provider and client takes. */
const LONGEST = 63;
const SUFFIX_LENGTH = 8;

/** n8n's clean-up of the names that a model sees. */
export function cleanName(name: string): string {
  return name.replace(/[^A-Za-z0-9_-]+/g, '_');
}

/**
 * `<server>_<tool>` for each pair, valid for every provider. Where names collide, all of them get a
 * suffix from the original pair, so that no name depends on the order of the servers.
 */
export function portableNames(
  pairs: readonly (readonly [server: string, tool: string])[],
  taken: readonly string[] = [],
): string[] {
  // Gemini takes no name that starts with a digit or a dash.
  const stems = pairs.map(([server, tool]) =>
    cleanName(`${server}_${tool}`).replace(/^(?=[\d-])/, '_'),
  );
  const names = stems.map((stem) => stem.slice(0, LONGEST));
  // A suffixed name can itself collide with another tool's name, so this repeats until all differ.
  for (let round = 0; ; round++) {
    const uses = new Map(taken.map((name) => [name, 1]));
    for (const name of names) uses.set(name, (uses.get(name) ?? 0) + 1);
    if (uses.size === names.length + taken.length) return names;
    names.forEach((name, i) => {
      if (uses.get(name) === 1) return;
      const salt = round === 0 ? '' : `${round}:${i}`;
      const hash = sha256(JSON.stringify(pairs[i]) + salt);
      const suffix = `_${hash.slice(0, SUFFIX_LENGTH)}`;
      names[i] = `${stems[i]?.slice(0, LONGEST - suffix.length)}${suffix}`;
    });
  }
}

/** The arguments with `run_id` as `run-id`, where the schema has only that. */
export function withDashes(args: unknown, schema: JsonSchema): unknown {
  if (!isObject(args)) return args;
  const names = Object.keys(propertiesOf(schema));
  function spelt(key: string): string {
    if (names.includes(key)) return key;
    const meant = names.find((name) => name.replaceAll('-', '_') === key);
    return meant === undefined || Object.hasOwn(args as object, meant) ? key : meant;
  }
  return Object.fromEntries(Object.entries(args).map(([key, value]) => [spelt(key), value]));
}
