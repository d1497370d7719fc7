// Each of these loads one page of a list, and gives its card.
import type { VNode } from 'preact';
import type { TableColumns } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import {
  INSTANCE_STATUSES,
  type AuditEntry,
  type InstanceStatus,
  type InstanceSummary,
} from '../model/views.js';
import { filter, Listing } from './listing.js';
import {
  instanceLink,
  link,
  orRefusal,
  remark,
  shortJobId,
  statusMark,
  timeOf,
  timeTaken,
} from './parts.js';
import { goTo, here, type Place } from './place.js';

/** A job's id begins with its instance's. */
function find(event: SubmitEvent): void {
  event.preventDefault();
  const input = (event.currentTarget as HTMLFormElement).querySelector('input');
  const id = input?.value.trim().toLowerCase() ?? '';
  const [instance, job] = id.split('-');
  if (instance) goTo({ instance, job: job && id });
}

const Finder = (): VNode => (
  <form role="search" onSubmit={find}>
    <input type="search" aria-label="Find by id" placeholder="Find by id" spellcheck={false} />
  </form>
);

/** The instances of one workflow, or of all. */
export const instanceList = (api: WorkflowApi, place: Place): Promise<VNode> =>
  orRefusal(
    instancesAt(api, place),
    link({ view: place.view, workflow: place.workflow }, 'Show all'),
  );

async function instancesAt(api: WorkflowApi, place: Place): Promise<VNode> {
  const { workflow, after } = place;
  const status = place.status as InstanceStatus | undefined;
  const page = await api.instances({ workflow, status, after, limit: 20 });
  const columns: TableColumns<InstanceSummary> = {
    Instance: ({ id }) => instanceLink(id),
    ...(workflow === undefined && { Workflow: (instance) => instance.workflow }),
    Status: (instance) => statusMark(instance.status),
    Version: ({ version }) => version,
    Started: ({ startedAt }) => timeOf(startedAt),
    Took: timeTaken,
    Error: ({ error }) => remark(error),
  };
  return (
    <Listing label="Instances" none="No instance matches." {...{ ...page, place, columns }}>
      <Finder />
      {filter('Status', INSTANCE_STATUSES)}
    </Listing>
  );
}

/** The newest entries of the chosen job, instance or workflow, or of all. */
export const auditTrail = (api: WorkflowApi, place: Place, limit = 10): Promise<VNode> =>
  orRefusal(entriesAt(api, place, limit), link({ ...place, before: undefined }, 'Show the latest'));

function showJobs({ currentTarget }: { currentTarget: HTMLInputElement }): void {
  goTo({ ...here(), entries: currentTarget.checked ? 'all' : undefined, before: undefined });
}

async function entriesAt(api: WorkflowApi, place: Place, limit: number): Promise<VNode> {
  const { workflow, instance: instanceId, job: jobId, before: after } = place;
  const withoutJobs = jobId === undefined && place.entries !== 'all';
  const query = { workflow, instanceId, jobId, withoutJobs, after, limit };
  const page = await api.audit({ ...query, newestFirst: true });
  const columns: TableColumns<AuditEntry> = {
    When: ({ at }) => timeOf(at),
    Action: ({ action }) => action,
    Of: (entry) => subjectOf(entry, place),
    By: ({ by }) => by,
    Detail: ({ detail }) => remark(detail),
  };
  const rest = { ...page, place, columns, title: jobId && 'Audit trail of the job' };
  return (
    <Listing label="Audit trail" none="Nothing has happened yet." field="before" {...rest}>
      {jobId === undefined && (
        <label class="muted">
          <input type="checkbox" checked={here().entries === 'all'} onChange={showJobs} /> With jobs
        </label>
      )}
    </Listing>
  );
}

/** Links to what an entry is about, less what the view is about. */
function subjectOf({ workflow, instanceId, jobId, vertex }: AuditEntry, place: Place): VNode {
  const ofJob = { ...(place.instance && place), instance: instanceId ?? '', before: undefined };
  return (
    <span class="subject">
      {workflow && !place.workflow && !place.instance && link({ workflow }, workflow)}
      {instanceId && !place.instance && instanceLink(instanceId)}
      {instanceId && jobId && link({ ...ofJob, job: jobId }, vertex, ' ', shortJobId(jobId))}
    </span>
  );
}
