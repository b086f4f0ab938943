import { existsSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { entriesOf, isFolder } from '../../bundles/find.js';
import { parseValue } from '../../config/edit/document.js';
import { eachOperation } from '../../config/json-patch.js';
import type { Caller } from '../../context/context.js';
import { readText } from '../../system/encoding.js';
import { codeOf, explain, invalidInput, PatchbayError } from '../../system/errors.js';
import { applyOperations, parseOperations } from '../operations.js';
import { defineMigration, type Migration } from './migration.js';

async function fromPatch(context: Caller, file: string, id: string): Promise<Migration> {
  const value = await parseValue(await readText(file), file, context.limits);
  const operations = parseOperations(value, context.limits);
  // A malformed patch is refused once here, and not once for each agent.
  eachOperation(operations, context.limits, () => {});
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
  if (!exported) {
    throw invalidInput(
      'It has no default export.',
      'Write: export default defineMigration({id, up}).',
    );
  }
  return defineMigration(
    typeof exported === 'function' ? { id, up: exported } : { id, ...exported },
  );
}

async function fromFile(context: Caller, file: string): Promise<Migration> {
  const id = basename(file, extname(file));
  try {
    return await (/\.jsonc?$/.test(file) ? fromPatch(context, file, id) : fromModule(file, id));
  } catch (cause) {
    const mayBeEsModule = cause instanceof SyntaxError && file.endsWith('.js');
    const hint = mayBeEsModule ? 'If it is an ES module, name it .mjs.' : 'No agent was changed.';
    const message = `The migration ${file} cannot be loaded: ${explain(cause)}`;
    throw new PatchbayError('invalid_input', message, { hint, cause });
  }
}

/**
 * The migrations in a file or a folder, in name order. One without an id of its own has its file's
 * name.
 */
export async function loadMigrations(context: Caller, path: string): Promise<Migration[]> {
  if (!existsSync(path)) {
    throw new PatchbayError('file_error', `There is no file or folder ${path}.`, {
      hint: 'Check the path.',
    });
  }
  const isMigration = (file: string): boolean =>
    /\.([cm]?js|m?ts|jsonc?)$/.test(file) &&
    !/^(package(-lock)?|tsconfig)\.json$|\.d\.m?ts$/.test(basename(file));
  const files = isFolder(path) ? entriesOf(path).filter(isMigration) : [path];
  if (files.length === 0) {
    throw invalidInput(
      `${path} holds no migrations.`,
      'A migration is an .mjs or .js module, or a .json patch.',
    );
  }
  const migrations: Migration[] = [];
  for (const file of files) migrations.push(await fromFile(context, file));
  return migrations;
}
