import { card, el, setChildren, setText } from '../../monitor/page/dom.js';
import type { ScheduleDefinition } from '../model/definition.js';
import type { WorkflowSummary } from '../model/views.js';
import { auditTrail } from './audit-trail.js';
import { Dag } from './dag.js';
import { instanceList } from './instance-list.js';
import { countsOf } from './overview.js';
import { remark } from './parts.js';
import type { Place } from './place.js';
import { startForm } from './start-form.js';
import { Table } from './table.js';
import { ValueView } from './value-view.js';
import { drawAll, type Draw, type Session, type View } from './view.js';

/** The latest version of a workflow, and the instances of all its versions. */
export class WorkflowView implements View {
  readonly element: HTMLElement;
  readonly #session: Session;
  readonly #name: string;
  readonly #lists: readonly View[];
  readonly #version = el('span.muted');
  readonly #description = el('p.muted.lead');
  readonly #counts = el('dl.facts.counts');
  readonly #graph = el('div');
  readonly #definition = new ValueView('Definition', 'h2');
  readonly #schedules = new Table<ScheduleDefinition & { id: string }>('Schedules', '', {
    Cron: ({ cron }) => el('code', cron),
    'Time zone': ({ timeZone = 'UTC' }) => timeZone,
    Input: ({ input = null }) => remark(JSON.stringify(input)),
  });
  readonly #schedulesCard = card('Schedules', this.#schedules.element);
  #drawnId = '';

  constructor(session: Session, name: string) {
    const [instances, audit] = [instanceList(session, name), auditTrail(session)];
    [this.#session, this.#name, this.#lists] = [session, name, [instances, audit]];
    const title = el('div.title', el('h1', name), this.#version);
    this.element = el(
      'article.split',
      el('header.run-header', title, this.#counts, this.#description),
      el('div.stack', this.#graph, this.#definition.element),
      el(
        'div.stack',
        startForm(session, name),
        this.#schedulesCard,
        instances.element,
        audit.element,
      ),
    );
  }

  load(place: Place): Promise<Draw> {
    return drawAll(this.#loadSummary(), ...this.#lists.map((list) => list.load(place)));
  }

  async #loadSummary(): Promise<Draw> {
    const workflow = (await this.#session.api.workflows()).find(({ name }) => name === this.#name);
    if (!workflow) throw new Error(`No workflow is named '${this.#name}'.`);
    return () => {
      setChildren(this.#counts, countsOf(workflow));
      if (workflow.id !== this.#drawnId) this.#drawVersion(workflow);
    };
  }

  #drawVersion({ id, version, definition }: WorkflowSummary): void {
    const { description = '', schedules = [] } = definition;
    const dag = new Dag(definition);
    this.#drawnId = id;
    setText(this.#version, `version ${version}`);
    setText(this.#description, description);
    this.#graph.replaceChildren(dag.element);
    dag.draw();
    this.#definition.drawJson(definition);
    this.#schedulesCard.hidden = schedules.length === 0;
    this.#schedules.draw(schedules.map((schedule, at) => ({ ...schedule, id: String(at) })));
  }
}
