import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../base/errors.js';
import { count, cut, fact, Refusal, type TableColumns } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import type { WorkflowDefinition } from '../model/definition.js';
import type { Instance, JobStatus, JobSummary } from '../model/views.js';
import { Dag, totalOf } from './dag.js';
import { jobLoader, JobView } from './job-view.js';
import { filter, Listing } from './listing.js';
import { auditTrail } from './lists.js';
import {
  button,
  JOB_STATUSES,
  jobLink,
  jobTime,
  link,
  remark,
  statusMark,
  timeOf,
  timeTaken,
} from './parts.js';
import type { Place } from './place.js';
import { allOf, refresh, type View } from './refreshing.js';
import { ValueView } from './value-view.js';

const JOB_COLUMNS: TableColumns<JobSummary> = {
  Job: ({ id }) => jobLink(id),
  Vertex: ({ vertex }) => vertex,
  Status: ({ status }) => statusMark(status),
  Attempts: ({ attempts }) => count(attempts),
  Took: jobTime,
  Error: ({ error }) => remark(error),
};

function jobCount({ vertices }: Instance, { vertex, status }: Place = {}): number {
  return Object.entries(vertices)
    .filter(([name]) => vertex === undefined || name === vertex)
    .reduce((sum, [, counts]) => sum + (status ? counts[status as JobStatus] : totalOf(counts)), 0);
}

/** One instance, live. What it asks for and draws does not grow with the number of its jobs. */
export function instanceView(api: WorkflowApi, id: string): View {
  const loadJob = jobLoader(api);
  let fixed: { definition: WorkflowDefinition; input: unknown } | undefined;

  async function load({ vertex, status, after, job }: Place) {
    const instance = await api.status(id);
    fixed ??= { ...(await api.workflow(instance.workflowId)), input: instance.input };
    const page = await api.jobs(id, { vertex, status: status as JobStatus, after, limit: 15 });
    return { ...fixed, instance, page, job: job && (await loadJob(job, instance, page.items)) };
  }

  return async (place) => {
    const [loaded, audit] = await allOf(load(place), auditTrail(api, place));
    const { definition, input, instance, page, job } = loaded;
    const title = `Jobs: ${count(jobCount(instance, place))}`;
    const jobs = { ...page, title, place, columns: JOB_COLUMNS, chosenId: place.job };
    return (
      <article class="split">
        <InstanceHeader api={api} instance={instance} />
        <div class="stack">
          <Dag definition={definition} instance={instance} chosen={place.vertex} />
          <ValueView name="Instance input" json={input} isCard />
        </div>
        <div class="stack">
          <Listing label="Jobs" none="No job matches." {...jobs}>
            {filter('Vertex', Object.keys(definition.vertices))}
            {filter('Status', JOB_STATUSES)}
          </Listing>
          {job && <JobView job={job} />}
          {audit}
        </div>
      </article>
    );
  };
}

/** An instance's status, totals and error, and the buttons that cancel and retry it. */
function InstanceHeader({ api, instance }: { api: WorkflowApi; instance: Instance }): VNode {
  const { id, workflow, version, status, startedAt, error } = instance;
  const [refusal, setRefusal] = useState('');
  const isAsking = useRef(false);
  async function ask(change: 'cancel' | 'retry'): Promise<void> {
    if (isAsking.current) return;
    isAsking.current = true;
    setRefusal(await api[change](id).then(() => '', messageOf));
    isAsking.current = false;
    refresh();
  }
  const cancel = () => confirm('Stop its jobs, and end this instance for good?') && ask('cancel');
  const hasFailed = status === 'failed';
  return (
    <header class="run-header">
      <div class="title">
        <h1>
          {link({ workflow }, workflow)} <code class="muted">{id}</code>
        </h1>
        <span class="pill" role="status">
          {statusMark(status)}
        </span>
      </div>
      <dl class="facts">
        {fact('Version', version)}
        {fact('Started', timeOf(startedAt))}
        {fact(status === 'running' ? 'Elapsed' : 'Took', timeTaken(instance))}
        {fact('Jobs', count(jobCount(instance)))}
      </dl>
      <div class="controls">
        {button('Retry', hasFailed && (() => ask('retry')), hasFailed ? 'primary' : '')}
        {button('Cancel', status === 'running' && cancel)}
      </div>
      <Refusal text={refusal} />
      {error !== null && (
        <p class="card failure">
          <span>{cut(error, 500)}</span>
          {link({ instance: id, status: 'failed' }, 'Show the failed jobs')}
        </p>
      )}
    </header>
  );
}
