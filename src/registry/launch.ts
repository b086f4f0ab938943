export interface Package {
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
  if (registry === 'npm')
    return {
      command: 'npx',
      args: ['-y', ...runtimeArgs.filter((each) => each !== '-y'), identifier, ...args],
    };
  if (registry === 'pypi') return { command: 'uvx', args: [...runtimeArgs, identifier, ...args] };
  if (registry !== 'oci') return undefined;
  const options = [
    ...variables.flatMap((name) => ['-e', name]),
    ...runtimeArgs.filter((each) => !['run', '-i', '--rm'].includes(each)),
  ];
  return { command: 'docker', args: ['run', '-i', '--rm', ...options, identifier, ...args] };
}

/** What a person must provide before a package can start. */
export function packageNeeds(
  args: readonly string[],
  secrets: readonly string[],
  settings: readonly string[],
): string[] {
  const blanks = args.flatMap((argument) => argument.match(/<[^>]+>/g) ?? []);
  return [
    ...(blanks.length > 0 ? [`A value for ${blanks.join(', ')} in args.`] : []),
    ...(secrets.length > 0
      ? [`The secret ${secrets.join(', ')}, in an environment credential.`]
      : []),
    ...(settings.length > 0
      ? [`The setting ${settings.join(', ')} in env, where it applies.`]
      : []),
    'Consent to run the command on their computer.',
  ];
}
