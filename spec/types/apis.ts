// No callback here has an annotation, but where a Response leaves the page unknown.
import { lookup, paginate, parallel, type Found } from 'rx-sluice';
import { emits, known, orders } from './given.js';
import type { Order } from './given.js';

declare const list: (after?: string) => Promise<{ data: Order[]; next: string | null }>;

emits<Order[]>()(paginate({ fetch: (cursor) => list(cursor), next: (page) => known(page).next }));
emits<number[]>()(
  paginate({
    fetch: (cursor) => list(cursor),
    next: (page) => page.next,
    records: (page) => page.data.map((order) => known(order).id),
  }),
);
emits<Order[]>()(
  paginate({
    fetch: () => fetch('/orders'),
    next: (page: { items: Order[] }) => page.items[0]?.customer,
  }),
);
emits<number[]>()(
  paginate({
    fetch: (page: number = 1) => [page],
    next: (_, { cursor = 1, count }) => count > 0 && cursor + 1,
  }),
);

emits<Found<Order, Date>>()(
  orders.pipe(
    lookup({
      key: (order) => known(order).id,
      loadMany: async (ids) => new Map(ids.map((id) => [id, new Date(known(id))])),
    }),
  ),
);

emits<{ tokens: number }>()(
  orders.pipe(
    parallel(async (order) => ({ tokens: order.id }), {
      rateLimit: [
        { limit: 1, perMs: 1 },
        {
          limit: 1,
          perMs: 1,
          actualCost: (result, order) => known(result).tokens + known(order).id,
        },
      ],
    }),
  ),
);
