import { pull, run } from 'rx-sluice';
import { bufferCount, concatMap, from, mergeMap, tap, type Observable } from 'rxjs';
import { addTax, orders, save, type Order } from './shop.js';

async function load(source: Observable<Order>) {
  let [held, mostHeld] = [0, 0];
  await run(
    source.pipe(
      tap(() => (mostHeld = Math.max(mostHeld, ++held))),
      mergeMap(addTax, 32),
      bufferCount(500),
      concatMap(save),
      tap((saved) => (held -= saved.length)),
    ),
  );
  return `held up to ${Math.ceil(mostHeld / 1000)} thousand orders`;
}

console.log(`from ${await load(from(orders(20_000)))}.`);

let acknowledged = 0;
console.log(`pull ${await load(pull(orders(20_000), { ack: () => acknowledged++ }))}.`);
console.log(`It acknowledged ${acknowledged}.`);
