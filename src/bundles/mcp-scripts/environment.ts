import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { type Environment, minimalEnvironment, pickEnvironment } from '../../system/environment.js';
import { own, parseJsonOr, valueAt } from '../../system/json.js';
import { looksSecret } from '../../system/secret-shapes.js';
import { likelySecrets, type Runtime } from '../tool.js';
import type { Lookup } from './expression.js';

/** A tool's `env`: each variable with its compiled template. */
export type Bindings = Record<string, (lookup: Lookup) => string>;

export interface Resolved {
  /** The tool's own `env`, over the variables that every tool is passed. */
  env: Environment;
  /** The values in it that came from secrets, or look like one. */
  secrets: string[];
  /** The names of unset secrets that left a variable without its value. */
  missing: string[];
  /** The other expressions that did, each with the variable that would fill it. */
  unfilled: { expression: string; variable?: string }[];
}

const TOOLCHAIN = ['GITHUB_WORKSPACE', 'RUNNER_TEMP', 'GOROOT', 'GOPATH', 'GOCACHE', 'GOMODCACHE'];

/** What every tool gets, with the `named` variables over it. */
export function baseEnvironment(named?: Environment): Environment {
  return {
    GITHUB_WORKSPACE: process.cwd(),
    RUNNER_TEMP: tmpdir(),
    ...pickEnvironment(TOOLCHAIN),
    ...minimalEnvironment(named),
  };
}

function eventData(file: string | undefined): unknown {
  try {
    return file ? parseJsonOr(readFileSync(file, 'utf8')) : undefined;
  } catch {
    return undefined;
  }
}

/** The variable that stands in for a property of a workflow run. */
function variableFor([context = '', key = '']: string[]): string | undefined {
  if (['secrets', 'vars', 'env'].includes(context)) return key;
  const prefix = own({ github: 'GITHUB', runner: 'RUNNER', inputs: 'INPUT' }, context);
  return prefix ? `${prefix}_${key.toUpperCase().replaceAll('-', '_')}` : undefined;
}

/**
 * Whether `value` is only what the template gives around its secrets. It is not when a fallback
 * took the place of an unset secret, as in `A || B` or `A || 'x'`.
 */
function lacksFallback(fill: Bindings[string], value: string): boolean {
  // Each secret gets a marker that counts as set, so that no fallback applies.
  const marked = fill((path) => (path[0] === 'secrets' ? '\0' : undefined));
  return value === marked.replaceAll('\0', '');
}

/** What is no secret, has no value, and has no fallback that took its place. */
function unfilledIn(fill: Bindings[string], lookUp: Lookup, value: string): Resolved['unfilled'] {
  const paths: string[][] = [];
  const marked = fill((path) => {
    const found = lookUp(path);
    if (found !== undefined || path[0] === 'secrets') return found;
    paths.push(path);
    return '\0';
  });
  if (value !== marked.replaceAll('\0', '')) return [];
  return paths.map((path) => ({
    expression: path.join('.'),
    variable: path[0] === 'github' && path[1] === 'event' ? undefined : variableFor(path),
  }));
}

export function resolveBindings(bindings: Bindings, runtime: Runtime): Resolved {
  const available = { ...baseEnvironment(), ...runtime.readable, ...runtime.secrets };
  const declared: Environment = {};
  const resolved: Omit<Resolved, 'env'> = { secrets: [], missing: [], unfilled: [] };
  for (const [variable, fill] of Object.entries(bindings)) {
    const unset: string[] = [];
    const lookUp: Lookup = (path) => {
      if (path[0] === 'github' && path[1] === 'event') {
        return valueAt(eventData(runtime.readable.GITHUB_EVENT_PATH), path.slice(2));
      }
      const name = variableFor(path) ?? '';
      const given = own(available, name) ?? own(available, name.toUpperCase());
      const found = given as string | undefined;
      const isSecret = path[0] === 'secrets';
      if (found && (isSecret || looksSecret(name))) resolved.secrets.push(found);
      if (!found && isSecret) unset.push(name);
      return found;
    };
    const value = fill(lookUp);
    declared[variable] = value;
    if (unset[0] && lacksFallback(fill, value)) resolved.missing.push(unset[0]);
    resolved.unfilled.push(...unfilledIn(fill, lookUp, value));
  }
  const env = { ...runtime.passed, ...declared };
  resolved.secrets.push(...likelySecrets(env, declared));
  return { ...resolved, env };
}
