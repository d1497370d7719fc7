import { iterate, lookup, pull } from 'rx-sluice';

const customers = [
  { id: 1, country: 'Chile' },
  { id: 2, country: 'Ghana' },
];

async function customersWith(ids: number[]) {
  console.log('loads', ids);
  return customers.filter(({ id }) => ids.includes(id));
}

const orders = [1, 2, 1, 9].map((customerId, id) => ({ id, customerId }));

const enriched = pull(orders).pipe(
  lookup({
    key: (order) => order.customerId,
    loadMany: async (ids) => new Map((await customersWith(ids)).map((row) => [row.id, row])),
    ttlMs: 60_000,
  }),
);

for await (const { record, value } of iterate(enriched)) console.log(record.id, value?.country);

// Prints:
// loads [ 1, 2, 9 ]
// 0 Chile
// 1 Ghana
// 2 Chile
// 3 undefined
