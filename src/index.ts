export { type Builder, type BuilderOptions, createBuilder } from './builder.js';
export { defineTool, type ToolDefinition } from './bundles/tool.js';
export { configFile } from './config/file.js';
export { applyPatch, type PatchOperation } from './config/json-patch.js';
export type { AgentConfig, ServerInput } from './config/schema.js';
export { configHash } from './config/servers.js';
export type { ConfigStore } from './config/store.js';
export type { PatchbayOptions } from './core.js';
export type {
  Binding,
  Credential,
  CredentialInfo,
  CredentialStore,
} from './credentials/credential.js';
export {
  moveUrl,
  renameServer,
  renameTool,
  replaceCredential,
  requireApproval,
} from './migrate/helpers.js';
export { defineMigration, type Migration } from './migrate/migration.js';
export type { AgentOutcome, MigrationReport } from './migrate/run.js';
export { builtInCatalog } from './registry/catalog/built-in.js';
export type { Listing, SearchSource } from './registry/source.js';
export {
  type ConnectAgentOptions,
  connectAgent,
  type MigrateOptions,
  migrate,
  verifyServer,
} from './released.js';
export type { Answer, Ask, PersonRequest } from './requests/questions.js';
export type { Agent } from './runtime/agent.js';
export type { AgentTool, AgentToolResult, ApprovalRequest } from './runtime/agent-tool.js';
export { unwrapValue, wrapSchema, wrapValue } from './schemas/wrap.js';
export { jsonSchemaToCompactText } from './skills/compact-text.js';
export type { Skill } from './skills/skill.js';
export { memoryStore } from './store/memory.js';
export { sqliteStore } from './store/sqlite.js';
export type { Store } from './store/store.js';
export { PatchbayError } from './system/errors.js';
export type { BuilderTool } from './tools/define.js';
export type { VerifyResult } from './verify/result.js';
export type { WriteResult } from './write/write.js';
