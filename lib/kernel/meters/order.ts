import type { Listed } from './place.js';

/** A source's order is `given`. */
export type Order = 'promised' | 'given';

/** The stages that would break an order if they had more slots, each with that order. */
export function ordersAtStake(rows: readonly Listed[]): Map<string, Order> {
  const after = new Map<string, Order | undefined>();
  const atStake = new Map<string, Order>();
  for (const { name, row, inputs } of rows) {
    const orders = inputs.length > 0 ? inputs.map((input) => after.get(input)) : ['given' as const];
    const order = orders.includes('promised') ? 'promised' : orders.find(Boolean);
    const role = row.orderRole;
    if (order && (role === 'needs' || (role === 'keeps' && order === 'promised')))
      atStake.set(name, order);
    after.set(name, role === 'promises' ? 'promised' : role === 'drops' ? undefined : order);
  }
  return atStake;
}
