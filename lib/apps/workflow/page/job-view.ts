import { el, fact, set, setChildren } from '../../monitor/page/dom.js';
import { count, NONE } from '../../monitor/page/format.js';
import type { Instance, JobSummary, WorkflowJob } from '../model/views.js';
import { jobLink, jobTime } from './job-list.js';
import { button, statusMark, timeOf } from './parts.js';
import { goTo, here } from './place.js';
import { ValueView } from './value-view.js';
import type { Draw, Session } from './view.js';

const stateOf = ({ status, attempts }: JobSummary): string => `${status} ${attempts}`;

/** The chosen job. Its input may be huge, so it is fetched again only if it may have changed. */
export class JobView {
  readonly #title = el('h2');
  readonly #facts = el('dl.facts');
  readonly #error = new ValueView('Error');
  readonly #stack = new ValueView('Stack');
  readonly #input = new ValueView('Input');
  readonly #result = new ValueView('Result');
  readonly #close = button('Close', () => {
    goTo({ ...here(), job: undefined, before: undefined });
  });
  readonly element = set(
    el(
      'section.card.job',
      el('header.bar', this.#title, this.#close),
      this.#facts,
      this.#error.element,
      this.#stack.element,
      el('div.pair', this.#input.element, this.#result.element),
    ),
    { ariaLabel: 'Job', tabIndex: -1, hidden: true },
  );
  readonly #session: Session;
  #job: WorkflowJob | undefined;
  /** The counts of its vertex when it was fetched. */
  #counts = '';
  #opener: Element | null = null;

  constructor(session: Session) {
    this.#session = session;
  }

  async load(
    id: string | undefined,
    instance: Instance,
    listed: readonly JobSummary[],
  ): Promise<Draw> {
    const row = listed.find((job) => job.id === id);
    const isKnown = this.#job?.id === id && this.#isFresh(instance, row);
    const job = isKnown ? this.#job : id === undefined ? id : await this.#session.api.job(id);
    return () => {
      const before = this.#job;
      this.#job = job;
      this.#counts = JSON.stringify(job && instance.vertices[job.vertex]);
      if (job) this.#drawFacts(job);
      if (job && job !== before) this.#drawValues(job);
      if (job?.id !== before?.id) this.#setOpen(job !== undefined);
    };
  }

  #isFresh({ vertices }: Instance, row: JobSummary | undefined): boolean {
    const job = this.#job;
    if (!job || job.status === 'succeeded') return true;
    if (row) return stateOf(row) === stateOf(job);
    return JSON.stringify(vertices[job.vertex]) === this.#counts;
  }

  #drawFacts(job: WorkflowJob): void {
    setChildren(this.#title, [`Job of ${job.vertex} `, el('code.muted', job.id)]);
    setChildren(this.#facts, [
      fact('Status', statusMark(job.status)),
      fact('Attempts', count(job.attempts)),
      fact('Started', timeOf(job.startedAt)),
      fact('Took', jobTime(job)),
      fact('Parent', job.parentId === null ? NONE : jobLink(job.parentId)),
      fact('Worker', job.worker ?? NONE),
    ]);
  }

  #drawValues({ status, error, stack, input, result }: WorkflowJob): void {
    this.#error.drawText(error);
    this.#stack.drawText(stack);
    this.#input.drawJson(status === 'waiting' ? undefined : input);
    this.#result.drawJson(status === 'succeeded' ? result : undefined);
  }

  /** The focus comes here with a new job, and goes back to where it was chosen. */
  #setOpen(isOpen: boolean): void {
    const hasFocus = this.element.contains(document.activeElement);
    this.element.hidden = !isOpen;
    if (isOpen) {
      if (!hasFocus) this.#opener = document.activeElement;
      this.element.focus({ preventScroll: true });
      this.element.scrollIntoView({ block: 'nearest' });
    } else if (hasFocus && this.#opener instanceof HTMLElement) this.#opener.focus();
  }
}
