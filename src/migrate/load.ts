import { existsSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { entriesOf, isFolder } from '../bundles/find.js';
import { parseValue } from '../config/edit/document.js';
import { eachOperation } from '../config/json-patch.js';
import type { Context } from '../context.js';
import { readText } from '../system/encoding.js';
import { codeOf, explain, invalidInput, PatchbayError } from '../system/errors.js';
import { applyOperations, parseOperations } from '../write/operations.js';
import { defineMigration, type Migration } from './migration.js';

async function fromPatch(context: Context, file: string, id: string): Promise<Migration> {
  const operations = parseOperations(
    await parseValue(await readText(file), file, context.limits),
    context.limits,
  );
  eachOperation(operations, context.limits, () => {}); // A malformed patch is refused once, and not once for each agent.
  return {
    id,
    up(config) {
      try {
        const patched = applyOperations(context, config, operations, []);
        for (const key of Object.keys(config)) delete config[key];
        Object.assign(config, patched);
      } catch (error) {
        // The patch is for the agents that have this server.
        if (codeOf(error) !== 'unknown_server') throw error;
      }
    },
  };
}

async function fromModule(file: string, id: string): Promise<Migration> {
  const { default: exported } = await import(pathToFileURL(resolve(file)).href);
  if (!exported)
    throw invalidInput(
      'It has no default export.',
      'Write: export default defineMigration({id, up}).',
    );
  return defineMigration(
    typeof exported === 'function' ? { id, up: exported } : { id, ...exported },
  );
}

/** The migrations in a file or a folder, in name order. One without an id of its own has its file's name. */
export async function loadMigrations(context: Context, path: string): Promise<Migration[]> {
  if (!existsSync(path))
    throw new PatchbayError('file_error', `There is no file or folder ${path}.`, {
      hint: 'Check the path.',
    });
  const isMigration = (file: string): boolean =>
    /\.([cm]?js|m?ts|jsonc?)$/.test(file) &&
    !/^(package(-lock)?|tsconfig)\.json$|\.d\.m?ts$/.test(basename(file));
  const files = isFolder(path) ? entriesOf(path).filter(isMigration) : [path];
  if (files.length === 0)
    throw invalidInput(
      `${path} holds no migrations.`,
      'A migration is an .mjs or .js module, or a .json patch.',
    );
  const migrations: Migration[] = [];
  for (const file of files) {
    const id = basename(file, extname(file));
    try {
      migrations.push(
        await (/\.jsonc?$/.test(file) ? fromPatch(context, file, id) : fromModule(file, id)),
      );
    } catch (cause) {
      const hint =
        cause instanceof SyntaxError && file.endsWith('.js')
          ? 'If it is an ES module, name it .mjs.'
          : 'No agent was changed.';
      throw new PatchbayError(
        'invalid_input',
        `The migration ${file} cannot be loaded: ${explain(cause)}`,
        {
          hint,
          cause,
        },
      );
    }
  }
  return migrations;
}
