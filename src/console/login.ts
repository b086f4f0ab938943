import { useRef, useState } from 'preact/hooks';
import type { StartedLogin } from '../http/client/contract.js';
import { ApiError, api } from './api.js';
import { useInterval } from './hooks.js';
import type { PersonRequest } from './types.js';

const POLL_MS = 700;
const EXPIRED = 'The login has expired. Nothing has changed.';

/** `mayPass`: the request is still open, so a login in another tab can still answer it. */
type Outcome = { credentialId?: string; failure?: string; mayPass?: boolean };

type Progress = { isWaiting?: boolean; failure?: string; warnings?: StartedLogin['warnings'] };

async function outcomeOf(requestId: string): Promise<Outcome> {
  try {
    const { status, credentialId, login } = await api<PersonRequest>(
      'GET',
      `/requests/${requestId}`,
    );
    if (status === 'answered' && credentialId) return { credentialId };
    if (status === 'pending') return { failure: login ? login.failure : EXPIRED, mayPass: true };
    return { failure: login?.failure ?? 'The login was denied. Nothing has changed.' };
  } catch (error) {
    return error instanceof ApiError && error.status === 404
      ? { failure: EXPIRED }
      : { mayPass: true };
  }
}

/** Opens logins in other tabs, and follows all of them, since the person may finish any. */
export function useLogin(
  loggedIn: (credentialId: string) => void,
): Progress & { start(options: object): Promise<void> } {
  const [state, setState] = useState<Progress>({});
  const followed = useRef<string[]>([]);
  const isLooking = useRef(false);

  useInterval(async () => {
    const ids = followed.current;
    if (ids.length === 0 || isLooking.current) return;
    isLooking.current = true;
    const outcomes = await Promise.all(ids.map(outcomeOf));
    isLooking.current = false;
    // A login that began meanwhile makes these replies stale.
    if (followed.current !== ids) return;
    const given = outcomes.find((each) => each.credentialId)?.credentialId;
    followed.current = given ? [] : ids.filter((_, i) => outcomes[i]?.mayPass);
    const failure = outcomes.findLast((each) => each.failure)?.failure;
    if (given) {
      // Each further try opened a request of its own, which would go on waiting under Requests.
      for (const id of ids.filter((_, i) => outcomes[i]?.mayPass)) {
        api('POST', `/requests/${id}/answer`, { skipped: true }).catch(() => {});
      }
      setState({});
      loggedIn(given);
    } else if (failure) setState({ failure });
  }, POLL_MS);

  async function start(options: object): Promise<void> {
    const { authorizationUrl, requestId, warnings } = await api<StartedLogin>(
      'POST',
      '/oauth/start',
      options,
    );
    followed.current = [...new Set([...followed.current, requestId])];
    setState({ isWaiting: true, warnings });
    open(authorizationUrl, '_blank', 'noopener');
  }

  return { ...state, start };
}
