import { el, set, setText } from '../../monitor/page/dom.js';
import type { PageQuery } from '../model/api.js';
import type { Page } from '../model/views.js';
import { Pager, type Filter } from './controls.js';
import type { Place } from './place.js';
import { Table, type Columns } from './table.js';

interface ListingOptions<Item> {
  readonly title: string;
  /** Said when there is no item. */
  readonly none: string;
  readonly columns: Columns<Item>;
  readonly rows: number;
  readonly cursor: 'after' | 'before';
  readonly filters?: readonly Filter[];
}

/** A card with one page of a list, however long the list is. */
export class Listing<Item extends { readonly id: string }> {
  readonly element: HTMLElement;
  readonly #options: ListingOptions<Item>;
  readonly #title = el('h2');
  readonly #table: Table<Item>;
  readonly #pager: Pager;

  constructor(options: ListingOptions<Item>) {
    const { title, none, columns, cursor, filters = [] } = options;
    this.#options = options;
    this.#table = new Table(title, none, columns);
    this.#pager = new Pager(cursor);
    const head = el('header.bar', this.#title, ...filters.map(({ element }) => element));
    this.element = set(el('section.card', head, this.#table.element, this.#pager.element), {
      ariaLabel: title,
    });
  }

  queryAt(place: Place): PageQuery {
    return { after: place[this.#options.cursor], limit: this.#options.rows };
  }

  draw(place: Place, page: Page<Item>, more: { title?: string; chosenId?: string } = {}): void {
    setText(this.#title, more.title ?? this.#options.title);
    for (const filter of this.#options.filters ?? []) filter.draw(place);
    this.#table.draw(page.items, more.chosenId);
    this.#pager.draw(place, page.next);
  }
}
