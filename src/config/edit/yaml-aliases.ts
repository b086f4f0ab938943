// The library searches the whole map for each key, and the whole document for each alias. This does
// both jobs in one walk, and measures what the aliases stand for before anything is copied.

import * as YAML from '../../system/inlined/yaml.js';
import { type Limits, overLimit } from '../../system/limits.js';
import { syntaxError } from './text.js';

/** The size of a node once its aliases are written out. */
interface Extent {
  values: number;
  chars: number;
  depth: number;
}

interface Measured {
  node: unknown;
  /** Absent while the walk is still inside the node. */
  extent?: Extent;
}

/** A merge key and its list are levels in the file but not in the value, which is checked later. */
const WRITTEN_LEVELS_PER_LEVEL = 3;

const offsetOf = (node: YAML.Node): number => node.range?.[0] ?? 0;

/**
 * Puts each anchor's node in the place of its aliases. Throws for a repeated key, for an alias
 * without an anchor, and for aliases that stand for more than the limits allow.
 */
export function inlineAliases(
  document: YAML.Document,
  text: string,
  name: string,
  limits: Limits,
): void {
  const anchors = new Map<string, Measured>();
  const aliased = { values: 0, chars: 0 };
  const tooDeep = (): Error => overLimit(`The nesting of ${name}`, 'configDepth', limits);

  function follow(alias: YAML.Alias): Required<Measured> {
    const target = anchors.get(alias.source);
    if (!target) {
      const cause = 'Unresolved alias (the anchor must be set before the alias)';
      throw syntaxError(name, text, offsetOf(alias), cause);
    }
    const { node, extent } = target;
    // An alias inside its own anchor nests without end.
    if (!extent) throw tooDeep();
    aliased.values += extent.values;
    aliased.chars += extent.chars;
    if (aliased.values > limits.copiedValues) {
      throw overLimit(`What the aliases of ${name} repeat`, 'copiedValues', limits);
    }
    if (aliased.chars > limits.configBytes) {
      throw overLimit(`The size of ${name} with its aliases written out`, 'configBytes', limits);
    }
    return { node, extent };
  }

  function assertUniqueKeys(map: YAML.YAMLMap): void {
    const seen = new Set<unknown>();
    for (const { key } of map.items) {
      if (!YAML.isScalar(key)) continue;
      if (seen.has(key.value)) {
        throw syntaxError(name, text, offsetOf(key), 'Map keys must be unique');
      }
      seen.add(key.value);
    }
  }

  function inlineItems(collection: YAML.YAMLMap | YAML.YAMLSeq): Extent {
    const total = { values: 1, chars: 0, depth: 1 };
    function add(child: unknown): unknown {
      const { node, extent } = inline(child);
      total.values += extent.values;
      total.chars += extent.chars;
      total.depth = Math.max(total.depth, extent.depth + 1);
      return node;
    }
    const items: unknown[] = collection.items;
    for (const [i, item] of items.entries()) {
      if (YAML.isPair(item)) {
        item.key = add(item.key);
        item.value = add(item.value);
      } else {
        items[i] = add(item);
      }
    }
    if (total.depth > limits.configDepth * WRITTEN_LEVELS_PER_LEVEL) throw tooDeep();
    return total;
  }

  function inline(node: unknown): Required<Measured> {
    if (YAML.isAlias(node)) return follow(node);
    const measured: Measured = { node };
    if (YAML.isNode(node) && node.anchor) {
      anchors.set(node.anchor, measured);
      node.anchor = undefined;
    }
    if (YAML.isMap(node)) assertUniqueKeys(node);
    const chars = YAML.isScalar(node) ? (node.source?.length ?? 0) : 0;
    measured.extent = YAML.isCollection(node) ? inlineItems(node) : { values: 1, chars, depth: 0 };
    return { node, extent: measured.extent };
  }

  inline(document.contents);
}
