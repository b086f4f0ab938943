import { codeChanged, codeKey } from '../../code/code.js';
import { hashFiles } from '../../code/files.js';
import { isRemote } from '../../config/entry.js';
import { connectionKey } from '../../config/identity.js';
import { isPart } from '../../mcp/part-names.js';
import { describeParts } from '../../mcp/parts.js';
import type { Consent } from '../../requests/consent.js';
import { ignore } from '../../system/async.js';
import type { Warning } from '../../system/errors.js';
import { sameJson } from '../../system/json.js';
import { count, quote } from '../../system/text.js';
import { codeChange, unpinnedCode } from '../pins/code-change.js';
import { codeAmong } from '../pins/code-pins.js';
import { serverPins } from '../pins/lock.js';
import { assertPinsWritable } from '../pins/lock-store.js';
import type { ToolChange } from '../pins/tool-change.js';
import { describeChange, toolChange } from '../pins/tool-change.js';
import { concernsPins, planPins } from '../pins/write-pins.js';
import type { PlacedError } from '../refusal.js';
import { faultAt } from '../refusal.js';
import type { Rule, Subject } from '../rule.js';

function toConsent({ entry, path }: Subject, changes: ToolChange[]): Consent {
  const server = quote(entry.name);
  const question = `Let the agent use these tools of ${server}, as they are now described?`;
  return {
    action: 'pin',
    // The very text is the subject, so a yes does not cover what the server says afterwards.
    subject: [connectionKey(entry), changes],
    path,
    summary: `accept new or changed tools of ${server}`,
    message: [question, ...changes.map(describeChange)].join('\n'),
  };
}

function toWarning({ entry, path }: Subject, tools: string[]): Warning {
  const what = `${count(tools.length, 'tool')} of ${quote(entry.name)}`;
  const message = `A person has not agreed to the present text of ${what}, so the agent does not get it.`;
  return { code: 'tool_changed', path, message };
}

/** At a locked agent's server, a model adds or replaces a pin only with a consent that shows the text. */
export const follow: Rule = {
  on: ['write'],
  stage: 'verify',
  async config(context, review) {
    if (!concernsPins(review)) return undefined;
    const { edit, lost, toAgree, withheld } = await planPins(context, review);
    // The config is written first, and its tools would be withheld if the pins could not follow.
    if (edit.servers.size > 0) await assertPinsWritable(context);
    return {
      pins: [{ edit, lost }],
      consents: toAgree.map(([subject, changes]) => toConsent(subject, changes)),
      warnings: withheld.map(([subject, tools]) => toWarning(subject, tools)),
    };
  },
};

/** Each tool that the agent could see is as it was agreed to. */
export const unchanged: Rule = {
  on: ['check'],
  stage: 'verify',
  async server(_context, { entry, path, access, verification }, review) {
    const fault = (message: string): PlacedError =>
      faultAt({ path, code: 'tool_changed', message });
    const { level, pinned } = serverPins(await review.pins(), entry);
    if (level === 'locked' && !pinned && !verification && entry.toolFilter?.mode !== 'allow') {
      return { faults: [fault('None of its tools has a pin.')] };
    }
    const all = access ? [...access.tools, ...access.parts] : [];
    const changed = all.filter(({ change }) => change && change !== 'gone');
    const predatesParts = level === 'locked' && pinned && !pinned.offers;
    const unpinned = changed.filter(({ name, pin }) => predatesParts && isPart(name) && !pin);
    const faults = changed
      .filter((each) => !unpinned.includes(each))
      .map(({ name: tool, listed, pin, change: kind }) => {
        if (!listed) return { ...fault(`${quote(tool)} has no pin.`), tool };
        const change = toolChange(entry.name, kind === 'new' ? undefined : pin, listed);
        return { ...fault(describeChange(change)), tool, change };
      });
    const what = describeParts(unpinned.map(({ name }) => name));
    const message = `Its pins cover only tools, so the agent does not get its ${what}.`;
    return { faults, warnings: what ? [{ code: 'tool_changed', path, message }] : [] };
  },
};

/** What a command or a bundle would start is pinned, and is what was agreed to. */
export const sameCode: Rule = {
  on: ['check'],
  stage: 'policy',
  async server(context, subject, review) {
    const { entry, path } = subject;
    if (isRemote(entry)) return undefined;
    const { lock, level } = await review.pins();
    const key = await codeKey(context, entry);
    const pin = codeAmong(lock.servers.values(), entry, key);
    const isLocked = level === 'locked';
    if (isLocked && !pin && lock.servers.get(entry.name)?.code) {
      throw codeChanged(entry, 'its entry names other code than its pin');
    }
    const files = isLocked ? await hashFiles(context, entry).catch(ignore) : undefined;
    if (pin?.files && !sameJson(pin.files, files)) {
      await hashFiles(context, entry, true);
      const change = codeChange(entry.name, pin, { ...pin, files }, context) as ToolChange;
      subject.failure = codeChanged(entry, change.facts.join('; '));
      return {
        faults: [
          { ...faultAt({ path, code: 'code_changed', message: describeChange(change) }), change },
        ],
      };
    }
    const message = 'Its files have no pin, so they can change unasked. Locking pins them.';
    const ofFiles =
      files && !pin?.files ? { code: 'unversioned_package' as const, message } : undefined;
    const warning = (await unpinnedCode(context, entry, pin, false)) ?? ofFiles;
    return warning && { warnings: [{ ...warning, path }] };
  },
};
