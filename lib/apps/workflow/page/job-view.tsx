import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { count, cut, fact, NONE } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import { WorkflowError } from '../model/errors.js';
import type { AttemptLog, Holdup, Instance, JobSummary, WorkflowJob } from '../model/views.js';
import { LogView } from './log-view.js';
import { button, jobLink, jobTime, statusMark, timeOf } from './parts.js';
import { goTo, here } from './place.js';
import { ValueView } from './value-view.js';

interface LoadedJob {
  readonly job: WorkflowJob;
  readonly logs: readonly AttemptLog[];
}

type LoadJob = (id: string, of: Instance, listed: readonly JobSummary[]) => Promise<LoadedJob>;

/** A job's input may be huge, so it is fetched again only if it may have changed. */
export function jobLoader(api: WorkflowApi): LoadJob {
  let known: (LoadedJob & { readonly mark: string }) | undefined;
  return async (id, instance, listed) => {
    if (!id.startsWith(`${instance.id}-`)) {
      throw new WorkflowError('not-found', `This instance has no job '${cut(id, 50)}'.`);
    }
    if (known?.job.id === id && known.job.status === 'succeeded') return known;
    // Each attempt's start and end is an entry. The rest tells of what happens between attempts.
    const [entry] = (await api.audit({ jobId: id, newestFirst: true, limit: 1 })).items;
    const row = listed.find((each) => each.id === id);
    const markOf = ({ vertex }: JobSummary): string =>
      JSON.stringify([id, entry?.id, instance.endedAt, row?.status ?? instance.vertices[vertex]]);
    const fresh = known?.mark === (known && markOf(known.job)) ? known : undefined;
    const job = fresh?.job ?? (await api.job(id));
    // A cancelled job's last lines come when it has stopped.
    const mayLog = job.status === 'running' || job.status === 'cancelled';
    const logs = fresh && !mayLog ? fresh.logs : await api.logs(id);
    return (known = { job, logs, mark: markOf(job) });
  };
}

/** Why the job is queued, or that it may still be running. */
function waitOf(job: WorkflowJob, holdups: readonly Holdup[]): ComponentChildren {
  const { vertex, status, worker, retryAt } = job;
  if (retryAt !== null) return <>Its next attempt is due at {timeOf(retryAt)}.</>;
  const ofVertex = holdups.filter((holdup) => holdup.vertex === vertex);
  // Those that wait out a delay are listed first.
  const queued = ofVertex.findLast((holdup) => holdup.status === 'queued');
  if (status === 'queued' && queued) return `It is queued, since ${queued.reason}.`;
  const isStopping = ofVertex.some((holdup) => holdup.status === 'stopping');
  return status === 'cancelled' && worker !== null && isStopping && 'It may still be running.';
}

function close(): void {
  goTo({ ...here(), job: undefined, before: undefined });
}

/** The chosen job. The focus comes here with a new one, and goes back to where it was chosen. */
export function JobView(props: LoadedJob & { holdups: readonly Holdup[] }): VNode {
  const { job, logs, holdups } = props;
  const wait = waitOf(job, holdups);
  const { id, status, startedAt, parentId } = job;
  const card = useRef<HTMLElement>(null);
  const opener = useRef<HTMLElement>(null);
  const hasFocus = () => card.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (!hasFocus()) opener.current = document.activeElement as HTMLElement | null;
    card.current?.focus({ preventScroll: true });
    card.current?.scrollIntoView({ block: 'nearest' });
  }, [id]);
  const giveFocusBack = (): void => {
    if (hasFocus()) opener.current?.focus();
  };
  useLayoutEffect(() => giveFocusBack, []);

  return (
    <section class="card job" aria-label="Job" tabIndex={-1} ref={card}>
      <header class="bar">
        <h2>
          Job of {job.vertex} <code class="muted">{id}</code>
        </h2>
        {button('Close', close)}
      </header>
      <dl class="facts">
        {fact('Status', statusMark(status))}
        {fact('Attempts', count(job.attempts))}
        {fact('Started', startedAt === null ? NONE : timeOf(startedAt))}
        {fact('Took', jobTime(job))}
        {fact('Parent', parentId === null ? NONE : jobLink(parentId))}
        {fact('Worker', job.worker ?? NONE)}
      </dl>
      {wait && <p class="wait">{wait}</p>}
      {job.error && <ValueView name="Error" text={job.error} />}
      {logs.length > 0 && <LogView key={id} logs={logs} />}
      {job.stack && <ValueView name="Stack" text={job.stack} />}
      <div class="pair">
        {status !== 'waiting' && <ValueView name="Input" json={job.input} />}
        {status === 'succeeded' && <ValueView name="Result" json={job.result} />}
      </div>
    </section>
  );
}
