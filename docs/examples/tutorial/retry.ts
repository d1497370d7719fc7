import { parallel, pull, run } from 'rx-sluice';
import { bufferCount, concatMap } from 'rxjs';
import { charge, orders, save } from './shop.js';

const { stages } = await run(
  pull(orders(1000)).pipe(
    parallel(charge, {
      name: 'charge',
      concurrency: 16,
      retry: { attempts: 3 },
      onError: ({ value, error }) => console.log(`Gave up on order ${value.id}. ${error}`),
    }),
    bufferCount(500),
    concatMap(save),
  ),
);
for (const { name, emitted } of stages) console.log(`${name} emitted ${emitted}`);
