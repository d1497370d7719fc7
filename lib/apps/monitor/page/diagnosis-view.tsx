import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Diagnosis } from '../../../kernel/meters/stats.js';
import type { RunFrame } from '../model/frame.js';
import { timeOfDay } from './format.js';
import type { RunProps, SeenRun } from './history.js';
import { Refusal } from './parts.js';
import { send } from './server.js';

const CAUSES: Record<Diagnosis['cause'], string> = {
  saturated: 'every slot is busy',
  'hot-key': 'one key has most of the work',
  'rate-limit': 'it waits for its rate limit',
  source: 'every stage waits for input',
  'event-loop': 'it keeps the event loop busy',
  commit: 'one record holds the next commit',
  outage: 'all its attempts fail',
  acknowledgements: 'it waits for acknowledgements',
  partition: 'its partitions are uneven',
};

const WITHOUT_DIAGNOSIS: Record<RunFrame['state'], readonly [string, string]> = {
  running: ['Nothing to measure', 'The pipeline has no source or stage of rx-sluice.'],
  done: ['The run is done', 'The pipeline had no source or stage of rx-sluice.'],
  paused: ['The run is paused', 'Its sources read nothing until it is resumed.'],
  draining: [
    'The run is draining',
    'It reads nothing more, and ends when all that was read is finished.',
  ],
  failed: ['The run failed', 'Unfinished records were not acknowledged.'],
  aborted: ['The run was aborted', 'Unfinished records were not acknowledged.'],
};

/** Long enough to read an advice, and to reach for its button. */
const STEADY_MS = 5000;

const settingsAt = ({ stages, diagnosis }: SeenRun, stage = diagnosis?.stage): string =>
  JSON.stringify(stages.find(({ name }) => name === stage)?.settings);

/** An advice with a button stays as it is for a while, and for as long as the user `isAtIt`. */
function useSteadyDiagnosis(run: SeenRun, isAtIt: boolean): Diagnosis | undefined {
  const shown = useRef(run);
  const [old, now] = [shown.current.diagnosis, run.diagnosis];
  const isSound =
    old?.settings !== undefined &&
    run.state === 'running' &&
    now?.cause !== 'outage' &&
    settingsAt(shown.current) === settingsAt(run, old.stage);
  const isFresh = old?.stage === now?.stage && run.elapsedMs - shown.current.elapsedMs < STEADY_MS;
  if (!isSound || !(isAtIt || isFresh)) shown.current = run;
  return shown.current.diagnosis;
}

function wordsOf(
  { state, ending }: SeenRun,
  diagnosis: Diagnosis | undefined,
): readonly [string, string] {
  if (!diagnosis) {
    const [headline, advice] = WITHOUT_DIAGNOSIS[state];
    return [ending?.place ? `${headline} in ${ending.place}` : headline, advice];
  }
  const { stage, cause, advice } = diagnosis;
  const subject =
    cause === 'outage' ? 'An outage in' : `The bottleneck ${state === 'done' ? 'was' : 'is'}`;
  return [`${subject} ${stage}: ${CAUSES[cause]}`, advice];
}

/** What holds the run back or has ended it, and a button that follows the advice. */
export function DiagnosisView({ run, canChange, hasControls }: RunProps): VNode {
  const { state, ending } = run;
  const [refusal, setRefusal] = useState('');
  const card = useRef<HTMLElement>(null);
  const isAtIt = card.current?.matches(':hover, :has(:focus-visible)') ?? false;
  const diagnosis = useSteadyDiagnosis(run, isAtIt);
  const { stage, settings } = diagnosis ?? {};
  const apply = () => void send('tune', run, { stage, settings }).then(setRefusal);
  const changes = Object.entries(settings ?? {}).map((change) => change.join(' to '));
  const [headline, advice] = wordsOf(run, diagnosis);
  const outages = run.outages.filter(({ name }) => diagnosis?.cause !== 'outage' || name !== stage);
  return (
    <section ref={card} class="card diagnosis" data-cause={diagnosis?.cause ?? state}>
      <div>
        <h2>{headline}</h2>
        {ending && <p class="reason">{ending.message}</p>}
        <p>{advice}</p>
        {outages.map(({ name, since, message }) => (
          <p class="reason">{`Every attempt of ${name} has failed since ${timeOfDay(since)}: ${message}`}</p>
        ))}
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
