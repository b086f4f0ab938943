import type { AgentConfig } from '../config/schema.js';
import type { SearchResults } from '../registry/search.js';
import type { PersonRequest } from '../requests/questions.js';
import { pendingHint } from '../requests/requests.js';
import type { ResultCode } from '../system/codes.js';
import type { Warning } from '../system/errors.js';
import { compact } from '../system/json.js';
import type { Failure, VerifyResult } from '../verify/result.js';
import type { Refused, WriteResult } from '../write/result.js';
import type { ConfigPart } from './config-outline.js';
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
  hint?: string;
}

export interface ChosenCredential {
  credentialId: string;
  credentialName: string;
  credentials: Record<string, { id: string; name: string }>;
}

export interface ConfigRead<Code extends string = string> extends ConfigPart {
  ok: true;
  configHash: string;
  warnings?: Warning<Code>[];
}

/** The six tools, by name. `Done` is what every success has besides, and `Repeated` a write's `config`. */
export type BuilderTools<Code extends string = string, Done = unknown, Repeated = AgentConfig> = {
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
  patch_config: BuilderTool<WriteResult<Code, Repeated>>;
};

/** Under `createPatchbay`, every result has `ok`. */
export type PatchbayTools = BuilderTools<
  ResultCode,
  { ok: true; note?: string },
  AgentConfig | undefined
>;

/** Either of two shapes, in which the other's members can be read and are `undefined`. */
export type OneOf<A, B> =
  (A & { [Key in keyof B]?: undefined }) | (B & { [Key in keyof A]?: undefined });

export function toPending(request: PersonRequest): Pending {
  const { id: requestId, url } = request;
  return compact({ pending: true, requestId, url, hint: pendingHint(request) });
}

export function skipped(next: string): Skipped {
  return {
    skipped: true,
    hint: `The person declined. ${next} Do not ask again unless they bring it up.`,
  };
}
