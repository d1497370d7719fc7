import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { count, fact, NONE } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import type { Instance, JobSummary, WorkflowJob } from '../model/views.js';
import { button, jobLink, jobTime, statusMark, timeOf } from './parts.js';
import { goTo, here } from './place.js';
import { ValueView } from './value-view.js';

type LoadJob = (id: string, of: Instance, listed: readonly JobSummary[]) => Promise<WorkflowJob>;

/** A job's input may be huge, so it is fetched again only if it may have changed. */
export function jobLoader(api: WorkflowApi): LoadJob {
  let job: WorkflowJob | undefined;
  let countsBefore = '';
  return async (id, { vertices }, listed) => {
    const countsOf = ({ vertex }: JobSummary): string => JSON.stringify(vertices[vertex]);
    const row = listed.find((each) => each.id === id);
    const isFresh = (known: JobSummary): boolean =>
      row
        ? row.status === known.status && row.attempts === known.attempts
        : countsOf(known) === countsBefore;
    if (job?.id !== id || (job.status !== 'succeeded' && !isFresh(job))) job = await api.job(id);
    countsBefore = countsOf(job);
    return job;
  };
}

function close(): void {
  goTo({ ...here(), job: undefined, before: undefined });
}

/** The chosen job. The focus comes here with a new one, and goes back to where it was chosen. */
export function JobView({ job }: { job: WorkflowJob }): VNode {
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
      {job.error && <ValueView name="Error" text={job.error} />}
      {job.stack && <ValueView name="Stack" text={job.stack} />}
      <div class="pair">
        {status !== 'waiting' && <ValueView name="Input" json={job.input} />}
        {status === 'succeeded' && <ValueView name="Result" json={job.result} />}
      </div>
    </section>
  );
}
