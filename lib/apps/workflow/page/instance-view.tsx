import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { count, type TableColumns } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import type { WorkflowDefinition } from '../model/definition.js';
import type { Instance, JobStatus, JobSummary } from '../model/views.js';
import { Dag } from './dag.js';
import { holdupList, InstanceHeader, jobCount } from './instance-header.js';
import { jobLoader, JobView } from './job-view.js';
import { filter, Listing } from './listing.js';
import { auditTrail } from './lists.js';
import { JOB_STATUSES, jobLink, jobTime, link, orRefusal, remark, statusMark } from './parts.js';
import type { Place } from './place.js';
import { allOf, type View } from './refreshing.js';
import { ValueView } from './value-view.js';

const JOB_COLUMNS: TableColumns<JobSummary> = {
  Job: ({ id }) => jobLink(id),
  Vertex: ({ vertex }) => vertex,
  Status: ({ status }) => statusMark(status),
  Attempts: ({ attempts }) => count(attempts),
  Took: jobTime,
  Error: ({ error }) => remark(error),
};

/** Below a wide or a tall graph, the jobs of a vertex that was just chosen would be out of sight. */
function InView({ vertex, children }: { vertex: string | undefined; children: VNode }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const shown = useRef(vertex);
  useLayoutEffect(() => {
    if (vertex && vertex !== shown.current) box.current?.scrollIntoView({ block: 'nearest' });
    shown.current = vertex;
  }, [vertex]);
  return <div ref={box}>{children}</div>;
}

/** One instance, live. What it asks for and draws does not grow with the number of its jobs. */
export function instanceView(api: WorkflowApi, id: string): View {
  const loadJob = jobLoader(api);
  let fixed: { definition: WorkflowDefinition; input: unknown } | undefined;

  async function listOf(instance: Instance, place: Place, listed: JobSummary[]): Promise<VNode> {
    const { vertex, status, after, job: chosenId } = place;
    const query = { vertex, status: status as JobStatus, after, limit: 15 };
    const page = await api.jobs(instance.id, query);
    listed.push(...page.items);
    const title = `Jobs: ${count(jobCount(instance, place))}`;
    const jobs = { ...page, title, place, columns: JOB_COLUMNS, chosenId };
    return (
      <Listing label="Jobs" none="No job matches." {...jobs}>
        {filter('Vertex', Object.keys(instance.vertices))}
        {filter('Status', JOB_STATUSES)}
      </Listing>
    );
  }

  async function load(place: Place) {
    const instance = await api.status(id);
    fixed ??= { ...(await api.workflow(instance.workflowId)), input: instance.input };
    const listed: JobSummary[] = [];
    const [holdups, list] = await allOf(
      instance.status === 'succeeded' ? Promise.resolve([]) : api.holdups(instance.id),
      orRefusal(listOf(instance, place, listed), link({ instance: id }, 'Show all jobs')),
    );
    const card = async (job: string): Promise<VNode> => (
      <JobView {...await loadJob(job, instance, listed)} holdups={holdups} />
    );
    const close = link({ ...place, job: undefined, before: undefined }, 'Close');
    const job = place.job && (await orRefusal(card(place.job), close));
    return { ...fixed, instance, holdups, list, job };
  }

  return async (place) => {
    const trail = { ...place, job: place.job?.startsWith(id) ? place.job : undefined };
    const [loaded, audit] = await allOf(load(place), auditTrail(api, trail));
    const { definition, input, instance, holdups, list, job } = loaded;
    return (
      <article class="split">
        <InstanceHeader {...{ api, instance, holdups }} />
        <div class="stack">
          <Dag definition={definition} instance={instance} chosen={place.vertex} />
          <ValueView name="Instance input" json={input} isCard />
        </div>
        <div class="stack">
          <InView vertex={place.vertex}>{list}</InView>
          {job}
          {holdupList(holdups, 'queued')}
          {audit}
        </div>
      </article>
    );
  };
}
