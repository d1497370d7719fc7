import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Diagnosis } from '../../../kernel/meters/stats.js';
import type { RunFrame } from '../model/frame.js';
import type { RunProps } from './history.js';
import { Refusal } from './parts.js';
import { send } from './server.js';

const CAUSES: Record<Diagnosis['cause'], string> = {
  saturated: 'every slot is busy',
  'hot-key': 'one key has most of the work',
  'rate-limit': 'it waits for its rate limit',
  source: 'every stage waits for input',
  'event-loop': 'it keeps the event loop busy',
  commit: 'one record holds the next commit',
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
export function DiagnosisView({ run, canChange, hasControls }: RunProps): VNode {
  const { id, diagnosis, state } = run;
  const [refusal, setRefusal] = useState('');
  const { stage, settings } = diagnosis ?? {};
  const apply = () => void send('tune', { run: id, stage, settings }).then(setRefusal);
  const changes = Object.entries(settings ?? {}).map((change) => change.join(' to '));
  const verb = state === 'done' ? 'was' : 'is';
  const [headline, advice] = diagnosis
    ? [`The bottleneck ${verb} ${diagnosis.stage}: ${CAUSES[diagnosis.cause]}`, diagnosis.advice]
    : WITHOUT_DIAGNOSIS[state];
  return (
    <section class="card diagnosis" data-cause={diagnosis?.cause ?? state}>
      <div>
        <h2>{headline}</h2>
        <p>{advice}</p>
        <Refusal text={refusal} />
      </div>
      <button
        class="primary"
        hidden={changes.length === 0 || !canChange || !hasControls}
        onClick={apply}
      >
        Set {changes.join(' and ')}
      </button>
    </section>
  );
}
