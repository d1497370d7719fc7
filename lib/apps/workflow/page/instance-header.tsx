import type { VNode } from 'preact';
import { useContext, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../base/errors.js';
import { count, cut, fact, Refusal } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import type { Holdup, Instance, JobStatus } from '../model/views.js';
import { totalOf } from './dag.js';
import { button, link, ReadOnly, statusMark, timeOf, timeTaken } from './parts.js';
import type { Place } from './place.js';
import { refresh } from './refreshing.js';

const HOLDUPS_SHOWN = 10;

export function jobCount({ vertices }: Instance, { vertex, status }: Place = {}): number {
  return Object.entries(vertices)
    .filter(([name]) => vertex === undefined || name === vertex)
    .reduce((sum, [, counts]) => sum + (status ? counts[status as JobStatus] : totalOf(counts)), 0);
}

interface HeaderProps {
  readonly api: WorkflowApi;
  readonly instance: Instance;
  readonly holdups: readonly Holdup[];
}

/** Those of one status, or nothing if there is none. */
export function holdupList(all: readonly Holdup[], status: Holdup['status']): VNode | false {
  const [title, state] =
    status === 'queued'
      ? ['Why jobs are queued', 'not started']
      : ['Not yet stopped', 'may still be running'];
  const holdups = all.filter((holdup) => holdup.status === status).slice(0, HOLDUPS_SHOWN);
  return (
    holdups.length > 0 && (
      <section class="card holdups" aria-label={title}>
        <h2>{title}</h2>
        {holdups.map(({ vertex, jobs, reason }) => (
          <p>
            <b>{vertex}</b>: {count(jobs)} {state}, since {reason}.
          </p>
        ))}
      </section>
    )
  );
}

/** An instance's status, totals and error, and the buttons that cancel and retry it. */
export function InstanceHeader({ api, instance, holdups }: HeaderProps): VNode {
  const { id, workflow, version, status, startedAt, error } = instance;
  const [refusal, setRefusal] = useState('');
  const [asked, setAsked] = useState<'cancel' | 'retry'>();
  const isReadOnly = useContext(ReadOnly);
  const isAsking = useRef(false);
  async function ask(change: 'cancel' | 'retry'): Promise<void> {
    if (isAsking.current) return;
    isAsking.current = true;
    setAsked(change);
    setRefusal(await api[change](id).then(() => '', messageOf));
    isAsking.current = false;
    setAsked(undefined);
    refresh();
  }
  const cancel = () => confirm('Stop its jobs, and end this instance for good?') && ask('cancel');
  const hasFailed = status === 'failed';
  const isStopping = status === 'cancelled' && holdups.length > 0;
  return (
    <header class="run-header">
      <div class="title">
        <h1>
          {link({ workflow }, workflow)} <code class="muted">{id}</code>
        </h1>
        <span class="pill" role="status">
          {statusMark(status, isStopping ? 'cancelled, still stopping' : status)}
        </span>
      </div>
      <dl class="facts">
        {fact('Version', version)}
        {fact('Started', timeOf(startedAt))}
        {fact(status === 'running' ? 'Elapsed' : 'Took', timeTaken(instance))}
        {fact('Jobs', count(jobCount(instance)))}
      </dl>
      <div class="controls" hidden={isReadOnly}>
        {button(
          asked === 'retry' ? 'Retrying…' : 'Retry',
          hasFailed && !asked && (() => ask('retry')),
          hasFailed ? 'primary' : '',
        )}
        {button(
          asked === 'cancel' ? 'Cancelling…' : 'Cancel',
          status === 'running' && !asked && cancel,
        )}
      </div>
      <Refusal text={refusal} />
      {error !== null && (
        <p class="card failure">
          <span>{cut(error, 500)}</span>
          {link({ instance: id, status: 'failed' }, 'Show the failed jobs')}
        </p>
      )}
      {holdupList(holdups, 'stopping')}
    </header>
  );
}
