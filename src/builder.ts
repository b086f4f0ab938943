import type { ConfigStore } from './config/store.js';
import { asModel, type Caller, openServices, type PatchbayOptions } from './core.js';
import type { CredentialInfo } from './credentials/credential.js';
import {
  addCredential,
  type NewCredential,
  removeCredential,
  replaceCredential,
} from './credentials/manage.js';
import type { Context } from './policy/refusal.js';
import type { FinishedLogin, LoginOptions, StartedLogin } from './requests/login.js';
import type { Answer, PersonRequest } from './requests/questions.js';
import { answerRequest, getRequest, pendingRequests } from './requests/requests.js';
import { builderSkill } from './skills/builder-skill.js';
import type { Skill } from './skills/skill.js';
import { invalidInput } from './system/errors.js';
import { type BuilderTools, createTools } from './tools/tools.js';

export interface BuilderOptions extends PatchbayOptions, Caller {
  config: ConfigStore;
}

/** `skill` and `tools` are for the model. The rest is for the person, and must never be within a model's reach. */
export interface Builder {
  readonly skill: Skill;
  readonly tools: BuilderTools;
  /** This agent's requests that wait for an answer. */
  requests(): Promise<PersonRequest[]>;
  request(requestId: string): Promise<PersonRequest>;
  /** After this, the call that asked goes through. Throws for an answer that does not fit, and leaves the request open. */
  answer(requestId: string, answer: Answer): Promise<PersonRequest>;
  credentials: {
    list(): Promise<CredentialInfo[]>;
    add(credential: NewCredential): Promise<CredentialInfo>;
    /** Keeps the id, so no config has to change. */
    replace(id: string, change: { secret?: unknown; name?: string }): Promise<CredentialInfo>;
    remove(id: string): Promise<void>;
  };
  /** Gives the page at which the person logs in. */
  startOAuth(options: LoginOptions): Promise<StartedLogin>;
  /** Takes the URL that the browser came back to, stores the credential, and answers the login's request. */
  finishOAuth(callbackUrl: string | URL): Promise<FinishedLogin>;
  close(): Promise<void>;
}

/** A builder for a context that has the person's trust. */
export function builderFor(person: Context, close: () => Promise<void>): Builder {
  const oauth = () => import('./requests/login.js');
  let skill: Skill | undefined;
  return {
    get skill() {
      skill ??= builderSkill(person.agentSchema);
      return skill;
    },
    tools: createTools({
      ...asModel(person),
      actor: person.actor === 'person' ? 'model' : person.actor,
    }),
    requests: async () =>
      (await pendingRequests(person)).filter(({ agent }) => agent === person.agent),
    request: (requestId) => getRequest(person, requestId),
    answer: (requestId, answer) => answerRequest(person, requestId, answer),
    credentials: {
      list: () => person.credentials.list(),
      add: (credential) => addCredential(person, credential),
      replace: (id, change) => replaceCredential(person, id, change),
      remove: (id) => removeCredential(person, id),
    },
    startOAuth: async (options) => (await oauth()).startOAuth(person, options),
    finishOAuth: async (callbackUrl) => (await oauth()).finishOAuth(person, callbackUrl),
    close,
  };
}

/** The skill and the six tools for one agent. */
export function createBuilder(options: BuilderOptions): Builder {
  if (typeof options?.config?.compareAndSwap !== 'function') {
    throw invalidInput(
      'createBuilder needs a config.',
      "For a file, give config: configFile('agent.json').",
    );
  }
  const services = openServices(options);
  return builderFor(services.contextFor(options, 'person'), services.close);
}
