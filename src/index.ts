export { defineTool } from './bundles/tool.js';
export { configFile } from './config/file.js';
export { applyPatch } from './config/json-patch.js';
export { configHash } from './config/servers.js';
export { configView } from './config/view.js';
export { createPatchbay } from './patchbay.js';
export { builtInCatalog } from './registry/catalog/built-in.js';
export { unwrapValue, wrapSchema, wrapValue } from './schemas/wrap.js';
export { connectAgent, createBuilder, migrate, verifyServer } from './shortcuts.js';
export { jsonSchemaToCompactText } from './skills/compact-text.js';
export { memoryStore } from './store/memory.js';
export { sqliteStore } from './store/sqlite.js';
export { PatchbayError } from './system/errors.js';
export type * from './types.js';
export {
  moveUrl,
  renameServer,
  renameTool,
  replaceCredential,
  requireApproval,
} from './write/migrate/helpers.js';
export { defineMigration } from './write/migrate/migration.js';
