// The views that the sections open on.
import type { VNode } from 'preact';
import { brief, count, cut, dayAndTime, type TableColumns } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import type { WorkerSummary, WorkflowSummary } from '../model/views.js';
import { Rows } from './listing.js';
import { auditTrail, instanceList } from './lists.js';
import { link, remark, statusMark, timeOf } from './parts.js';
import type { Place } from './place.js';
import { allOf } from './refreshing.js';
import { countsOf } from './workflow-view.js';

const titled = (title: string, ...parts: VNode[]): VNode => (
  <article class="stack">
    <h1>{title}</h1>
    {parts}
  </article>
);

/** Every workflow with its counts, and the latest instances of all. */
export async function overview(api: WorkflowApi, place: Place): Promise<VNode> {
  const [workflows, instances] = await allOf(api.workflows(), instanceList(api, place));
  const none = (
    <p class="card muted">
      None is registered yet. Add one with <code>sluice workflow register</code>.
    </p>
  );
  const cards = workflows.length > 0 ? workflows.map(cardOf) : none;
  return titled('Workflows', <div class="summaries">{cards}</div>, instances);
}

function cardOf(workflow: WorkflowSummary): VNode {
  const { name, version, definition } = workflow;
  const [next] = workflow.nextRuns.filter((at) => at !== null).sort();
  const note = `version ${version}${next ? `, next run ${dayAndTime(next)}` : ''}`;
  return (
    <section key={name} class="card summary" aria-label={name}>
      <header class="bar">
        <h2>{link({ workflow: name }, name)}</h2>
        <span class="muted">{note}</span>
      </header>
      <p class="muted">{cut(definition.description ?? '', 160)}</p>
      {countsOf(workflow)}
    </section>
  );
}

export const auditView = async (api: WorkflowApi, place: Place): Promise<VNode> =>
  titled('Audit', await auditTrail(api, place, 50));

const WORKER_COLUMNS: TableColumns<WorkerSummary> = {
  Worker: ({ id }) => <code>{id}</code>,
  Status: ({ status }) => statusMark(status),
  Running: ({ running, offer }) => `${count(running)} of ${count(offer.concurrency)}`,
  Resources({ offer }) {
    const { milliCpu, memoryBytes, gpu } = offer.resources;
    const always = `${brief(milliCpu / 1000)} cpu, ${brief(memoryBytes / 2 ** 30)} GiB`;
    return gpu > 0 ? `${always}, ${count(gpu)} gpu` : always;
  },
  Executors: ({ offer }) => offer.executors.join(', '),
  Seen: ({ seenAt }) => timeOf(seenAt),
  Actors: ({ offer }) =>
    remark([...(offer.hasJobFiles ? ['job files'] : []), ...offer.actors].join(', ')),
};

export async function workersView(api: WorkflowApi): Promise<VNode> {
  const table = { columns: WORKER_COLUMNS, items: await api.workers() };
  const rows = <Rows label="Workers" none="No worker has joined." {...table} />;
  return titled('Workers', <section class="card">{rows}</section>);
}
