import type { StageStats, Tuning } from '../../../kernel/meters/stats.js';
import { card, el, fact, setChildren, setText } from './dom.js';
import { count, duration, percent } from './format.js';
import { send } from './server.js';

/** The figures of the selected stage, and a form for what `tune` can change in it. */
export class StageView {
  readonly #title = el('span');
  readonly #facts = el('dl.facts');
  readonly #fields = el('fieldset');
  readonly #refusal = el('p.refusal');
  readonly #form = el('form.tuning', this.#fields);
  readonly element = card(this.#title, this.#facts, this.#form, this.#refusal);
  readonly #inputs = new Map<keyof Tuning, HTMLInputElement>();
  /** The fields that the user has typed in, which live figures must not overwrite. */
  readonly #edited = new Set<keyof Tuning>();
  #name = '';
  #shape = '';

  constructor(run: number) {
    const tune = async (): Promise<void> => {
      const typed = [...this.#edited].map(
        (name) => [name, this.#inputs.get(name)?.valueAsNumber] as const,
      );
      const refusal = await send('tune', {
        run,
        stage: this.#name,
        settings: Object.fromEntries(typed),
      });
      setText(this.#refusal, refusal);
      if (refusal === '') this.#edited.clear();
    };
    this.#refusal.role = 'alert';
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      void tune();
    });
  }

  update(stage: StageStats | undefined, canChange: boolean): void {
    this.element.hidden = !stage;
    if (!stage) return;
    const names = Object.keys(stage.settings) as (keyof Tuning)[];
    const shape = JSON.stringify([stage.name, names]);
    if (shape !== this.#shape) this.#makeFields(names);
    [this.#name, this.#shape] = [stage.name, shape];
    this.#fields.disabled = !canChange;
    for (const [name, input] of this.#inputs) {
      const value = String(stage.settings[name]);
      if (!this.#edited.has(name) && input.value !== value) input.value = value;
    }
    setText(this.#title, `${stage.name}, in detail`);
    setChildren(this.#facts, factsOf(stage));
  }

  #makeFields(names: readonly (keyof Tuning)[]): void {
    this.#inputs.clear();
    this.#edited.clear();
    setText(this.#refusal, '');
    const labels = names.map((name) => {
      const input = Object.assign(el('input'), { type: 'number', min: '1', required: true });
      input.addEventListener('input', () => this.#edited.add(name));
      this.#inputs.set(name, input);
      return el('label', name, input);
    });
    const last =
      labels.length > 0 ? el('button', 'Tune') : el('span.muted', 'Nothing here can be tuned.');
    this.#fields.replaceChildren(...labels, last);
  }
}

function factsOf(stage: StageStats): HTMLElement[] {
  const { latencyMs, hotKey, lag, limited, keyBound } = stage;
  return [
    fact('Received', count(stage.received)),
    fact('Emitted', count(stage.emitted)),
    fact('Failed', count(stage.failed)),
    fact('Retried', count(stage.retried)),
    fact('Dropped', count(stage.dropped)),
    fact('p50', duration(latencyMs?.p50)),
    fact('p99', duration(latencyMs?.p99)),
    fact('CPU', percent(stage.cpu)),
    limited > 0 && fact('Rate-limited', percent(limited)),
    keyBound > 0 && fact('Behind a key', percent(keyBound)),
    hotKey && fact('Hot key', `${String(hotKey.key)} (${percent(hotKey.share)})`),
    lag !== undefined && fact('Lag', count(lag)),
  ].filter((each) => each instanceof HTMLElement);
}
