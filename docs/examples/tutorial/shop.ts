import { setTimeout as sleep } from 'node:timers/promises';
import type { HandlerContext } from 'rx-sluice';

export interface Order {
  id: number;
  customer: string;
  cents: number;
}

export function* orders(count: number): Iterable<Order> {
  for (let id = 1; id <= count; id++) yield { id, customer: `c${id % 50}`, cents: 100 + id };
}

export async function addTax(order: Order) {
  return { ...order, cents: Math.round(order.cents * 1.2) };
}

/** A database that takes 30 ms for a write. */
export async function save(rows: Order[]) {
  await sleep(30);
  return rows;
}

/** A payment service. It takes 20 ms, drops the first call for order 3, and declines order 7. */
export async function charge(order: Order, { attempt, signal }: HandlerContext) {
  await sleep(20, undefined, { signal });
  if (order.id === 3 && attempt === 1) throw new Error('connection reset');
  if (order.id === 7) throw new Error('card declined');
  return order;
}
