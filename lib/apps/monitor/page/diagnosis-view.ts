import type { Diagnosis } from '../../../kernel/meters/stats.js';
import type { RunFrame } from '../frame.js';
import { el, setText } from './dom.js';
import { send } from './server.js';

const CAUSES: Record<Diagnosis['cause'], string> = {
  saturated: 'every slot is busy',
  'hot-key': 'one key has most of the work',
  'rate-limit': 'it waits for its rate limit',
  source: 'every stage waits for input',
  'event-loop': 'it keeps the event loop busy',
};

const WITHOUT_DIAGNOSIS: Record<RunFrame['state'], readonly [string, string]> = {
  running: ['Nothing to measure', 'The pipeline has no source or stage of rx-sluice.'],
  done: ['The run is done', 'The pipeline had no source or stage of rx-sluice.'],
  paused: ['The run is paused', 'Its sources read nothing until it is resumed.'],
  draining: [
    'The run is draining',
    'It reads nothing more, and ends when all that was read is finished.',
  ],
  failed: [
    'The run failed',
    'Unfinished records were not acknowledged. The program that started it has the error.',
  ],
  aborted: ['The run was aborted', 'Unfinished records were not acknowledged.'],
};

/** The bottleneck, why it is one, and a button that follows the advice. */
export class DiagnosisView {
  readonly #headline = el('h2');
  readonly #advice = el('p');
  readonly #refusal = el('p.refusal');
  readonly #apply = el('button.primary');
  readonly element = el(
    'section.card.diagnosis',
    el('div', this.#headline, this.#advice, this.#refusal),
    this.#apply,
  );
  #diagnosis: Diagnosis | undefined;

  constructor(run: number) {
    const apply = async (): Promise<void> => {
      const { stage, settings } = this.#diagnosis ?? {};
      setText(this.#refusal, await send('tune', { run, stage, settings }));
    };
    this.#refusal.role = 'alert';
    this.#apply.addEventListener('click', () => void apply());
  }

  update({ diagnosis, state }: RunFrame, canChange: boolean): void {
    this.#diagnosis = diagnosis;
    const verb = state === 'done' ? 'was' : 'is';
    const [headline, advice] = diagnosis
      ? [`The bottleneck ${verb} ${diagnosis.stage}: ${CAUSES[diagnosis.cause]}`, diagnosis.advice]
      : WITHOUT_DIAGNOSIS[state];
    setText(this.#headline, headline);
    setText(this.#advice, advice);
    this.element.dataset.cause = diagnosis?.cause ?? state;

    const changes = Object.entries(diagnosis?.settings ?? {}).map((change) => change.join(' to '));
    this.#apply.hidden = changes.length === 0 || !canChange;
    setText(this.#apply, `Set ${changes.join(' and ')}`);
  }
}
