import type { Policy } from '../../context/policy.js';

/** A project file as it was read. Every path is absolute, and `root` is a real one. */
export interface Project {
  file: string;
  root: string;
  agents: string[];
  bundles: string[];
  catalogs: string[];
  policy: Policy;
  clients: string[];
  /** The servers that clients reach themselves, and not through `patchbay run`. */
  direct: string[];
  /** The servers whose entries in the clients' files are the person's own again. */
  ejected: string[];
}
