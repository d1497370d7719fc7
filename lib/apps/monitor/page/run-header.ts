import { hasEnded, type RunFrame } from '../frame.js';
import { el, fact, setChildren, setText } from './dom.js';
import { clock, count, duration, percent } from './format.js';
import { send } from './server.js';

/** A run's name, state and totals, and the controls that pause and drain it. */
export class RunHeader {
  readonly #name = el('h1');
  readonly #state = el('span.state');
  readonly #facts = el('dl.facts');
  readonly #pause = el('button');
  readonly #drain = el('button');
  readonly #refusal = el('p.refusal');
  readonly element = el(
    'header.run-header',
    el('div.title', this.#name, this.#state),
    this.#facts,
    el('div.controls', this.#pause, this.#drain),
    this.#refusal,
  );
  #isPaused = false;

  constructor(run: number) {
    const ask = async (path: 'pause' | 'resume' | 'drain'): Promise<void> => {
      setText(this.#refusal, await send(path, { run }));
    };
    this.#state.role = 'status';
    this.#refusal.role = 'alert';
    this.#drain.append('Drain');
    this.#pause.addEventListener('click', () => void ask(this.#isPaused ? 'resume' : 'pause'));
    this.#drain.addEventListener('click', () => {
      if (confirm('Stop reading, finish what was read, and end this run?')) void ask('drain');
    });
  }

  update(run: RunFrame, canChange: boolean): void {
    const { name, state, elapsedMs, latencyMs, oldestMs, eventLoop, stages } = run;
    this.#isPaused = state === 'paused';
    setText(this.#name, name);
    setText(this.#state, hasEnded(run) ? `ended: ${state}` : state);
    this.#state.dataset.state = state;
    setText(this.#pause, this.#isPaused ? 'Resume' : 'Pause');
    this.#pause.disabled = this.#drain.disabled = !canChange || state === 'draining';
    setChildren(this.#facts, [
      fact('Elapsed', clock(elapsedMs / 1000)),
      fact('Mean latency', duration(latencyMs?.mean)),
      fact('p99 latency', duration(latencyMs?.p99)),
      fact('Oldest item', duration(oldestMs || undefined)),
      fact('Event loop', percent(eventLoop)),
      fact('Failed', count(stages.reduce((sum, { failed }) => sum + failed, 0))),
    ]);
  }
}
