import type { CredentialInput } from './config/credential-kinds.js';
import type { AgentConfig } from './config/schema.js';
import type { Context } from './context/context.js';
import type { CredentialInfo } from './context/credential.js';
import type { Answer, PersonRequest } from './context/questions.js';
import { asModel } from './core.js';
import { addCredential } from './credentials/manage.js';
import type { RemovedCredential } from './credentials/usage.js';
import { removeAndRevoke } from './credentials/usage.js';
import type { CredentialChange, ReplacedCredential } from './policy/replace-credential.js';
import { replaceAndTry } from './policy/replace-credential.js';
import type { FinishedLogin, LoginOptions, StartedLogin } from './requests/login.js';
import { answerRequest, getRequest, pendingRequests } from './requests/requests.js';
import type { Skill } from './skills/skills.js';
import { builderSkill } from './skills/skills.js';
import { manyListeners } from './system/async.js';
import type { BuilderTools } from './tools/results.js';
import { createTools } from './tools/tools.js';
import type { ConfigEditor } from './write/editor.js';
import { configEditor } from './write/editor.js';

/**
 * `skill` and `tools` are for the model. The rest is for the person, and must never be within a
 * model's reach.
 */
export interface Builder<Config extends object = AgentConfig> {
  readonly skill: Skill;
  readonly tools: BuilderTools;
  readonly config: ConfigEditor<Config>;
  /** This agent's requests that wait for an answer. */
  requests(): Promise<PersonRequest[]>;
  request(requestId: string): Promise<PersonRequest>;
  /**
   * After this, the call that asked goes through. Throws for an answer that does not fit, and
   * leaves the request open.
   */
  answer(requestId: string, answer: Answer): Promise<PersonRequest>;
  credentials: {
    list(): Promise<CredentialInfo[]>;
    add(credential: CredentialInput): Promise<CredentialInfo>;
    /** Keeps the id, so no config has to change. */
    replace(
      id: string,
      change: CredentialChange<CredentialInput['secret']>,
    ): Promise<ReplacedCredential>;
    /** Removes it even if agents use it, and names those. */
    remove(id: string): Promise<RemovedCredential>;
  };
  /** Gives the page at which the person logs in. */
  startOAuth(options: LoginOptions): Promise<StartedLogin>;
  /** Takes the URL that the browser came back to, stores the credential, and answers its request. */
  finishOAuth(callbackUrl: string | URL): Promise<FinishedLogin>;
  /** Cancels this builder's running calls. */
  close(): Promise<void>;
}

/** A builder for a context that has the person's trust. */
export function builderFor(person: Context): Builder {
  const oauth = () => import('./requests/login.js');
  const closing = manyListeners();
  const model = asModel(person);
  // A host names each builder's actor itself, so that name stands for its model too.
  if (person.actor !== person.trust.name) model.actor = person.actor;
  let skill: Skill | undefined;
  return {
    get skill() {
      skill ??= builderSkill(person);
      return skill;
    },
    tools: createTools(model, closing.signal),
    config: configEditor(person, closing.signal),
    async requests() {
      return (await pendingRequests(person)).filter(({ agent }) => agent === person.agent);
    },
    request: (requestId) => getRequest(person, requestId),
    answer: (requestId, answer) => answerRequest(person, requestId, answer),
    credentials: {
      list: () => person.credentials.list(),
      add: (credential) => addCredential(person, credential),
      replace: (id, change) => replaceAndTry(person, id, change),
      remove: (id) => removeAndRevoke(person, id),
    },
    startOAuth: async (options) => (await oauth()).startOAuth(person, options),
    finishOAuth: async (callbackUrl) => (await oauth()).finishOAuth(person, callbackUrl),
    close: async () => closing.abort(),
  };
}
