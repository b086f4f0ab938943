// Types only. The compiler refuses this file when the core and the contract drift apart.
import type * as z from 'zod';
import type * as core from '../types.js';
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
type Written = Omit<core.Written, 'config'> & { config: Record<string, never> };
/** Only a host's `ask` is told of a problem. */
type Request = core.Question & Omit<core.PersonRequest, 'problem' | 'kind'>;

export type Checks = [
  None<Fits<core.ServerEntry, typeof shapes.entry>>,
  None<Fits<core.SearchResult, typeof shapes.searchResult>>,
  None<Fits<core.VerifyResult, typeof shapes.verifyResult>>,
  None<Fits<core.AgentReport, typeof shapes.agentReport>>,
  None<Fits<core.LockReport, typeof shapes.lockReport>>,
  None<Fits<core.CheckReport, typeof shapes.checkReport>>,
  None<Fits<Written, typeof shapes.written>>,
  None<Fits<core.Revision, typeof shapes.revision>>,
  None<Fits<core.AuditPage, typeof shapes.auditPage>>,
  None<Fits<core.CredentialInfo, typeof person.credential>>,
  None<Fits<core.ReplacedCredential, typeof person.replacedCredential>>,
  None<Fits<core.RemovedCredential, typeof person.removedCredential>>,
  None<Fits<core.StartedLogin, typeof person.startedLogin>>,
  None<Fits<Request, typeof person.request>>,
];
