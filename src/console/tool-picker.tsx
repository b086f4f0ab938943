import { Fragment, type JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ToolList } from '../http/client/contract.js';
import { Badge, count } from './parts.js';
import { allows, type Choices, guards } from './restrictions.js';
import { parameterWords } from './tool-arguments.js';
import { TryTool } from './try-tool.js';
import type { Restrictions, Tool } from './types.js';

type Switch = 'allowed' | 'guarded';

export function ToolPicker({
  tools,
  base,
  choices,
  choose,
  done,
  trial,
}: {
  tools: Tool[];
  base: Restrictions;
  choices: Choices;
  choose(choices: Choices): void;
  done(): void;
  /** The tools that can be called, which takes a saved server. */
  trial?: ToolList & { path: string };
}): JSX.Element {
  const names = tools.map(({ name }) => name);
  const before = { allowed: allows, guarded: guards };
  const switchedOn = (which: Switch): Set<string> =>
    new Set(names.filter((name) => choices[which].get(name) ?? before[which](base, name)));
  const [allowed, guarded] = [switchedOn('allowed'), switchedOn('guarded')];
  for (const { name, denied } of tools) if (denied) allowed.delete(name);
  const usable = tools.filter(({ name, withheld }) => allowed.has(name) && !withheld);
  /** The server also asks for approval where the entry does not, as for a tool that is new. */
  const asksAnyway = ({ name, needsApproval }: Tool): boolean =>
    Boolean(needsApproval) && !guards(base, name);
  const [query, setQuery] = useState('');
  const [trying, setTrying] = useState<string>();
  const callable = new Map(trial?.tools.map((tool) => [tool.name, tool]));
  const words = query.toLowerCase().split(/\s+/);
  const shown = tools.filter(({ name, description }) => {
    const parameters = parameterWords(callable.get(name)?.inputSchema);
    const text = [name, description, ...parameters].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  });
  const tried = callable.get(trying ?? '');

  /** A switch that is moved back is no choice at all. */
  function move(
    which: Switch,
    among: Tool[],
    wanted: (tool: Tool) => unknown,
    onlyThese = choices.onlyThese,
  ): void {
    const moved = new Map(choices[which]);
    for (const tool of among.filter(({ denied }) => !denied)) {
      const on = Boolean(wanted(tool));
      if (on === before[which](base, tool.name)) moved.delete(tool.name);
      else moved.set(tool.name, on);
    }
    choose({ ...choices, [which]: moved, onlyThese });
  }
  const ifAllShown = (value: boolean) => (shown.length === tools.length ? value : undefined);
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
          {bulk('All', () => move('allowed', shown, () => true, ifAllShown(false)))}
          {bulk('Read-only', () => move('allowed', shown, (tool) => tool.readOnly, true))}
          {bulk('None', () => move('allowed', shown, () => false, ifAllShown(true)))}
        </fieldset>
        <fieldset>
          <legend>Approval</legend>
          {bulk('All', () => move('guarded', shown, () => true))}
          {bulk('Writes', () => move('guarded', shown, (tool) => !tool.readOnly))}
          {bulk('None', () => move('guarded', shown, () => false))}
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
            <Fragment key={tool.name}>
              <tr class={allowed.has(tool.name) ? undefined : 'off'}>
                <th scope="row">
                  <code>{tool.name}</code> {tool.readOnly && <Badge tone="good">read-only</Badge>}
                  {tool.destructive && <Badge tone="bad">destructive</Badge>}
                  {tool.denied && (
                    <Badge tone="bad">denied by the policy's rule {tool.deniedBy}</Badge>
                  )}
                  {tool.withheld && <Badge tone="warn">withheld until its text is accepted</Badge>}
                  {asksAnyway(tool) && <Badge tone="warn">needs approval anyway</Badge>}
                  <p class="muted">{tool.description}</p>
                  {callable.has(tool.name) && (
                    <button
                      type="button"
                      class="quiet"
                      aria-label={`Try ${tool.name}`}
                      aria-expanded={trying === tool.name}
                      onClick={() => setTrying(trying === tool.name ? undefined : tool.name)}
                    >
                      Try
                    </button>
                  )}
                </th>
                <td>
                  <input
                    type="checkbox"
                    class="switch"
                    aria-label={`Allow ${tool.name}`}
                    disabled={tool.denied}
                    checked={allowed.has(tool.name)}
                    onChange={() => move('allowed', [tool], () => !allowed.has(tool.name))}
                  />
                </td>
                <td>
                  <input
                    type="checkbox"
                    class="switch amber"
                    aria-label={`Require approval for ${tool.name}`}
                    disabled={!allowed.has(tool.name)}
                    checked={guarded.has(tool.name)}
                    onChange={() => move('guarded', [tool], () => !guarded.has(tool.name))}
                  />
                </td>
              </tr>
              {trial && tried?.name === tool.name && (
                <tr class="trial">
                  <td colSpan={3}>
                    <TryTool path={trial.path} tool={tried} />
                  </td>
                </tr>
              )}
            </Fragment>
          ))}
        </tbody>
      </table>
      {shown.length === 0 && <p class="muted">No tool matches.</p>}
      <div class="footer">
        <span role="status">
          {usable.length} of {count(tools.length, 'tool')} allowed,{' '}
          {usable.filter((tool) => guarded.has(tool.name) || asksAnyway(tool)).length} with approval
        </span>
        <button type="button" class="primary" onClick={done}>
          Review the change
        </button>
      </div>
    </section>
  );
}
