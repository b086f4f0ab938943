import type { Listing } from '../context/listing.js';
import { cleanName } from '../schemas/names.js';
import { PatchbayError } from '../system/errors.js';
import type { NextStep } from '../system/next-step.js';

export const LOGIN_UNKNOWN =
  'The listing does not say whether a login is needed. Verify to find out.';

/** A server name that every version of n8n takes. */
export function toServerName(text: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '');
  return (
    cleanName(plain)
      .replace(/^[_-]+|(?<![_-])[_-]+$/g, '')
      .slice(0, 64) || 'server'
  );
}

/** What a source throws when it has results and faults at once. */
export class PartialListings extends PatchbayError {
  readonly listings: readonly Listing[];

  constructor(message: string, listings: readonly Listing[], next?: NextStep) {
    super('source_failed', message, { next });
    this.listings = listings;
  }
}

interface Package {
  registry: string;
  /** With its version, where the registry's launcher takes one. */
  identifier: string;
  /** For the launcher. */
  runtimeArgs?: string[];
  /** For the server. */
  args: string[];
  variables: string[];
}

/** The usual command for a package, or `undefined` for a kind that we cannot start. */
export function launchOf({
  registry,
  identifier,
  runtimeArgs = [],
  args,
  variables,
}: Package): { command: string; args: string[] } | undefined {
  if (registry === 'npm') {
    return {
      command: 'npx',
      args: ['-y', ...runtimeArgs.filter((each) => each !== '-y'), identifier, ...args],
    };
  }
  if (registry === 'pypi') return { command: 'uvx', args: [...runtimeArgs, identifier, ...args] };
  if (registry !== 'oci') return undefined;
  const options = [
    ...variables.flatMap((name) => ['-e', name]),
    ...runtimeArgs.filter((each) => !['run', '-i', '--rm'].includes(each)),
  ];
  return { command: 'docker', args: ['run', '-i', '--rm', ...options, identifier, ...args] };
}

export function secretNeeds(secrets: readonly string[]): string[] {
  if (secrets.length === 0) return [];
  return [`The secret ${secrets.join(', ')}, in an environment credential.`];
}

/** What a person must provide before a package can start. */
export function packageNeeds(
  args: readonly string[],
  secrets: readonly string[],
  settings: readonly string[],
): string[] {
  const needs: string[] = [];
  const blanks = args.flatMap((argument) => argument.match(/<[^<>]+>/g) ?? []);
  if (blanks.length > 0) needs.push(`A value for ${blanks.join(', ')} in args.`);
  needs.push(...secretNeeds(secrets));
  if (settings.length > 0) {
    needs.push(`The setting ${settings.join(', ')} in env, where it applies.`);
  }
  needs.push('Consent to run the command on their computer.');
  return needs;
}
