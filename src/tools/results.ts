import type { AgentConfig } from '../config/schema.js';
import type { SearchResults } from '../registry/search.js';
import type { PersonRequest } from '../requests/questions.js';
import { pendingHint } from '../requests/requests.js';
import type { ResultCode } from '../system/codes.js';
import type { Warning } from '../system/errors.js';
import { compact } from '../system/json.js';
import type { Failure, VerifyResult } from '../verify/result.js';
import type { Refused, WriteResult } from '../write/result.js';
import type { BuilderTool } from './define.js';

/** The person has been asked, and has not answered yet. */
export interface Pending {
  pending: true;
  requestId: string;
  url?: string;
  hint: string;
}

export interface Skipped {
  skipped: true;
}

export interface ChosenCredential {
  credentialId: string;
  credentialName: string;
  credentials: Record<string, { id: string; name: string }>;
}

export interface ConfigRead<Code extends string = string> {
  ok: true;
  /** With secrets masked. */
  config: AgentConfig;
  configHash: string;
  warnings?: Warning<Code>[];
}

/** The six tools, by name. `Done` is what every result that is no failure has besides. */
export type BuilderTools<Code extends string = string, Done = unknown> = {
  search_mcp_servers: BuilderTool<
    (Done & SearchResults<Code>) | (Failure<Code> & { results: never[] })
  >;
  ask_credential: BuilderTool<
    (Done & OneOf<ChosenCredential, Skipped>) | (Done & Pending) | Failure<Code>
  >;
  ask_question: BuilderTool<
    (Done & OneOf<{ values: string[] }, Skipped>) | (Done & Pending) | Failure<Code>
  >;
  verify_mcp_server: BuilderTool<VerifyResult<Code>>;
  read_config: BuilderTool<ConfigRead<Code> | Refused<Code>>;
  patch_config: BuilderTool<WriteResult<Code>>;
};

/** Under `createPatchbay`, every result has `ok`. */
export type PatchbayTools = BuilderTools<ResultCode, { ok: true }>;

/** Either of two shapes, in which the other's members can be read and are `undefined`. */
export type OneOf<A, B> =
  (A & { [Key in keyof B]?: undefined }) | (B & { [Key in keyof A]?: undefined });

export function toPending(request: PersonRequest): Pending {
  const { id: requestId, url } = request;
  return compact({ pending: true, requestId, url, hint: pendingHint(request) });
}
