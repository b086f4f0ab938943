import { delimiter, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import type { Start } from '../code/installer.js';
import type { StdioEntry } from '../config/entry.js';
import { within } from '../system/async.js';
import {
  type Environment,
  inheritedEnvironment,
  isOwnVariable,
  matchingEnvironment,
  minimalEnvironment,
  pickEnvironment,
  replaceReferences,
} from '../system/environment.js';
import { PatchbayError } from '../system/errors.js';
import { stringifyExact } from '../system/exact-json.js';
import { findProgram } from '../system/find-program.js';
import { mapValues, own, parseJsonOr } from '../system/json.js';
import { holdsSecret, secretsIn } from '../system/mask.js';
import { type Command, startProcess } from '../system/process.js';
import { redact, redactPart } from '../system/redact.js';
import { sandboxHint, withOwn } from '../system/sandbox/grants.js';
import { filesOfProgram } from '../system/sandbox/programs.js';
import { cleanText, quote, stripInvisible } from '../system/text.js';
import type { Channel, ChannelEvents, SessionSettings } from './channel.js';
import { LOOSE_JSON_RPC, toMessage } from './json-rpc-repair.js';
import { lineReader, withExactData } from './message-text.js';
import { sizeGate } from './size-gate.js';

const EXIT_PATIENCE_MS = 300;

const KEPT_CHARS = 65_536;
const SHOWN_CHARS = 300;
const SHOWN_CAUSE_CHARS = 160;
const USAGE = /^\s*(usage|options|flags|commands)\b/i;
const COMPLAINT = /(error|exception|fatal|panic)\]?(:| \[)|^\W{0,3}(error|fatal)\b/i;

function unavailable(name: string): PatchbayError {
  const hint = isOwnVariable(name)
    ? 'PATCHBAY_* variables are never passed on.'
    : `Set ${name}, or put the value in an environment credential.`;
  const message = `The entry refers to \${${name}}, which is not available.`;
  return new PatchbayError('invalid_input', message, { hint });
}

/** Behind `run`, a server gets what the client would have given it, unless a sandbox confines it. */
function environmentFor(
  { client, sandbox, access }: SessionSettings,
  named: Environment,
): Environment {
  if (sandbox) return minimalEnvironment(named);
  if (client.onStderr) return { ...inheritedEnvironment(), ...named };
  // Without a proxy's login it would reach nothing. A registry's is only for installing.
  const addresses = matchingEnvironment([/^(https?|all)_proxy$/i]);
  access.secrets.push(
    ...Object.values(addresses).flatMap(
      (each) => /([^/]*?:([^/]+))@/.exec(each.replace(/^\w+:\/\//, ''))?.slice(1) ?? [],
    ),
  );
  const minimal = minimalEnvironment(named);
  return mapValues(minimal, (value, name) => named[name] ?? addresses[name] ?? value);
}

/** The entry's variables and arguments with `${VAR}` filled in. A value that may be a secret is noted as one. */
function filledIn(
  { env = {}, args = [], expand }: StdioEntry,
  settings: SessionSettings,
  events: ChannelEvents,
): { env: Environment; args: string[] } {
  const { access } = settings;
  function valueFor(key: string, name: string, fallback: string | undefined): string {
    const fromCredential = own(access.variables, name) as string | undefined;
    const value = fromCredential ?? pickEnvironment([name])[name];
    if (value === undefined && fallback === undefined) throw unavailable(name);
    const filled = value || (fallback ?? '');
    for (const secret of secretsIn([{ env: { [key]: filled } }, { env: { [name]: filled } }])) {
      access.secrets.push(secret);
    }
    return filled;
  }
  const resolved = mapValues(env, (text, key) =>
    replaceReferences(text, (_reference, name, fallback) => valueFor(key, name, fallback)),
  );
  function resolveArgument(_reference: string, name: string, fallback: string | undefined): string {
    const value = valueFor(name, name, fallback);
    if (Object.hasOwn(access.variables, name) || holdsSecret(name, value)) {
      const message =
        `\${${name}} puts a secret into the arguments, which other users of this computer can see. ` +
        'Pass it in env if the server allows that.';
      events.warn({ code: 'secret_in_arguments', message });
    }
    return value;
  }
  return {
    env: environmentFor(settings, { ...resolved, ...access.variables }),
    args: expand ? args.map((text) => replaceReferences(text, resolveArgument)) : args,
  };
}

function asPinned(spec: Command, start: Start | undefined): Command {
  if (!start) return spec;
  const { command, args, bin } = start;
  const env = bin ? { ...spec.env, PATH: `${bin}${delimiter}${spec.env.PATH ?? ''}` } : spec.env;
  return { ...spec, command, args: args(spec.args), env };
}

/** The command with its own program in sight. Its folder and arguments grant nothing. */
function confined(spec: Command, { sandbox, start }: SessionSettings): Command {
  if (!sandbox) return spec;
  const { command, cwd = '.' } = spec;
  const program = command.includes('/') ? resolve(cwd, command) : findProgram(command);
  return {
    ...spec,
    sandbox: withOwn(sandbox, [
      ...filesOfProgram(program),
      ...(start?.folder ? [start.folder] : []),
    ]),
  };
}

/**
 * Our own transport, since the SDK's ends only the direct child and stops at the first line that is
 * not JSON.
 */
export async function openStdioChannel(
  entry: StdioEntry,
  settings: SessionSettings,
  events: ChannelEvents,
): Promise<Channel> {
  const { command, cwd } = entry;
  const { args, env } = filledIn(entry, settings, events);
  // The policy has seen only the references.
  if (entry.expand && settings.policy.deniesCommand(command, args)) {
    const message = 'With its variables filled in, the command is one that the policy denies.';
    throw new PatchbayError('policy_denied', message);
  }
  const running = await startProcess(
    confined(asPinned({ command, args, cwd, env }, settings.start), settings),
  );
  const { stdin, stdout, stderr } = running.child;
  const stderrLog = new StderrLog();
  const readLines = lineReader(sizeGate(events, settings.limits), readLine);

  const transport: Transport = {
    async start() {
      stdout.setEncoding('utf8').on('data', read);
    },
    send: async (message) => void stdin.write(`${stringifyExact(message)}\n`),
    close: async () => {},
  };

  function readLine(line: string): void {
    // A banner without a line break ends up in front of the first message.
    const start = Math.max(line.search(/\{\s*"(jsonrpc|id|result)"/), 0);
    const whole = parseJsonOr(withExactData(line));
    const values = [whole ?? parseJsonOr(withExactData(line.slice(start)))].flat();
    const messages = values.flatMap((value) => toMessage(value) ?? []);
    if (whole === undefined || messages.length === 0) {
      events.warn({
        code: 'stdout_noise',
        message: 'The server prints other text on stdout. Stricter clients will fail.',
      });
    } else if (messages[0] !== values[0]) {
      events.warn(LOOSE_JSON_RPC);
    }
    for (const message of messages) transport.onmessage?.(message as JSONRPCMessage);
  }

  function read(chunk: string): void {
    try {
      events.received(Buffer.byteLength(chunk));
    } catch {
      stdout.destroy();
      return;
    }
    readLines(chunk);
  }

  stderr.setEncoding('utf8').on('data', (chunk: string) => stderrLog.add(chunk));
  const { onStderr } = settings.client;
  if (onStderr) {
    // By lines, so that no secret is cut in two.
    createInterface(stderr).on('line', (line) => onStderr(redact(line, settings.access.secrets)));
  }
  void running.exited.then(async (code) => {
    // A launcher may exit and leave the server running on its pipes.
    await (code === 0 ? running.closed : within(running.closed, EXIT_PATIENCE_MS));
    const how = code < 0 ? 'was ended by a signal' : `exited with code ${code}`;
    const hint = 'Run the command in a terminal to see what it needs.';
    events.broken(new PatchbayError('spawn_failed', `${quote(command)} ${how}.`, { hint }));
  });

  return {
    transport,
    explain(error) {
      const said = stderrLog.summary(settings.access.secrets);
      const { sandbox } = settings;
      const isOfProcess = sandbox && ['spawn_failed', 'timeout'].includes(error.code);
      if (!said && !isOfProcess) return error;
      const message = said ? `${error.message} ${said}` : error.message;
      if (!isOfProcess) return new PatchbayError(error.code, message, error.details);
      const hint = [sandboxHint(sandbox, message), error.details.hint].join(' ').trim();
      return new PatchbayError(error.code, message, { ...error.details, hint });
    },
    async close() {
      stdin.end();
      await within(running.closed, EXIT_PATIENCE_MS);
      await running.stop();
    },
  };
}

/** The line that says what went wrong, before any usage text that would push it out of sight. */
function causeIn(text: string): string | undefined {
  const lines = text.split('\n').filter((line) => line.trim());
  const usageAt = lines.findIndex((line) => USAGE.test(line));
  const before = usageAt < 0 ? lines : lines.slice(0, usageAt);
  const complaint = before.find((line) => COMPLAINT.test(line));
  return complaint ?? (usageAt < 0 ? lines[0] : before.at(-1));
}

/** Other sentences follow it, and must not read as the server's. */
const withStop = (text: string): string => (/[.!?…]$/.test(text) ? text : `${text}.`);

/** Keeps the start and the end of what a process prints on stderr. */
class StderrLog {
  private head = '';
  private tail = '';
  private length = 0;

  add(chunk: string): void {
    this.head += chunk.slice(0, KEPT_CHARS - this.head.length);
    this.tail = (this.tail + chunk).slice(-KEPT_CHARS);
    this.length += chunk.length;
  }

  /** A sentence or two for an error message, or nothing if nothing was printed. */
  summary(secrets: readonly string[]): string {
    const masked = (text: string, lost: 'start' | 'end'): string =>
      this.length > KEPT_CHARS
        ? redactPart(stripInvisible(text), secrets, lost)
        : redact(stripInvisible(text), secrets);
    const tail = cleanText(masked(this.tail, 'start'), Number.POSITIVE_INFINITY);
    const ending = tail.slice(-SHOWN_CHARS);
    const cause = cleanText(causeIn(masked(this.head, 'end')) ?? '', SHOWN_CAUSE_CHARS);
    if (ending.includes(cause)) return ending && `Its stderr ends: ${withStop(ending)}`;
    const rest = ending.slice(cause.length - SHOWN_CHARS);
    return `Its stderr says: ${withStop(cause)} It ends: ${withStop(rest)}`;
  }
}
