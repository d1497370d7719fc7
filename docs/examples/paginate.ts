import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { paginate, run, sink } from 'rx-sluice';
import { checkpointTable, openSqlite } from 'rx-sluice/sql';

// An API that gives two orders at a time.
const all = [{ id: 1 }, { id: 2 }, { id: 3 }];
const server = createServer(({ url = '' }, response) => {
  const at = Number(url.split('=')[1]);
  const next = at + 2 < all.length ? String(at + 2) : null;
  response.end(JSON.stringify({ items: all.slice(at, at + 2), next }));
}).listen(0, '127.0.0.1');
await once(server, 'listening');
const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const db = openSqlite(':memory:');

interface Page {
  items: { id: number }[];
  next: string | null;
}

const orders = paginate({
  fetch: (cursor = '', { signal }) =>
    fetch(`${api}/orders?after=${encodeURIComponent(cursor)}`, { signal }),
  next: (page: Page) => page.next,
  checkpoint: checkpointTable(db, 'orders'),
});

const print = orders.pipe(sink((batch) => console.log(batch.map(({ id }) => id))));
await run(print);
all.push({ id: 4 });
await run(print);

server.close();
await db.destroy();

// Prints:
// [ 1, 2, 3 ]
// [ 4 ]
