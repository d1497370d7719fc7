// No callback here has an annotation.
import { aggregate, dedupe, join, memoryState, shard, type WindowResult } from 'rx-sluice';
import { map } from 'rxjs';
import { emits, known, orders } from './given.js';
import type { Order } from './given.js';

const names = orders.pipe(map((order) => order.customer));
const window = { sizeMs: 1000 };

emits<Order>()(orders.pipe(dedupe({ id: (order) => known(order).id, ttlMs: 1 })));

emits<WindowResult<string, number>>()(
  orders.pipe(
    aggregate({
      key: (order) => known(order).customer,
      time: (order) => known(order).id,
      window,
      initial: () => 0,
      reduce: (sum, order) => known(sum) + known(order).id,
      onLate: (order) => known(order).id,
    }),
  ),
);
emits<WindowResult<undefined, number>>()(
  orders.pipe(
    aggregate({ time: () => new Date(), window, initial: () => 0, reduce: (n) => n + 1 }),
  ),
);

const matched = join(orders, names, {
  key: [(order) => known(order).customer, (name) => known(name)],
  time: [(order) => known(order).id, (name) => known(name).length],
  withinMs: 1,
});
emits<readonly [Order, string]>()(matched.pipe(map(({ left, right }) => [left, right] as const)));

const sides = { key: [() => 1, () => 1], time: [() => 1, () => 1], withinMs: 1 } as const;
emits<readonly [Order, string | undefined]>()(
  join(orders, names, { ...sides, keep: 'left' }).pipe(
    map((pair) => [pair.left, pair.right] as const),
  ),
);
emits<Order | undefined>()(
  join(orders, names, { ...sides, keep: 'all' }).pipe(map((pair) => pair.left)),
);

emits<number | boolean>()(
  orders.pipe(
    shard(
      (order) => order.customer,
      (order) => order.id,
      {
        state: memoryState<number>({ maxKeys: 1 }),
        onWake: (_, { state }) => known(state.value) === 1,
      },
    ),
  ),
);

// @ts-expect-error An id is text or a number.
orders.pipe(dedupe({ id: (order) => order, ttlMs: 1 }));
// @ts-expect-error A time is milliseconds, a Date or text.
orders.pipe(aggregate({ time: () => true, window, initial: () => 0, reduce: (n) => n }));
// @ts-expect-error There is no such side to keep.
join(orders, names, { ...sides, keep: 'right' });
