import { el } from '../../monitor/page/dom.js';
import { count } from '../../monitor/page/format.js';
import type { WorkflowDefinition } from '../model/definition.js';
import type { Instance, JobStatus, JobSummary } from '../model/views.js';
import { auditTrail } from './audit-trail.js';
import { Dag, totalOf } from './dag.js';
import { InstanceHeader } from './instance-header.js';
import { jobList } from './job-list.js';
import { JobView } from './job-view.js';
import type { Listing } from './listing.js';
import type { Place } from './place.js';
import { ValueView } from './value-view.js';
import { drawAll, type Draw, type Session, type View } from './view.js';

function matching({ vertices }: Instance, { vertex, status }: Place): number {
  return Object.entries(vertices)
    .filter(([name]) => vertex === undefined || name === vertex)
    .reduce((sum, [, counts]) => sum + (status ? counts[status as JobStatus] : totalOf(counts)), 0);
}

/** One instance, live. What it asks for and draws does not grow with the number of its jobs. */
export class InstanceView implements View {
  readonly element = el('article.split');
  readonly #session: Session;
  readonly #id: string;
  readonly #header: InstanceHeader;
  readonly #job: JobView;
  readonly #audit: View;
  #parts: { readonly dag: Dag; readonly jobs: Listing<JobSummary> } | undefined;

  constructor(session: Session, id: string) {
    [this.#session, this.#id] = [session, id];
    this.#header = new InstanceHeader(session, id);
    this.#job = new JobView(session);
    this.#audit = auditTrail(session);
  }

  load(place: Place): Promise<Draw> {
    return drawAll(this.#loadJobs(place), this.#audit.load(place));
  }

  async #loadJobs(place: Place): Promise<Draw> {
    const { api } = this.#session;
    const instance = await api.status(this.#id);
    this.#parts ??= this.#build(instance, (await api.workflow(instance.workflowId)).definition);
    const { dag, jobs } = this.#parts;
    const filter = { vertex: place.vertex, status: place.status as JobStatus | undefined };
    const page = await api.jobs(this.#id, { ...filter, ...jobs.queryAt(place) });
    const drawJob = await this.#job.load(place.job, instance, page.items);
    return () => {
      const title = `Jobs: ${count(matching(instance, place))}`;
      this.#header.draw(instance);
      dag.draw(instance, place);
      jobs.draw(place, page, { title, chosenId: place.job });
      drawJob();
    };
  }

  #build(
    instance: Instance,
    definition: WorkflowDefinition,
  ): { dag: Dag; jobs: Listing<JobSummary> } {
    const [dag, jobs] = [new Dag(definition), jobList(definition)];
    const input = new ValueView('Instance input', 'h2');
    input.drawJson(instance.input);
    this.element.append(
      this.#header.element,
      el('div.stack', dag.element, input.element),
      el('div.stack', jobs.element, this.#job.element, this.#audit.element),
    );
    return { dag, jobs };
  }
}
