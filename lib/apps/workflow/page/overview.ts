import { el, fact, set, setChildren, withData } from '../../monitor/page/dom.js';
import { count, cut } from '../../monitor/page/format.js';
import type { WorkflowSummary } from '../model/views.js';
import { instanceList } from './instance-list.js';
import { INSTANCE_STATUSES, titledPage } from './parts.js';
import { link } from './place.js';
import { drawAll, type Draw, type Session, type View } from './view.js';

/** Each count leads to its instances. */
export const countsOf = ({ name, counts }: WorkflowSummary): HTMLElement[] =>
  (['started', ...INSTANCE_STATUSES] as const).map((status) => {
    const place = { workflow: name, status: status === 'started' ? undefined : status };
    const figure = count(counts[status]);
    const item = fact(status, set(link(place, figure), { ariaLabel: `${figure} ${status}` }));
    return counts[status] > 0 ? withData(item, { status }) : item;
  });

function cardOf(workflow: WorkflowSummary): HTMLElement {
  const { name, version, definition } = workflow;
  const note = `version ${version}${definition.schedules?.length ? ', scheduled' : ''}`;
  const element = el(
    'section.card.summary',
    el('header.bar', el('h2', link({ workflow: name }, name)), el('span.muted', note)),
    el('p.muted', cut(definition.description ?? '', 160)),
    el('dl.facts.counts', ...countsOf(workflow)),
  );
  return withData(set(element, { ariaLabel: name }), { key: name });
}

/** Every workflow with its counts, and the latest instances of all. */
export function overview(session: Session): View {
  const cards = el('div.summaries');
  const instances = instanceList(session);
  async function loadCards(): Promise<Draw> {
    const workflows = await session.api.workflows();
    const none = el(
      'p.card.muted',
      'None is registered yet. Add one with ',
      el('code', 'sluice workflow register'),
      '.',
    );
    return () => {
      setChildren(cards, workflows.length > 0 ? workflows.map(cardOf) : [none]);
    };
  }
  return {
    element: titledPage('Workflows', cards, instances.element),
    load: (place) => drawAll(loadCards(), instances.load(place)),
  };
}
