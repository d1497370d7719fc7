import { hasEnded, type RunFrame } from '../frame.js';
import { Charts } from './charts.js';
import { DiagnosisView } from './diagnosis-view.js';
import { card, el, setChildren, setText } from './dom.js';
import { Graph } from './graph.js';
import { RunHeader } from './run-header.js';
import { StageView } from './stage-view.js';

/** All that the page shows of one run. While it is hidden, it only keeps the charts' history. */
export class RunView {
  readonly tab = el('button.tab');
  readonly aside: HTMLElement;
  readonly element: HTMLElement;
  readonly #header: RunHeader;
  readonly #diagnosis: DiagnosisView;
  readonly #stage: StageView;
  readonly #charts = new Charts();
  readonly #errors = el('ol.errors');
  readonly #graph = new Graph((name) => {
    this.#pin(name);
  });
  #run: RunFrame;
  #isReachable = true;
  /** Until the user takes up a stage, the page follows the bottleneck. */
  #isPinned = false;
  #selected: string | undefined;

  constructor(run: RunFrame, onChoose: (view: RunView) => void) {
    this.#run = run;
    this.#header = new RunHeader(run.id);
    this.#diagnosis = new DiagnosisView(run.id);
    this.#stage = new StageView(run.id);
    this.#errors.tabIndex = 0;
    this.#errors.ariaLabel = 'Recent errors';
    this.aside = el(
      'div.aside',
      this.#diagnosis.element,
      this.#charts.element,
      this.#stage.element,
      card('Recent errors', this.#errors),
    );
    this.element = el('article.run', this.#header.element, this.#graph.element, this.aside);
    this.element.hidden = true;
    this.#stage.element.addEventListener('focusin', () => (this.#isPinned = true));
    this.tab.addEventListener('click', () => {
      onChoose(this);
    });
  }

  /** False if the process was restarted, and has given the id to another run. */
  isContinuedBy({ name, elapsedMs }: RunFrame): boolean {
    return name === this.#run.name && elapsedMs >= this.#run.elapsedMs;
  }

  update(run: RunFrame): void {
    this.#run = run;
    setText(this.tab, run.name);
    this.tab.dataset.state = this.tab.title = run.state;
    this.#charts.record(run);
    this.#draw();
  }

  setShown(isShown: boolean): void {
    this.element.hidden = !isShown;
    this.tab.ariaCurrent = String(isShown);
    this.#draw();
  }

  setReachable(isReachable: boolean): void {
    if (isReachable === this.#isReachable) return;
    this.#isReachable = isReachable;
    this.#draw();
  }

  remove(): void {
    this.#charts.destroy();
    this.tab.remove();
    this.element.remove();
  }

  #pin(name: string): void {
    this.#isPinned = true;
    this.#selected = name;
    this.#draw();
  }

  #draw(): void {
    if (this.element.hidden) return;
    const run = this.#run;
    const canChange = this.#isReachable && !hasEnded(run);
    if (!this.#isPinned) this.#selected = run.diagnosis?.stage ?? this.#selected;
    const stage = run.stages.find(({ name }) => name === this.#selected) ?? run.stages.at(-1);
    document.title = `${run.name}: ${run.state} · Sluice`;
    this.#header.update(run, canChange);
    this.#graph.update(run, stage?.name);
    this.#diagnosis.update(run, canChange);
    this.#charts.draw(stage?.name);
    this.#stage.update(stage, canChange);
    setChildren(this.#errors, errorRows(run));
  }
}

function errorRows({ errors }: RunFrame): HTMLElement[] {
  if (errors.length === 0) return [el('li.muted', 'None.')];
  return errors
    .toReversed()
    .map(({ at, stage, message }) =>
      el(
        'li',
        el('time.muted', new Date(at).toLocaleTimeString()),
        el('b', stage),
        el('span', message),
      ),
    );
}
