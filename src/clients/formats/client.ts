import type { JsonObject } from '../../system/json.js';

/** Which tools an agent sees and which need approval. An item may hold `*`. */
export interface ToolRules {
  /** Absent for all. */
  allow?: string[];
  deny?: string[];
  ask?: string[];
  /** Exceptions to `ask`. */
  trusted?: string[];
  /** The rules spell a tool as `ruleName` does, so `a_b` also stands for `a.b`. */
  rewritten?: true;
  /** The file states a restriction that its client does not apply. */
  unenforced?: true;
}

/** A server in a form that belongs to no client. In every text, a variable is written `${NAME}`. */
export interface Portable extends ToolRules {
  name: string;
  description?: string;
  url?: string;
  /** Absent where the client detects it. */
  transport?: 'streamableHttp' | 'sse';
  headers?: Record<string, string>;
  command?: string;
  args?: string[];
  /** On export: its URL or its arguments work only with their variables filled in. */
  expand?: true;
  env?: Record<string, string>;
  cwd?: string;
  connectionTimeoutMs?: number;
  /** n8n's reference to a secret that is not in the file. */
  credential?: { authentication: string; id?: string; name?: string };
  /** Why it cannot be carried over. */
  skip?: string;
  notes?: string[];
}

/** Collects what a client's format cannot express about one server, during an export. */
export interface Losses {
  note(message: string): void;
  /** A restriction is lost, so the agent could do more in that client than it can now. */
  widens(what: 'filter' | 'approval' | 'hide'): void;
  skip(message: string): void;
  /**
   * A variable that the user must give the server in the client's own file. A value that is there
   * stays.
   */
  leaves(variable: string): void;
}

/** The folders of this computer in which clients keep their files. */
export interface Places {
  home: string;
  project: string;
  /** Application Support, AppData or .config. */
  appData: string;
  /** `XDG_CONFIG_HOME` or .config, on every system. */
  xdg: string;
  platform: string;
  env: NodeJS.ProcessEnv;
}

export interface Reading {
  /** The parsed files of `Client.beside` that exist. */
  beside: JsonObject[];
  places: Places;
}

export interface Client {
  id: string;
  /** Its usual files. */
  files(places: Places): string[];
  /** Matches a path, with forward slashes, that only this client uses. */
  path?: RegExp;
  /** Whether the document has something that only this client writes. */
  recognises?(document: JsonObject): boolean;
  /** Files with tool rules or switches, given the folder of the main one. */
  beside?(folder: string, places: Places): string[];
  /** What only some clients can express. An export reports the loss of it to the others. */
  holds?: { connectionTimeout?: true; variableDefaults?: true };
  /** It fills in no variable in a URL or in arguments. */
  literalAddress?: true;
  /** It knows a server by its `ruleName`, so two names can stand for the same one. */
  rewritesNames?: true;
  /** The client as it reads this file, where its editions differ. */
  editionFor?(file: string): Client | undefined;
  /** The key of its map of servers. */
  container: string;
  read(document: JsonObject, reading: Reading): Portable[];
  /** Puts the server into the document, keeping whatever else is there. */
  write(document: JsonObject, server: Portable, losses: Losses): void;
}
