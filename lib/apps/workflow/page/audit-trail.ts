import { el, type Child } from '../../monitor/page/dom.js';
import type { AuditEntry } from '../model/views.js';
import { Listing } from './listing.js';
import { remark, shortId, shortJobId, timeOf, titledPage } from './parts.js';
import { here, link } from './place.js';
import type { Session, View } from './view.js';

/** Links to what an entry is about, less what the view is about. */
function subjectOf({ workflow, instanceId, jobId, vertex }: AuditEntry): Child {
  const place = here();
  const links = [
    workflow && !place.workflow && !place.instance && link({ workflow }, workflow),
    instanceId && !place.instance && link({ instance: instanceId }, shortId(instanceId)),
    instanceId &&
      jobId &&
      link(
        { ...(place.instance && place), instance: instanceId, job: jobId, before: undefined },
        `${vertex ?? ''} `,
        shortJobId(jobId),
      ),
  ];
  return el('span.subject', ...links.filter((each) => each instanceof HTMLElement));
}

/** The newest entries of the chosen job, instance or workflow, or of all. */
export function auditTrail({ api }: Session, rows = 10): View {
  const listing = new Listing<AuditEntry>({
    title: 'Audit trail',
    none: 'Nothing has happened yet.',
    rows,
    cursor: 'before',
    columns: {
      When: ({ at }) => timeOf(at),
      Action: ({ action }) => action,
      Of: subjectOf,
      By: ({ by }) => by,
      Detail: ({ detail }) => remark(detail),
    },
  });
  return {
    element: listing.element,
    async load(place) {
      const { workflow, instance: instanceId, job: jobId } = place;
      const query = { workflow, instanceId, jobId, newestFirst: true, ...listing.queryAt(place) };
      const page = await api.audit(query);
      return () => {
        listing.draw(place, page, jobId ? { title: 'Audit trail of the job' } : {});
      };
    },
  };
}

export function auditView(session: Session): View {
  const { element, load } = auditTrail(session, 50);
  return { element: titledPage('Audit', element), load };
}
