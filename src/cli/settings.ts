import { join } from 'node:path';
import { jsonFormat } from '../config/edit/json.js';
import { decodeText } from '../system/encoding.js';
import { PatchbayError } from '../system/errors.js';
import { readIfPresent, updateFile } from '../system/files.js';
import { isObject } from '../system/json.js';
import { DEFAULT_LIMITS, type Limits } from '../system/limits.js';

export const LIST_SETTINGS = [
  'bundles',
  'catalogs',
  'allowHosts',
  'bundleEnv',
  'writablePaths',
] as const;
export const DAY_SETTINGS = ['historyDays', 'auditDays'] as const;
export const TEXT_SETTINGS = [
  'caFile',
  'liveRegistry',
  'audit',
  'sandboxCommand',
  ...DAY_SETTINGS,
] as const;

export type Settings = { [key in (typeof LIST_SETTINGS)[number]]?: string[] } & {
  [key in (typeof TEXT_SETTINGS)[number]]?: string;
} & {
  limits?: Partial<Limits>;
  /** For a folder of agents, those of `bundles` that were saved for them. */
  bundlesFor?: Record<string, string[]>;
};

const FORMAT = 1;

export const isCount = (text: string): boolean => /^[1-9]\d*$/.test(text);

export const settingsFile = (home: string): string => join(home, 'settings.json');

function parse(bytes: Buffer | undefined, file: string): Settings {
  if (!bytes) return {};
  const value = jsonFormat.parse(decodeText(bytes, file).text, file, DEFAULT_LIMITS) ?? {};
  const fail = (why: string, hint = 'Mend it, or delete it to start afresh.'): Error =>
    new PatchbayError('unreadable_file', `${file} ${why}.`, { hint });
  if (!isObject(value)) throw fail('is not a JSON object');
  const { format = FORMAT, ...settings } = value;
  if (Number(format) > FORMAT) throw fail('is from a later release', 'Upgrade mcp-patchbay.');
  const isText = (each: unknown): boolean => typeof each === 'string';
  const wrong = [
    ...LIST_SETTINGS.filter(
      (key) => key in settings && !(Array.isArray(settings[key]) && settings[key].every(isText)),
    ),
    ...TEXT_SETTINGS.filter((key) => key in settings && !isText(settings[key])),
    ...DAY_SETTINGS.filter((key) => isText(settings[key]) && !isCount(String(settings[key]))),
    ...Object.entries(settings.limits ?? {})
      .filter(([key, limit]) => key in DEFAULT_LIMITS && !(typeof limit === 'number' && limit > 0))
      .map(([key]) => `limits.${key}`),
  ];
  if (!Object.values(settings.bundlesFor ?? {}).every(Array.isArray)) wrong.push('bundlesFor');
  if (wrong.length > 0) throw fail(`has a value of the wrong type for ${wrong.join(', ')}`);
  return settings;
}

export async function readSettings(home: string): Promise<Settings> {
  return parse(await readIfPresent(settingsFile(home)), settingsFile(home));
}

export async function changeSettings(
  home: string,
  change: (settings: Settings) => Settings,
): Promise<Settings> {
  const file = settingsFile(home);
  const serialise = (settings: Settings): Buffer =>
    Buffer.from(`${JSON.stringify({ format: FORMAT, ...settings }, null, 2)}\n`);
  await updateFile(file, (bytes) => serialise(change(parse(bytes, file))));
  return readSettings(home);
}
