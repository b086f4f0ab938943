import type { JSX } from 'preact';
import {
  type Draft,
  firstDraft,
  itemsOf,
  type Member,
  membersOf,
  needsInput,
  type Shape,
  shapeOf,
  showValue,
} from './schema-shape.js';

type Editing = { draft: Draft; set(draft: Draft): void };

export function parameterWords(schema: unknown): string[] {
  const shape = shapeOf(schema, schema);
  const members = shape.kind === 'object' ? shape.members() : [];
  return members.flatMap(({ name, shape: { description = '' } }) => [name, description]);
}

function Caption({ name, required, shape }: Member): JSX.Element {
  return (
    <>
      {name}
      {shape.kind === 'json' && ' (as JSON)'}
      {required && (
        <span class="required" aria-hidden="true">
          {' *'}
        </span>
      )}{' '}
      <span class="muted">{shape.description}</span>
    </>
  );
}

function control(member: Member, { draft, set }: Editing): JSX.Element {
  const { shape, required } = member;
  const ifBlank = required && shape.nullable ? 'None' : '';
  const blank = shape.preset === undefined ? ifBlank : `Default: ${showValue(shape.preset)}`;
  const shared = {
    value: String(draft ?? ''),
    required: needsInput(member),
    onInput: (event: Event) => set((event.currentTarget as HTMLInputElement).value),
  };
  if (shape.kind === 'choice') {
    return (
      <select {...shared}>
        <option value="">{blank}</option>
        {shape.options.map(({ label }, i) => (
          <option key={i} value={i}>
            {label}
          </option>
        ))}
      </select>
    );
  }
  const typed = { ...shared, placeholder: blank, spellcheck: false };
  if (shape.kind === 'json') return <textarea rows={2} {...typed} />;
  if (shape.kind === 'string') return <input type="text" {...typed} />;
  return <input type="number" step={shape.kind === 'integer' ? 1 : 'any'} {...typed} />;
}

function Act(props: { verb: string; name: string; act(): void }): JSX.Element {
  const { verb, name, act } = props;
  return (
    <button type="button" class="quiet" aria-label={`${verb} ${name}`} onClick={act}>
      {verb}
    </button>
  );
}

function Items({ name, item, draft, set }: Editing & { name: string; item: Shape }): JSX.Element {
  const items = itemsOf(draft);
  const remove = (at: number) => set(items.filter((_, i) => i !== at));
  return (
    <>
      {items.map((each, at) => (
        <div key={at} class="item">
          <Argument
            member={{ name: `${name} ${at + 1}`, required: true, shape: item }}
            draft={each}
            set={(next) => set(items.map((old, i) => (i === at ? next : old)))}
          />
          <Act verb="Remove" name={`${name} ${at + 1}`} act={() => remove(at)} />
        </div>
      ))}
      <Act verb="Add" name={`to ${name}`} act={() => set([...items, firstDraft(item)])} />
    </>
  );
}

export function Members({ members, draft, set }: Editing & { members: Member[] }): JSX.Element {
  const drafts = membersOf(draft);
  return (
    <>
      {members.map((member) => (
        <Argument
          key={member.name}
          member={member}
          draft={drafts.get(member.name)}
          set={(next) => set(new Map(drafts).set(member.name, next))}
        />
      ))}
    </>
  );
}

export function Argument({ member, ...editing }: Editing & { member: Member }): JSX.Element {
  const { name, shape } = member;
  const { draft, set } = editing;
  if (shape.kind !== 'object' && shape.kind !== 'list') {
    return (
      // biome-ignore lint/a11y/noLabelWithoutControl: `control` makes it
      <label class="field">
        <span>
          <Caption {...member} />
        </span>
        {control(member, editing)}
      </label>
    );
  }
  return (
    <fieldset class="stack nested">
      <legend>
        <Caption {...member} />
      </legend>
      {shape.kind === 'list' && <Items name={name} item={shape.item()} {...editing} />}
      {shape.kind === 'object' && draft && <Members members={shape.members()} {...editing} />}
      {shape.kind === 'object' && !(draft && needsInput(member)) && (
        <Act
          verb={draft ? 'Leave out' : 'Fill in'}
          name={name}
          act={() => set(draft ? undefined : firstDraft(shape))}
        />
      )}
    </fieldset>
  );
}
