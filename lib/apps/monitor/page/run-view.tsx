import type { RenderableProps, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { hasEnded, type RunFrame } from '../model/frame.js';
import { Charts } from './charts.js';
import { DiagnosisView } from './diagnosis-view.js';
import { clock, count, duration, NONE, percent, timeOfDay } from './format.js';
import { Graph } from './graph.js';
import type { RunProps } from './history.js';
import { Card, fact, Refusal } from './parts.js';
import { send } from './server.js';
import { StageView } from './stage-view.js';

/** All that the page shows of one run. */
export function RunView(props: RenderableProps<RunProps & { isShown: boolean }>): VNode {
  const { run, canChange, hasControls, isShown, children } = props;
  const shared = { run, canChange, hasControls };
  // Until the user takes up a stage, the page follows the bottleneck.
  const [pinned, pin] = useState<string>();
  const stage = run.stages.find(({ name }) => name === (pinned ?? run.blamed)) ?? run.stages.at(-1);
  useLayoutEffect(() => {
    if (isShown) document.title = `${run.name}: ${run.state} · Sluice`;
  });

  // A page may hold many runs. A hidden one is not drawn again, and keeps what was typed in it.
  const drawn = useRef<VNode>(null);
  if (isShown) {
    drawn.current = (
      <>
        <RunHeader {...shared} />
        <DiagnosisView {...shared} />
        <Graph run={run} selected={stage?.name} onSelect={pin} />
        <div class="aside">
          <Charts history={run.history} stage={stage?.name} />
          {stage && <StageView key={stage.name} {...shared} stage={stage} onFocus={pin} />}
          <Card title="Recent errors">
            {run.job?.summary && <p class="summary">{run.job.summary}</p>}
            <ol class="errors" tabIndex={0} aria-label="Recent errors">
              {run.errors.length === 0 && (
                <li class="muted">{run.ending ? 'None but the one above.' : 'None.'}</li>
              )}
              {run.errors.toReversed().map(errorRow)}
            </ol>
          </Card>
          {children}
        </div>
      </>
    );
  }
  return (
    <article class="run" hidden={!isShown}>
      {drawn.current}
    </article>
  );
}

const errorRow = ({ at, stage, message, record }: RunFrame['errors'][number]): VNode => (
  <li>
    <time class="muted">{timeOfDay(at)}</time>
    <b>{stage}</b>
    <span>
      {message}
      {record && record !== 'a record' && <span class="muted record">{record}</span>}
    </span>
  </li>
);

const lastCommit = (at: number | undefined): string => (at === undefined ? NONE : timeOfDay(at));

/** A run's name, state and totals, and the controls that pause and drain it. */
function RunHeader({ run, canChange, hasControls }: RunProps): VNode {
  const { name, state, elapsedMs, latencyMs, oldestMs, eventLoop, stages, commits, job } = run;
  const hasOutage = run.outages.length > 0;
  const [refusal, setRefusal] = useState('');
  const ask = (path: 'pause' | 'resume' | 'drain') => void send(path, run).then(setRefusal);
  const drain = (): void => {
    if (confirm(`Drain ${name}? It stops reading, finishes what was read, and ends.`)) ask('drain');
  };
  const isDisabled = !canChange || state === 'draining';
  return (
    <header class="run-header">
      <div class="title">
        <h1>{name}</h1>
        <span class="state" role="status" data-state={hasOutage ? 'outage' : state}>
          {hasEnded(run) ? `ended: ${state}` : state}
          {hasOutage && ', in an outage'}
        </span>
      </div>
      <dl class="facts">
        {fact('Elapsed', clock(elapsedMs / 1000))}
        {job && fact('Read', count(job.read))}
        {fact('Mean latency', duration(latencyMs?.mean))}
        {fact('p99 latency', duration(latencyMs?.p99))}
        {fact('Oldest record', duration(oldestMs || undefined))}
        {fact('Event loop', percent(eventLoop))}
        {commits && fact('Last commit', lastCommit(commits.lastAt))}
        {commits !== undefined &&
          commits.rollbacks > 0 &&
          fact('Rollbacks', count(commits.rollbacks))}
        {job
          ? fact('Rejected', count(job.rejected))
          : fact('Failed', count(stages.reduce((sum, { failed }) => sum + failed, 0)))}
      </dl>
      <div class="controls" hidden={!hasControls}>
        <button
          disabled={isDisabled}
          onClick={() => {
            ask(state === 'paused' ? 'resume' : 'pause');
          }}
        >
          {state === 'paused' ? 'Resume' : 'Pause'}
        </button>
        <button disabled={isDisabled} onClick={drain}>
          Drain
        </button>
      </div>
      <Refusal text={refusal} />
    </header>
  );
}
