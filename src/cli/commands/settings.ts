import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { invalidInput } from '../../system/errors.js';
import { compact } from '../../system/json.js';
import { DEFAULT_LIMITS } from '../../system/limits.js';
import { offerNearest, quote } from '../../system/text.js';
import type { Cli } from '../cli.js';
import { usageError } from '../cli.js';
import { table } from '../output.js';
import {
  changeSettings,
  DAY_SETTINGS,
  isCount,
  LIST_SETTINGS,
  readSettings,
  type Settings,
  settingsFile,
  TEXT_SETTINGS,
} from '../settings.js';

const KEYS: string[] = [
  ...LIST_SETTINGS,
  ...TEXT_SETTINGS,
  ...Object.keys(DEFAULT_LIMITS).map((name) => `limits.${name}`),
];
const PATHS = ['bundles', 'catalogs', 'caFile', 'sandboxCommand'];

function print(cli: Cli, settings: Settings): void {
  const { bundlesFor: _order, ...shown } = settings;
  const { limits = {}, ...rest } = shown;
  const rows = [
    ...Object.entries(rest).flatMap(([key, value]) =>
      [value].flat().map((each) => [key, String(each)]),
    ),
    ...Object.entries(limits).map(([name, value]) => [`limits.${name}`, String(value)]),
  ];
  cli.print(shown, () =>
    table(
      ['SETTING', 'VALUE'],
      rows,
      `Nothing is saved in ${settingsFile(cli.core.home)}.`,
      `The keys: ${[...LIST_SETTINGS, ...TEXT_SETTINGS].join(', ')}, limits.*`,
    ),
  );
}

function changed(
  settings: Settings,
  key: string,
  how: 'add' | 'set' | 'remove',
  given: string[],
): Settings {
  if (!KEYS.includes(key)) {
    throw usageError(`There is no setting ${quote(key)}.${offerNearest(key, KEYS)}`);
  }
  const values = PATHS.includes(key) ? given.map((path) => resolve(path)) : given;
  const missing =
    how !== 'remove' && PATHS.includes(key) && values.find((path) => !existsSync(path));
  if (missing) throw invalidInput(`There is no ${missing}.`, 'Check the path.');
  const list = LIST_SETTINGS.find((each) => each === key);
  if (list) {
    const held = how === 'set' ? [] : (settings[list] ?? []);
    const next =
      how === 'remove'
        ? held.filter((each) => values.length > 0 && !values.includes(each))
        : [...new Set([...held, ...values])];
    return compact({ ...settings, [key]: next.length > 0 ? next : undefined });
  }
  if (values.length > 1) throw usageError(`${key} takes one value.`);
  const value = how === 'remove' ? undefined : values[0];
  if (key === 'audit' && value !== undefined && !['on', 'off'].includes(value)) {
    throw usageError('audit takes "on" or "off".');
  }
  const isLimit = key.startsWith('limits.');
  const counts = isLimit || DAY_SETTINGS.some((each) => each === key);
  if (counts && value !== undefined && !isCount(value)) {
    throw usageError(`${key} takes a whole number above 0.`);
  }
  if (!isLimit) return compact({ ...settings, [key]: value });
  return {
    ...settings,
    limits: compact({ ...settings.limits, [key.slice('limits.'.length)]: value && Number(value) }),
  };
}

const changing =
  (how: 'add' | 'set' | 'remove') =>
  async (cli: Cli, key: string, values: string[]): Promise<void> =>
    print(
      cli,
      await changeSettings(cli.core.home, (settings) => changed(settings, key, how, values)),
    );

export const add = changing('add');
export const set = changing('set');
export const remove = changing('remove');

/** Also saves the folders, catalogs and hosts that are given as flags. */
export async function show(cli: Cli): Promise<void> {
  const { bundles, catalog: catalogs, allowHost: allowHosts, bundleEnv } = cli.flags;
  for (const [key, values] of Object.entries({ bundles, catalogs, allowHosts, bundleEnv })) {
    if (values) {
      await changeSettings(cli.core.home, (settings) => changed(settings, key, 'add', values));
    }
  }
  print(cli, await readSettings(cli.core.home));
}
