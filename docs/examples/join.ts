import { iterate, join, pull } from 'rx-sluice';

const orders = pull([
  { id: 1, at: '2026-03-04T10:00:00Z' },
  { id: 2, at: '2026-03-04T10:05:00Z' },
]);
const payments = pull([{ order: 1, at: '2026-03-04T10:02:00Z', amount: 40 }]);

const settled = join(orders, payments, {
  key: [(order) => order.id, (payment) => payment.order],
  time: [(order) => order.at, (payment) => payment.at],
  withinMs: 15 * 60_000,
  keep: 'left',
});

for await (const { left, right } of iterate(settled)) {
  console.log(`order ${left.id}: ${right ? `paid ${right.amount}` : 'not paid'}`);
}

// Prints:
// order 1: paid 40
// order 2: not paid
