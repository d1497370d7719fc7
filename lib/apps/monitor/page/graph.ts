import type { StageStats } from '../../../kernel/meters/stats.js';
import type { RunFrame } from '../frame.js';
import { line, putAt, resize, svg } from './canvas.js';
import { card, el, setText } from './dom.js';
import { count, percent, rate } from './format.js';
import type { Box } from './layout.js';
import { layOutStages } from './stage-layout.js';

const SHARES = ['busy', 'blocked', 'starved'] as const;

/** One stage: its queue, its rate, and how its time is spent. */
class StageCard {
  readonly #level = el('span.level');
  readonly #queued = el('span');
  readonly #slots = el('span');
  readonly #name = el('b.name');
  readonly #flag = el('span.flag', 'Bottleneck');
  readonly #rate = el('span.rate');
  readonly #shares = SHARES.map((name) => ({
    name,
    bar: el(`span.${name}`),
    words: el(`span.key.${name}`),
  }));
  readonly element = el(
    'button.stage',
    el('span.heading', this.#name, this.#flag, this.#rate),
    el('span.queue', this.#level, this.#queued, this.#slots),
    el('span.shares', ...this.#shares.map(({ bar }) => bar)),
    el('span.keys', ...this.#shares.map(({ words }) => words)),
  );

  update(stage: StageStats, isBottleneck: boolean, isSelected: boolean): void {
    const { element } = this;
    element.dataset.kind = stage.kind;
    element.classList.toggle('bottleneck', isBottleneck);
    element.classList.toggle('inner', stage.within !== undefined);
    element.title =
      stage.within === undefined ? stage.name : `${stage.name}, within ${stage.within}`;
    element.ariaPressed = String(isSelected);
    this.#flag.hidden = !isBottleneck;
    this.#level.style.width = percent(stage.fill);
    setText(this.#name, stage.name);
    setText(this.#rate, rate(stage.rate));
    setText(this.#queued, `${count(stage.queued)} queued`);
    setText(this.#slots, `${count(stage.active)} of ${count(stage.concurrency)} slots`);
    for (const { name, bar, words } of this.#shares) {
      bar.style.flexGrow = stage[name].toFixed(3);
      setText(words, `${percent(stage[name])} ${name}`);
    }
  }
}

/** The pipeline, from its sources down to its sinks. */
export class Graph {
  readonly #edges = svg('svg');
  readonly #canvas = el('div.canvas', this.#edges);
  readonly element = card(
    'Pipeline',
    el('div.scroller', this.#canvas),
    el(
      'p.muted.hint',
      'A blocked stage waits for room after it, and a starved one waits for input.',
    ),
  );
  readonly #cards = new Map<string, StageCard>();
  readonly #onSelect: (name: string) => void;
  #shape = '';

  constructor(onSelect: (name: string) => void) {
    this.#onSelect = onSelect;
    this.#edges.ariaHidden = 'true';
    this.element.classList.add('graph');
  }

  update({ stages, diagnosis, state }: RunFrame, selected: string | undefined): void {
    const shape = JSON.stringify(stages.map(({ name, inputs }) => [name, inputs]));
    if (shape !== this.#shape && stages.length > 0) this.#arrange(stages);
    this.#shape = shape;
    this.#canvas.dataset.state = state;
    for (const stage of stages) {
      const { name } = stage;
      this.#cards.get(name)?.update(stage, name === diagnosis?.stage, name === selected);
    }
  }

  #arrange(stages: readonly StageStats[]): void {
    const layout = layOutStages(stages);
    resize(this.#canvas, layout);
    const elements = stages.map(({ name }, at) =>
      putAt(layout.boxes[at] as Box, this.#cardOf(name).element),
    );
    this.#edges.replaceChildren(...layout.edges.map(({ path, link }) => line(path, link.isInner)));
    this.#canvas.replaceChildren(this.#edges, ...elements);
  }

  #cardOf(name: string): StageCard {
    let found = this.#cards.get(name);
    if (!found) {
      this.#cards.set(name, (found = new StageCard()));
      found.element.addEventListener('click', () => {
        this.#onSelect(name);
      });
    }
    return found;
  }
}
