import type { InstanceStatus, InstanceSummary } from '../model/views.js';
import { Filter } from './controls.js';
import { Listing } from './listing.js';
import { INSTANCE_STATUSES, remark, shortId, statusMark, timeOf, timeTaken } from './parts.js';
import { link } from './place.js';
import type { Session, View } from './view.js';

/** The instances of one workflow, or of all. */
export function instanceList({ api }: Session, workflow?: string): View {
  const listing = new Listing<InstanceSummary>({
    title: 'Instances',
    none: 'No instance matches.',
    rows: 20,
    cursor: 'after',
    filters: [new Filter('Status', 'status', INSTANCE_STATUSES)],
    columns: {
      Instance: ({ id }) => link({ instance: id }, shortId(id)),
      ...(workflow === undefined && { Workflow: (instance) => instance.workflow }),
      Status: ({ status }) => statusMark(status),
      Version: ({ version }) => String(version),
      Started: ({ startedAt }) => timeOf(startedAt),
      Took: timeTaken,
      Error: ({ error }) => remark(error),
    },
  });
  return {
    element: listing.element,
    async load(place) {
      const status = place.status as InstanceStatus | undefined;
      const page = await api.instances({ workflow, status, ...listing.queryAt(place) });
      return () => {
        listing.draw(place, page);
      };
    },
  };
}
