// Pipelines that watch their own acknowledgements, for a page or a child process to run.
import { batch, parallel, pull, run, sink } from 'rx-sluice';
import * as ownRxjs from 'rxjs';

const tick = () => new Promise((resolve) => setTimeout(resolve));
const isPaid = (id) => id % 10 !== 9;
const addTax = async (id) => ({ id, tax: id / 5 });

const front = ({ filter, mergeMap, noop, tap }) => [
  filter(isPaid),
  tap(noop),
  mergeMap(addTax, 32),
];

const shapes = {
  bufferCount: (rx, save) => [...front(rx), rx.bufferCount(500), rx.concatMap(save)],
  bufferTime: (rx, save) => [...front(rx), rx.bufferTime(5, null, 500), rx.concatMap(save)],
  groupBy: (rx, save) => [
    ...front(rx),
    rx.groupBy(({ id }) => id % 7),
    rx.mergeMap((group) => group.pipe(rx.concatMap((order) => save([order])))),
  ],
  toArray: (rx, save) => [...front(rx), rx.toArray(), rx.concatMap(save)],
  switchScan: (rx, save) => [
    ...front(rx),
    rx.switchScan((held, order) => rx.of(held.length === 3 ? [order] : [...held, order]), []),
    rx.filter(({ length }) => length === 3),
    rx.concatMap(save),
  ],
  stages: (_, save) => [
    parallel((id) => (isPaid(id) ? addTax(id) : ownRxjs.EMPTY), { ordered: true }),
    batch({ size: 500 }),
    sink(save),
  ],
  afterSink: (rx, save, results) => [
    ...shapes.stages(rx, save),
    rx.map(({ length }) => length),
    rx.toArray(),
    rx.tap((sizes) => results.push(...sizes)),
  ],
};

/** Sends `count` orders through a shape whose operators come from `rx`, and tells what happened. */
export async function play(shape, { count, hasAck = true, rx = ownRxjs }) {
  const [saved, acked, ackedEarly, results] = [new Map(), [], [], []];
  let [read, dropped, mostAhead] = [0, 0, 0];
  function* ids() {
    for (let id = 0; id < count; id++) {
      mostAhead = Math.max(mostAhead, ++read - dropped - saved.size);
      if (!isPaid(id)) dropped++;
      yield id;
    }
  }
  function ack(id) {
    acked.push(id);
    if (isPaid(id) && !saved.has(id)) ackedEarly.push(id);
  }
  async function save(orders) {
    await tick();
    for (const order of orders) saved.set(order.id, order);
  }
  const operators = shapes[shape](rx, save, results);
  const ending = await run(pull(ids, hasAck ? { ack } : {}).pipe(...operators)).then(
    ({ state }) => ({ state }),
    ({ name, message }) => ({ error: { name, message } }),
  );
  return { ...ending, read, mostAhead, saved: [...saved.values()], acked, ackedEarly, results };
}
