import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Badge, count } from './parts.js';
import type { Restrictions, Tool } from './types.js';

/** The same kind of filter and approval as before, wherever that can still say what was ticked. */
function toRestrictions(
  names: string[],
  allowed: Set<string>,
  guarded: Set<string>,
  before: Restrictions,
): Restrictions {
  const shown = names.filter((name) => allowed.has(name));
  const hidden = names.filter((name) => !allowed.has(name));
  const asked = shown.filter((name) => guarded.has(name));
  const open = !before.toolFilter && hidden.length === 0;
  const global = before.approval?.mode === 'global' && asked.length === shown.length;
  return {
    toolFilter: open
      ? undefined
      : before.toolFilter?.mode === 'exclude'
        ? { mode: 'exclude', tools: hidden }
        : { mode: 'allow', tools: shown },
    approval: global
      ? { mode: 'global' }
      : asked.length > 0
        ? { mode: 'selected', tools: asked }
        : undefined,
  };
}

export function ToolPicker({
  tools,
  initial,
  done,
}: {
  tools: Tool[];
  initial: Restrictions;
  done(chosen: Restrictions): void;
}): JSX.Element {
  const { toolFilter, approval } = initial;
  const names = tools.map(({ name }) => name);
  const [allowed, setAllowed] = useState(
    new Set(
      names.filter(
        (name) => !toolFilter || toolFilter.tools.includes(name) === (toolFilter.mode === 'allow'),
      ),
    ),
  );
  const [guarded, setGuarded] = useState(
    new Set(approval?.mode === 'global' ? names : (approval?.tools ?? [])),
  );
  const [query, setQuery] = useState('');
  const shown = tools.filter(({ name, description }) =>
    `${name} ${description}`.toLowerCase().includes(query.trim().toLowerCase()),
  );

  /** The set with the given tools, of those that are shown, in or out as `wanted` says. */
  const changed = (
    set: Set<string>,
    among: Tool[],
    wanted: (tool: Tool) => unknown,
  ): Set<string> => {
    const next = new Set(set);
    for (const tool of among) wanted(tool) ? next.add(tool.name) : next.delete(tool.name);
    return next;
  };
  const bulk = (label: string, act: () => void): JSX.Element => (
    <button type="button" class="quiet" onClick={act}>
      {label}
    </button>
  );

  return (
    <section class="stack" aria-label="Tools">
      <div class="toolbar">
        <input
          type="search"
          aria-label="Filter tools"
          placeholder="Filter tools"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
        <fieldset>
          <legend>Allow</legend>
          {bulk('All', () => setAllowed(changed(allowed, shown, () => true)))}
          {bulk('Read-only', () => setAllowed(changed(allowed, shown, (tool) => tool.readOnly)))}
          {bulk('None', () => setAllowed(changed(allowed, shown, () => false)))}
        </fieldset>
        <fieldset>
          <legend>Approval</legend>
          {bulk('All', () => setGuarded(changed(guarded, shown, () => true)))}
          {bulk('Writes', () => setGuarded(changed(guarded, shown, (tool) => !tool.readOnly)))}
          {bulk('None', () => setGuarded(changed(guarded, shown, () => false)))}
        </fieldset>
      </div>
      <table class="tools">
        <thead>
          <tr>
            <th scope="col">Tool</th>
            <th scope="col">Allow</th>
            <th scope="col">Approval</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((tool) => (
            <tr key={tool.name} class={allowed.has(tool.name) ? undefined : 'off'}>
              <th scope="row">
                <code>{tool.name}</code> {tool.readOnly && <Badge tone="good">read-only</Badge>}
                {tool.destructive && <Badge tone="bad">destructive</Badge>}
                <p class="muted">{tool.description}</p>
              </th>
              <td>
                <input
                  type="checkbox"
                  class="switch"
                  aria-label={`Allow ${tool.name}`}
                  checked={allowed.has(tool.name)}
                  onChange={() =>
                    setAllowed(changed(allowed, [tool], () => !allowed.has(tool.name)))
                  }
                />
              </td>
              <td>
                <input
                  type="checkbox"
                  class="switch amber"
                  aria-label={`Require approval for ${tool.name}`}
                  disabled={!allowed.has(tool.name)}
                  checked={allowed.has(tool.name) && guarded.has(tool.name)}
                  onChange={() =>
                    setGuarded(changed(guarded, [tool], () => !guarded.has(tool.name)))
                  }
                />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {shown.length === 0 && <p class="muted">No tool matches.</p>}
      <div class="footer">
        <span role="status">
          {allowed.size} of {count(tools.length, 'tool')} allowed,{' '}
          {names.filter((name) => allowed.has(name) && guarded.has(name)).length} with approval
        </span>
        <button
          type="button"
          class="primary"
          onClick={() => done(toRestrictions(names, allowed, guarded, initial))}
        >
          Review the change
        </button>
      </div>
    </section>
  );
}
