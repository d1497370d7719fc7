import { el } from '../../monitor/page/dom.js';
import { brief, count } from '../../monitor/page/format.js';
import type { Offer } from '../model/messages.js';
import type { WorkerSummary } from '../model/views.js';
import { remark, timeOf, titledPage } from './parts.js';
import { Table } from './table.js';
import type { Session, View } from './view.js';

function resourcesOf({ resources: { milliCpu, memoryBytes, gpu } }: Offer): string {
  const always = `${brief(milliCpu / 1000)} cpu, ${brief(memoryBytes / 2 ** 30)} GiB`;
  return gpu > 0 ? `${always}, ${count(gpu)} gpu` : always;
}

export function workersView({ api }: Session): View {
  const table = new Table<WorkerSummary>('Workers', 'No worker has joined.', {
    Worker: ({ id }) => el('code', id),
    Running: ({ running, offer }) => `${count(running)} of ${count(offer.concurrency)}`,
    Resources: ({ offer }) => resourcesOf(offer),
    Executors: ({ offer }) => offer.executors.join(', '),
    Seen: ({ seenAt }) => timeOf(seenAt),
    Actors: ({ offer }) =>
      remark([...(offer.hasJobFiles ? ['job files'] : []), ...offer.actors].join(', ')),
  });
  return {
    element: titledPage('Workers', el('section.card', table.element)),
    async load() {
      const workers = await api.workers();
      return () => {
        table.draw(workers);
      };
    },
  };
}
