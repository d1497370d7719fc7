import { setTimeout as sleep } from 'node:timers/promises';
import { generate, sink, start, type RunHandle } from 'rx-sluice';

const pipeline = generate((id) => id).pipe(sink(() => sleep(1)));

// NestJS calls these two methods of a provider by their names.
class OrdersPipeline {
  handle: RunHandle | undefined;

  onApplicationBootstrap() {
    this.handle = start(pipeline, { name: 'orders' });
    this.handle.done.catch((error: unknown) => console.error(error));
  }

  async onModuleDestroy() {
    await this.handle?.drain();
  }
}

const orders = new OrdersPipeline();
orders.onApplicationBootstrap();

// For Express: app.get('/readyz', readyz).
function readyz(_request: unknown, response: { sendStatus(status: number): unknown }) {
  response.sendStatus(orders.handle?.health().ready ? 200 : 503);
}

readyz({}, { sendStatus: console.log });
await orders.onModuleDestroy();
readyz({}, { sendStatus: console.log });

// Prints:
// 200
// 503
