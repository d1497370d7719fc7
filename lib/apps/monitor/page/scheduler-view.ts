import type { BatchFrame, PoolFrame, SchedulerFrame } from '../frame.js';
import { card, el, setChildren, setText } from './dom.js';
import { count, duration } from './format.js';

/** More slots than this are drawn as one bar. */
const MOST_DRAWN_APART = 64;

const OBSTACLES = {
  pool: 'waits for its pool',
  maxConcurrent: 'waits for a batch to end',
  partitions: 'waits for slots',
  turn: 'waits for its turn',
};

/** Who holds the scheduler's slots, and who waits for them. */
export class SchedulerView {
  readonly #title = el('span');
  readonly #slots = el('div.slots');
  readonly #rows = el('tbody');
  readonly #notes = el('ul.notes.muted');
  readonly element = card(
    this.#title,
    this.#slots,
    el(
      'table',
      el(
        'thead',
        el('tr', ...['Pipeline', 'Pool', 'Slots', 'State', 'For'].map((name) => el('th', name))),
      ),
      this.#rows,
    ),
    this.#notes,
  );

  update(stats: SchedulerFrame | undefined): void {
    this.element.hidden = !stats;
    if (!stats) return;
    const { partitions, partitionsInUse, running, waiting, waitingCount, pools } = stats;
    setText(
      this.#title,
      `Scheduler: ${count(partitionsInUse)} of ${count(partitions)} slots taken`,
    );

    const free = Math.max(0, partitions - partitionsInUse);
    const gaps = partitions > MOST_DRAWN_APART ? [free] : Array<number>(free).fill(1);
    setChildren(this.#slots, [
      ...running.map((batch) => spanning(batch.partitions, el('span.taken', batch.name))),
      ...gaps.map((width) => spanning(width, el('span'))),
    ]);
    setChildren(this.#rows, [...running, ...waiting].map(row));
    const unlisted = waitingCount - waiting.length;
    const notes = [
      ...(unlisted > 0 ? [`${count(unlisted)} more wait.`] : []),
      ...pools.map(poolNote),
    ];
    setChildren(
      this.#notes,
      notes.map((note) => el('li', note)),
    );
  }
}

function spanning(slots: number, element: HTMLElement): HTMLElement {
  element.style.flexGrow = String(slots);
  return element;
}

function row({ name, pool, partitions, forMs, waitsFor }: BatchFrame): HTMLElement {
  const state = waitsFor ? OBSTACLES[waitsFor] : 'runs';
  const cells = [name, pool ?? '', count(partitions), state, duration(forMs)];
  return el('tr', ...cells.map((cell) => el('td', cell)));
}

function poolNote({ name, running, maxConcurrency, waiting, refused }: PoolFrame): string {
  const most = maxConcurrency === null ? '' : ` of ${maxConcurrency}`;
  return `Pool ${name}: ${running}${most} running, ${waiting} waiting, ${count(refused)} refused.`;
}
