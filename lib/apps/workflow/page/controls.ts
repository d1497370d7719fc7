// Controls that only change the URL, which they then follow.
import { el, set } from '../../monitor/page/dom.js';
import { button } from './parts.js';
import { goTo, here, type Place } from './place.js';

export class Filter {
  readonly element: HTMLElement;
  readonly #select = el('select');
  readonly #field: 'status' | 'vertex';

  constructor(label: string, field: 'status' | 'vertex', choices: readonly string[]) {
    this.#field = field;
    this.#select.append(new Option('all', ''), ...choices.map((each) => new Option(each, each)));
    this.#select.addEventListener('change', () => {
      goTo({ ...here(), [field]: this.#select.value, after: undefined });
    });
    this.element = el('label.muted', label, set(this.#select, { ariaLabel: label }));
  }

  draw(place: Place): void {
    const value = place[this.#field] ?? '';
    if (this.#select.value !== value) this.#select.value = value;
  }
}

export class Pager {
  readonly #first = button('First', () => {
    this.#turnTo(undefined);
  });
  readonly #previous = button('Previous', () => {
    this.#turnTo(this.#earlier.get(this.#cursor));
  });
  readonly #next = button('Next', () => {
    this.#earlier.set(this.#following, this.#cursor);
    this.#turnTo(this.#following);
  });
  readonly element = el('div.pager', this.#first, this.#previous, this.#next);
  /** A cursor only leads on, so the way back is remembered. */
  readonly #earlier = new Map<string | undefined, string | undefined>();
  readonly #field: 'after' | 'before';
  #cursor: string | undefined;
  #following: string | undefined;

  constructor(field: 'after' | 'before') {
    this.#field = field;
  }

  draw(place: Place, next: string | null): void {
    [this.#cursor, this.#following] = [place[this.#field], next ?? undefined];
    if (!this.#cursor) this.#earlier.clear();
    this.element.hidden = !this.#cursor && next === null;
    this.#first.ariaDisabled = String(!this.#cursor);
    this.#previous.ariaDisabled = String(!this.#earlier.has(this.#cursor));
    this.#next.ariaDisabled = String(next === null);
  }

  #turnTo(cursor: string | undefined): void {
    goTo({ ...here(), [this.#field]: cursor });
  }
}
