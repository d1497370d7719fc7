// Lists. Their controls only change the URL, which they then follow.
import type { RenderableProps, VNode } from 'preact';
import { Table, type TableProps } from '../../monitor/page/index.js';
import type { Page } from '../model/views.js';
import { button, useKeptFocus } from './parts.js';
import { goTo, here, hrefOf, type Place } from './place.js';

interface RowsProps<Item> extends TableProps<Item> {
  readonly label: string;
  /** Said when there is no item. */
  readonly none?: string;
}

export const Rows = <Item,>({ none, ...table }: RowsProps<Item>): VNode => (
  <div class="rows" tabIndex={0} ref={useKeptFocus<HTMLDivElement>()}>
    {table.items.length > 0 ? <Table {...table} /> : <p class="muted">{none}</p>}
  </div>
);

interface ListingProps<Item> extends RowsProps<Item>, Page<Item & { readonly id: string }> {
  readonly items: readonly (Item & { readonly id: string })[];
  /** The `label` by default. */
  readonly title?: string;
  /** What the page was loaded for, and the field of it that says which page it is. */
  readonly place: Place;
  readonly field?: 'after' | 'before';
}

/** A card with one page of a list, however long the list is. Its children are its filters. */
export function Listing<Item>(props: RenderableProps<ListingProps<Item>>): VNode {
  const { title, next, place, field = 'after', children, ...rows } = props;
  const cursor = place[field];
  // A cursor only leads on, so the way back is remembered, for as long as the tab is open.
  const others = field === 'after' ? { job: '', before: '', entries: '' } : { after: '' };
  const keyOf = (at: string): string => {
    const list = new URLSearchParams(hrefOf({ ...place, ...others, [field]: at }).slice(1));
    list.sort();
    return list.toString();
  };
  const earlier = cursor === undefined ? null : sessionStorage.getItem(keyOf(cursor));
  const turnTo = (to: string | undefined) => (): void => {
    if (to === next) sessionStorage.setItem(keyOf(to), cursor ?? '');
    goTo({ ...here(), [field]: to });
  };
  return (
    <section class="card" aria-label={rows.label}>
      <header class="bar">
        <h2>{title ?? rows.label}</h2>
        {children}
      </header>
      <Rows {...rows} />
      <div class="pager" hidden={!cursor && next === null}>
        {button('First', cursor !== undefined && turnTo(undefined))}
        {button('Previous', earlier !== null && turnTo(earlier))}
        {button('Next', next !== null && turnTo(next))}
      </div>
    </section>
  );
}

export function filter(label: 'Status' | 'Vertex', choices: readonly string[]): VNode {
  const field = label === 'Status' ? 'status' : 'vertex';
  const onChange = ({ currentTarget }: { currentTarget: HTMLSelectElement }): void => {
    goTo({ ...here(), [field]: currentTarget.value, after: undefined });
  };
  return (
    <label class="muted">
      {label}
      <select aria-label={label} value={here()[field] ?? ''} onChange={onChange}>
        {['', ...choices].map((choice) => (
          <option value={choice}>{choice || 'all'}</option>
        ))}
      </select>
    </label>
  );
}
