import type { VNode } from 'preact';
import { Card, count, fact, NONE, type TableColumns } from '../../monitor/page/index.js';
import type { WorkflowApi } from '../model/api.js';
import type { ScheduleDefinition } from '../model/definition.js';
import { INSTANCE_STATUSES, type WorkflowSummary } from '../model/views.js';
import { Dag } from './dag.js';
import { Rows } from './listing.js';
import { auditTrail, instanceList } from './lists.js';
import { remark, timeOf } from './parts.js';
import { hrefOf } from './place.js';
import { allOf, type View } from './refreshing.js';
import { StartForm } from './start-form.js';
import { ValueView } from './value-view.js';

const SCHEDULE_COLUMNS: TableColumns<ScheduleDefinition & { nextRun?: string | null }> = {
  Cron: ({ cron }) => <code>{cron}</code>,
  'Time zone': ({ timeZone = 'UTC' }) => timeZone,
  'Next run': ({ nextRun }) => (nextRun ? timeOf(nextRun) : NONE),
  Input: ({ input = null }) => remark(JSON.stringify(input)),
};

/** Each count leads to its instances. */
export function countsOf({ name, counts }: WorkflowSummary): VNode {
  const facts = (['started', ...INSTANCE_STATUSES] as const).map((status) => {
    const href = hrefOf({ workflow: name, status: status === 'started' ? undefined : status });
    const figure = count(counts[status]);
    const link = <a href={href} aria-label={`${figure} ${status}`} children={figure} />;
    return fact(status, link, counts[status] > 0 ? status : undefined);
  });
  return <dl class="facts counts">{facts}</dl>;
}

/** The latest version of a workflow, and the instances of all its versions. */
export function workflowView(api: WorkflowApi, name: string): View {
  // A version never changes, so it is kept, and its graph is laid out once.
  let kept: WorkflowSummary | undefined;
  return async (place) => {
    const lists = [instanceList(api, place), auditTrail(api, place)];
    const [workflows, ...cards] = await allOf(api.workflows(), ...lists);
    const workflow = workflows.find((each) => each.name === name);
    if (!workflow) throw new Error(`No workflow is named '${name}'.`);
    if (kept?.id !== workflow.id) kept = workflow;
    const { definition, version } = kept;
    const { description } = definition;
    const schedules = (definition.schedules ?? []).map((schedule, at) => ({
      ...schedule,
      nextRun: workflow.nextRuns[at],
    }));
    return (
      <article class="split">
        <header class="run-header">
          <div class="title">
            <h1>{name}</h1>
            <span class="muted">version {version}</span>
          </div>
          {countsOf(workflow)}
          {description && <p class="muted lead">{description}</p>}
        </header>
        <div class="stack">
          <Dag definition={definition} />
          <ValueView name="Definition" json={definition} isCard />
        </div>
        <div class="stack">
          <StartForm api={api} workflow={name} />
          {schedules.length > 0 && (
            <Card title="Schedules">
              <Rows label="Schedules" columns={SCHEDULE_COLUMNS} items={schedules} />
            </Card>
          )}
          {cards}
        </div>
      </article>
    );
  };
}
