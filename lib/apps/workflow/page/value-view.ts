import { el, set, setText } from '../../monitor/page/dom.js';
import { count, cut } from '../../monitor/page/format.js';
import type { Json } from '../model/json.js';
import { button } from './parts.js';

const MOST_SHOWN = 5000;
/** Indenting can make a deep value hundreds of times as long. */
const MOST_INDENTED = 50_000;
const DOWNLOAD_MS = 60_000;

/** The beginning of a value of any size, and a button that saves all of it. */
export class ValueView {
  readonly element: HTMLElement;
  readonly #text = set(el('pre'), { tabIndex: 0 });
  readonly #note = el('span.muted');
  #whole = '';
  #extension = '';

  constructor(name: string, heading: 'h2' | 'h3' = 'h3') {
    const save = button('Download', () => {
      const href = URL.createObjectURL(new Blob([this.#whole]));
      set(el('a'), {
        href,
        download: `${name.toLowerCase().replace(' ', '-')}.${this.#extension}`,
      }).click();
      setTimeout(() => {
        URL.revokeObjectURL(href);
      }, DOWNLOAD_MS);
    });
    const head = el('header.bar', el(heading, name), this.#note, save);
    this.element = set(el('section.value', head, this.#text), { ariaLabel: name });
    this.element.classList.toggle('card', heading === 'h2');
  }

  /** `undefined` hides it. */
  drawJson(value: Json | object | undefined): void {
    const json = value === undefined ? '' : JSON.stringify(value);
    const isSmall = json !== '' && json.length <= MOST_INDENTED;
    this.#draw(json, 'json', isSmall ? JSON.stringify(value, null, 2) : json);
  }

  drawText(text: string | null): void {
    this.#draw(text ?? '', 'txt', text ?? '');
  }

  #draw(whole: string, extension: string, shown: string): void {
    [this.#whole, this.#extension] = [whole, extension];
    this.element.hidden = whole === '';
    setText(this.#text, cut(shown, MOST_SHOWN));
    const isCut = shown.length > MOST_SHOWN;
    setText(this.#note, isCut ? `Cut short: ${count(whole.length)} characters in all` : '');
  }
}
