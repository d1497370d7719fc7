import { EventEmitter, once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { pull, sink } from 'rx-sluice';

/** Loses nothing, and does all else that a broker may: it delays, shuffles and repeats messages. */
export function unrulyBroker(seed) {
  let state = (seed % 2_147_483_646) + 1;
  const below = (count) => (state = (state * 48_271) % 2_147_483_647) % count;

  function mailbox() {
    const [waiting, ever] = [[], []];
    const bell = new EventEmitter();
    const takeOne = () => JSON.parse(waiting.splice(below(waiting.length), 1)[0]);
    return {
      put(message) {
        ever.push(JSON.stringify(message));
        waiting.push(ever.at(-1));
        if (below(4) === 0) waiting.push(ever.at(-1));
        if (below(4) === 0) waiting.push(ever[below(ever.length)]);
        bell.emit('put');
      },
      read: () =>
        pull(
          async function* (signal) {
            while (!signal.aborted) {
              await nextTurn();
              const length = waiting.length && 1 + below(waiting.length);
              if (length > 0) yield Array.from({ length }, takeOne);
              else await once(bell, 'put', { signal }).catch(() => undefined);
            }
          },
          { ack: () => undefined },
        ),
    };
  }

  /** A worker cuts up only large reports. Cutting small ones lets an outcome overtake its events. */
  function cut(report) {
    if (report.kind !== 'attempt' || report.events.length === 0 || below(2) === 0) return [report];
    const at = 1 + below(report.events.length);
    return [
      { ...report, events: report.events.slice(0, at), outcome: undefined },
      ...cut({ ...report, first: report.first + at, events: report.events.slice(at) }),
    ];
  }

  const services = mailbox();
  const workers = new Map();
  return {
    reports: services.read,
    toServices: () => sink((reports) => reports.flatMap(cut).forEach(services.put)),
    ordersFor: async (worker) => workers.set(worker, mailbox()).get(worker).read(),
    toWorkers: () =>
      sink((orders) => orders.forEach(({ worker, order }) => workers.get(worker)?.put(order))),
    forget: async (worker) => void workers.delete(worker),
  };
}
