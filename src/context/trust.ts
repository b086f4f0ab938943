import { DEFAULT_SCOPE } from '../store/store.js';

/** What a caller may do. Code asks for one of these abilities, and never who the caller is. */
export interface Trust {
  /** The actor in the history, when the caller names none. */
  name: string;
  /** A model is shown no secret, writes only where it may, and needs consent to gain access. */
  model: boolean;
  /** May start commands on this computer, and read its environment variables. */
  usesHost: boolean;
  /** May name a private address that `allowHosts` does not list. */
  reachesPrivate: boolean;
  /** May skip verification, or move a credential to another address. */
  waivesRules: boolean;
  /** The policy may admit a server by its name, since the operator chose that. */
  namesAdmit: boolean;
}

/** Whoever runs the command, or holds the REST token. */
export const OPERATOR: Trust = {
  name: 'operator',
  model: false,
  usesHost: true,
  reachesPrivate: true,
  waivesRules: true,
  namesAdmit: true,
};

/** A program that embeds the library. It is guarded, since its URLs may come from anyone. */
export const EMBEDDER: Trust = { ...OPERATOR, name: 'person', reachesPrivate: false };

/** A customer of a host. */
export const TENANT: Trust = {
  ...EMBEDDER,
  name: 'tenant',
  usesHost: false,
  waivesRules: false,
  namesAdmit: false,
};

/** The library's callers give a scope and no trust. Any scope but the default is a tenant's. */
export function trustInScope(scope: string | undefined, inDefault = EMBEDDER): Trust {
  return (scope ?? DEFAULT_SCOPE) === DEFAULT_SCOPE ? inDefault : TENANT;
}

/** A model has its own limits, and those of whomever it works for. */
export function modelFor(person: Trust): Trust {
  return { ...person, name: 'model', model: true, reachesPrivate: false, waivesRules: false };
}
