import { messageOf } from '../../../base/errors.js';
import { el, fact, set, setChildren, setText } from '../../monitor/page/dom.js';
import { count, cut } from '../../monitor/page/format.js';
import type { Instance } from '../model/views.js';
import { totalOf } from './dag.js';
import { alertLine, button, statusMark, timeOf, timeTaken } from './parts.js';
import { link } from './place.js';
import type { Session } from './view.js';

/** An instance's status, totals and error, and the buttons that cancel and retry it. */
export class InstanceHeader {
  readonly element: HTMLElement;
  readonly #name = el('h1');
  readonly #status = set(el('span.pill'), { role: 'status' });
  readonly #facts = el('dl.facts');
  readonly #failure = el('p.card.failure');
  readonly #cancel: HTMLElement;
  readonly #retry: HTMLElement;

  constructor({ api, refresh }: Session, id: string) {
    const refusal = alertLine();
    let isAsking = false;
    async function ask(change: 'cancel' | 'retry'): Promise<void> {
      if (isAsking) return;
      isAsking = true;
      setText(refusal, await api[change](id).then(() => '', messageOf));
      isAsking = false;
      refresh();
    }
    this.#cancel = button(
      'Cancel',
      () => confirm('Stop its jobs, and end this instance for good?') && ask('cancel'),
    );
    this.#retry = button('Retry', () => ask('retry'));
    this.element = el(
      'header.run-header',
      el('div.title', this.#name, this.#status),
      this.#facts,
      el('div.controls', this.#retry, this.#cancel),
      refusal,
      this.#failure,
    );
  }

  draw(instance: Instance): void {
    const { id, workflow, version, status, startedAt, error, vertices } = instance;
    const jobs = Object.values(vertices).reduce((sum, counts) => sum + totalOf(counts), 0);
    setChildren(this.#name, [link({ workflow }, workflow), ' ', el('code.muted', id)]);
    setChildren(this.#status, [statusMark(status)]);
    setChildren(this.#facts, [
      fact('Version', String(version)),
      fact('Started', timeOf(startedAt)),
      fact(status === 'running' ? 'Elapsed' : 'Took', timeTaken(instance)),
      fact('Jobs', count(jobs)),
    ]);
    this.#cancel.ariaDisabled = String(status !== 'running');
    this.#retry.ariaDisabled = String(status !== 'failed');
    this.#retry.classList.toggle('primary', status === 'failed');
    this.#failure.hidden = error === null;
    const failed = link({ instance: id, status: 'failed' }, 'Show the failed jobs');
    setChildren(this.#failure, [el('span', cut(error ?? '', 500)), failed]);
  }
}
