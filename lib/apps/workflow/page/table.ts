import { el, set, setChildren, withData, type Child } from '../../monitor/page/dom.js';

/** By heading. */
export type Columns<Item> = Readonly<Record<string, (item: Item) => Child>>;

/** Rows keep their elements while they stay, so a refresh takes neither focus nor selection. */
export class Table<Item extends { readonly id: string }> {
  readonly element: HTMLElement;
  readonly #columns: Columns<Item>;
  readonly #rows = el('tbody');
  readonly #table: HTMLElement;
  readonly #none: HTMLElement;

  constructor(name: string, none: string, columns: Columns<Item>) {
    const headings = Object.keys(columns).map((heading) => el('th', heading));
    this.#columns = columns;
    this.#none = el('p.muted', none);
    this.#table = set(el('table', el('thead', el('tr', ...headings)), this.#rows), {
      ariaLabel: name,
    });
    this.element = set(el('div.rows', this.#table, this.#none), { tabIndex: 0 });
  }

  draw(items: readonly Item[], chosenId?: string): void {
    const hadFocus = this.element.contains(document.activeElement);
    const rows = items.map((item) => {
      const cells = Object.values(this.#columns).map((cellOf) => el('td', cellOf(item)));
      const row = withData(el('tr', ...cells), { key: item.id });
      return item.id === chosenId ? set(row, { ariaCurrent: 'true' }) : row;
    });
    setChildren(this.#rows, rows);
    this.#table.hidden = items.length === 0;
    this.#none.hidden = items.length > 0;
    const hasFocus = this.element.contains(document.activeElement);
    if (hadFocus && !hasFocus) this.element.focus({ preventScroll: true });
  }
}
