import { ignoreRepeatedPresses } from './one-press.js';
import type { Waiting } from './pages/requests.js';
import './styles/base.css';
import './styles/parts.css';
import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ApiError, api, setToken } from './api.js';
import { useRequestEvents } from './events.js';
import { focusHeading, keepFocus } from './focus.js';
import { link, useAction, useLoad, useRoute } from './hooks.js';
import { AddServer } from './pages/add-server.js';
import { Agent } from './pages/agent.js';
import { Agents } from './pages/agents.js';
import { Audit } from './pages/audit.js';
import { Credentials } from './pages/credentials.js';
import { EditServer } from './pages/edit-server.js';
import { History } from './pages/history.js';
import { Requests } from './pages/requests.js';
import { ServerSettings } from './pages/server-settings.js';
import { Field, Problem } from './parts.js';

function SignIn({ done }: { done(): void }): JSX.Element {
  const [token, setTyped] = useState('');
  const { run, error } = useAction();
  const refused = error instanceof ApiError && error.status === 401;
  const submit = run(async () => {
    setToken(token.trim());
    await api('GET', '/agents?limit=1');
    done();
  });
  return (
    <main class="sign-in">
      <form class="card stack" onSubmit={submit}>
        <img src="icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to patchbay</h1>
        <p class="muted">
          The token is <code>PATCHBAY_TOKEN</code>, or the one that <code>patchbay serve</code>{' '}
          named when it started.
        </p>
        <Field label="Token" value={token} set={setTyped} secret />
        <Problem error={refused ? new Error('That token was not accepted.') : error} />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}

/** Loading the page anew also drops the drafts, and whatever else it holds. */
function signOut(): void {
  setToken('');
  location.reload();
}

function Console(): JSX.Element {
  const [section = '', id, page, server] = useRoute();
  const pending = useLoad(() => api<Waiting>('GET', '/requests'), section);
  useRequestEvents(pending.reload);
  const { requests = [], ofUsers = [] } = pending.value ?? {};

  function content(): JSX.Element {
    if (section === 'requests') {
      return <Requests key={id} waiting={pending} first={id} />;
    }
    if (section === 'credentials') return <Credentials />;
    if (section === 'audit') return <Audit />;
    if (!id) return <Agents />;
    if (page === 'add') return <AddServer key={id} agent={id} />;
    if (page === 'history') return <History key={id} agent={id} />;
    if (page === 'settings' && server) {
      return <ServerSettings key={`${id}/${server}`} agent={id} name={server} />;
    }
    return server ? (
      <EditServer key={`${id}/${server}`} agent={id} name={server} />
    ) : (
      <Agent key={id} agent={id} />
    );
  }
  const tab = (name: string, label: string, waiting = 0): JSX.Element => (
    <a href={link(name)} aria-current={(section || 'agents') === name ? 'page' : undefined}>
      {label}
      {waiting > 0 && <span class="count">{waiting}</span>}
    </a>
  );
  return (
    <>
      <header class="top">
        <a class="brand" href={link('agents')}>
          <img src="icon.svg" alt="" width="26" height="26" />
          <span>patchbay</span>
        </a>
        <nav aria-label="Sections">
          {tab('agents', 'Agents')}
          {tab('requests', 'Requests', requests.length + ofUsers.length)}
          {tab('credentials', 'Credentials')}
          {tab('audit', 'Audit')}
        </nav>
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main class="stack">{content()}</main>
    </>
  );
}

function App(): JSX.Element {
  const [signedIn, setSignedIn] = useState(true);
  useEffect(() => addEventListener('unauthorized', () => setSignedIn(false)), []);
  useEffect(() => {
    if (signedIn) focusHeading();
    else document.querySelector<HTMLElement>('.sign-in input')?.focus();
  }, [signedIn]);
  function resume(): void {
    setSignedIn(true);
    dispatchEvent(new Event('signed-in'));
  }
  // The console is only hidden, so that what was typed into it is still there afterwards.
  return (
    <>
      {!signedIn && <SignIn done={resume} />}
      <div hidden={!signedIn}>
        <Console />
      </div>
    </>
  );
}

/** Whether the address held a token, which then leaves it. */
function takeToken(): boolean {
  const given = /^#token=(.+)$/.exec(location.hash)?.[1];
  if (!given) return false;
  setToken(given);
  history.replaceState(null, '', location.pathname);
  return true;
}

takeToken();
// Pasted into a tab that shows the console, such an address does not load the page.
addEventListener('hashchange', () => takeToken() && location.reload());
keepFocus();
ignoreRepeatedPresses();
render(<App />, document.body);
