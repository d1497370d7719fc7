import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { pull, run, shard } from 'rx-sluice';
import { bufferCount, concatMap, filter, mergeMap, tap } from 'rxjs';

interface Order {
  id: number;
  customer: number;
}

const unsaved = new Set<Order>();
const latest = new Map<number, number>();
const nothingSeen = { read: 0, acknowledged: 0, early: 0, mostHeld: 0, outOfOrder: 0 };
let seen = { ...nothingSeen };

function* orders(): Iterable<Order> {
  seen = { ...nothingSeen };
  latest.clear();
  for (let id = 0; id < 20_000; id++) {
    seen.mostHeld = Math.max(seen.mostHeld, ++seen.read - seen.acknowledged);
    yield { id, customer: id % 20 };
  }
}

const isPaid = (order: Order) => order.id % 7 > 0;
const log = (order: Order) => unsaved.add(order);

async function addTax(order: Order) {
  unsaved.add(order);
  if (order.id % 3 === 0) await nextTurn();
  return order;
}

async function save(rows: Order[]) {
  await sleep(5);
  for (const order of rows) {
    if (order.id < (latest.get(order.customer) ?? 0)) seen.outOfOrder++;
    latest.set(order.customer, order.id);
    unsaved.delete(order);
  }
}

function ack(order: Order) {
  seen.acknowledged++;
  if (unsaved.has(order)) seen.early++;
}

const report = () =>
  console.log(
    `held ${seen.mostHeld < 3000 ? 'under 3000' : seen.mostHeld} of ${seen.read},`,
    `${seen.outOfOrder > 0 ? 'out of order' : 'in order'},`,
    `acknowledged ${seen.acknowledged}, ${seen.early} of them early`,
  );

await run(
  pull(orders(), { ack }).pipe(
    filter(isPaid),
    tap(log),
    mergeMap(addTax, 32),
    bufferCount(500),
    concatMap(save),
  ),
);

report();

await run(
  pull(orders(), { ack }).pipe(
    filter(isPaid),
    shard((order) => order.customer, addTax, { concurrency: 32, retry: { attempts: 3 } }),
    bufferCount(500),
    concatMap(save),
  ),
);

report();

// Prints:
// held under 3000 of 20000, out of order, acknowledged 20000, 0 of them early
// held under 3000 of 20000, in order, acknowledged 20000, 0 of them early
