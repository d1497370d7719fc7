// All that relies on what `mysql2` does not publish. Its public way to a connection is the pool, which
// Kysely keeps private. spec/lib/systems/sql/wires.server.spec.ts fails if this stops working.
import type { Socket } from 'node:net';
import { wireFinder } from '../sql/kysely-internals.js';

interface Client {
  readonly stream?: Socket;
  destroy(): void;
}

export const wireOf = wireFinder('MysqlConnection', async (submit) => {
  const mysql = await import('mysql2').catch(() => undefined);
  if (!mysql) return undefined;
  const { createQuery } = mysql.default as unknown as {
    createQuery: (sql: string, values: [], done: () => void, config: object) => object;
  };
  const client = await new Promise<Client | undefined>((resolve) => {
    const done = (): void => {
      resolve(Reflect.get(query, '_connection') as never);
    };
    const query = createQuery('do 0', [], done, {});
    submit(query).then(done, done);
  });
  if (!client?.stream) return undefined;
  return {
    discard() {
      client.destroy();
      client.stream?.destroy();
    },
  };
});
