import type { AgentConfig } from '../config/schema.js';
import type { App } from '../context/context.js';
import type { PersonRequest } from '../context/questions.js';
import type { Failure, VerifyResult } from '../mcp/verify/result.js';
import type { SearchResults } from '../registry/search.js';
import type { Warning } from '../system/errors.js';
import { compact } from '../system/json.js';
import type { Refused, WriteResult } from '../write/result.js';
import type { BuilderTool } from './define.js';
import type { ConfigPart } from './read-config.js';

/** The person has been asked, and has not answered yet. */
export interface Pending {
  pending: true;
  requestId: string;
  url?: string;
  hint: string;
}

export interface Skipped {
  skipped: true;
  hint?: string;
}

export interface ChosenCredential {
  credentialId: string;
  credentialName: string;
  credentials: Record<string, { id: string; name: string }>;
}

export interface ConfigRead extends ConfigPart {
  ok: true;
  configHash: string;
  warnings?: Warning[];
}

/** What every success has. `note` says what a compact result leaves out. */
export type Done<Result> = Result & { ok: true; note?: string };

/** The six tools, by name. */
export type BuilderTools = {
  search_mcp_servers: BuilderTool<Done<SearchResults> | (Failure & { results: never[] })>;
  ask_credential: BuilderTool<Done<OneOf<ChosenCredential, Skipped> | Pending> | Failure>;
  ask_question: BuilderTool<Done<OneOf<{ values: string[] }, Skipped> | Pending> | Failure>;
  verify_mcp_server: BuilderTool<VerifyResult>;
  read_config: BuilderTool<ConfigRead | Refused>;
  /** A compact result does not repeat the config. */
  patch_config: BuilderTool<WriteResult<AgentConfig | undefined>>;
};

/** Either of two shapes, in which the other's members can be read and are `undefined`. */
export type OneOf<A, B> =
  (A & { [Key in keyof B]?: undefined }) | (B & { [Key in keyof A]?: undefined });

export function toPending({ front }: App, request: PersonRequest): Pending {
  const { id: requestId, url } = request;
  return compact({ pending: true, requestId, url, hint: front.model.answer({ requestId, url }) });
}

export function skipped(next: string): Skipped {
  return {
    skipped: true,
    hint: `The person declined. ${next} Do not ask again unless they bring it up.`,
  };
}
