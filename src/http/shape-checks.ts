// Types only. The compiler refuses this file when the core and the contract drift apart.
import type * as z from 'zod';
import type { CredentialInfo } from '../context/credential.js';
import type { PersonRequest, Question } from '../context/questions.js';
import type { RemovedCredential } from '../credentials/usage.js';
import type { VerifyResult } from '../mcp/verify/result.js';
import type { AccessReport, CheckReport } from '../policy/check.js';
import type { ReplacedCredential } from '../policy/replace-credential.js';
import type { SearchResult } from '../registry/result.js';
import type { StartedLogin } from '../requests/login.js';
import type { AuditPage } from '../store/audit/read.js';
import type { AgentReport } from '../write/drift.js';
import type { Revision } from '../write/history.js';
import type { LockReport } from '../write/lock.js';
import type { Written } from '../write/result.js';
import type * as person from './person-shapes.js';
import type * as shapes from './shapes.js';

type Keys<T> = T extends unknown ? keyof T : never;
type ValueAt<T, Key> = T extends unknown ? T[Key & keyof T] : never;

/** The names of the fields, at any depth, that the core gives and the contract lacks. */
type Undescribed<Given, Shape> = unknown extends Shape
  ? never
  : Given extends readonly (infer Item)[]
    ? Undescribed<Item, ValueAt<Shape, number>>
    : Given extends object
      ? string extends keyof Given
        ? never
        : {
            [Key in keyof Given]-?: Key extends Keys<Shape>
              ? Undescribed<Given[Key], ValueAt<Shape, Key>>
              : Key;
          }[keyof Given]
      : never;

type Fits<Given extends z.output<Shape>, Shape> = Undescribed<Given, z.output<Shape>>;
type None<Fields extends never> = Fields;
/** A config is the host's, and may hold anything. */
type AnyWritten = Omit<Written, 'config'> & { config: Record<string, never> };
/** Only a host's `ask` is told of a problem. */
type Request = Question & Omit<PersonRequest, 'problem' | 'kind'>;

export type Checks = [
  None<Fits<AccessReport, typeof shapes.accessReport>>,
  None<Fits<SearchResult, typeof shapes.searchResult>>,
  None<Fits<VerifyResult, typeof shapes.verifyResult>>,
  None<Fits<AgentReport, typeof shapes.agentReport>>,
  None<Fits<LockReport, typeof shapes.lockReport>>,
  None<Fits<CheckReport, typeof shapes.checkReport>>,
  None<Fits<AnyWritten, typeof shapes.written>>,
  None<Fits<Revision, typeof shapes.revision>>,
  None<Fits<AuditPage, typeof shapes.auditPage>>,
  None<Fits<CredentialInfo, typeof person.credential>>,
  None<Fits<ReplacedCredential, typeof person.replacedCredential>>,
  None<Fits<RemovedCredential, typeof person.removedCredential>>,
  None<Fits<StartedLogin, typeof person.startedLogin>>,
  None<Fits<Request, typeof person.request>>,
];
