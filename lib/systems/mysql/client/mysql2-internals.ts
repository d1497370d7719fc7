// All that relies on what `mysql2` does not publish. Its public way to a connection is the pool, which
// Kysely keeps private. spec/lib/systems/sql/wires.server.spec.ts fails if this stops working.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { CompiledQuery } from 'kysely';
import type { ConnectionOptions, TypeCast } from 'mysql2';
import { wireFinder } from '../../sql/kysely-internals.js';

export interface Field {
  readonly name: string;
  readonly schema: string;
  /** As the query calls it. */
  readonly table: string;
  readonly orgName: string;
  readonly columnType: number;
  readonly columnLength: number;
  readonly characterSet: number;
  readonly flags: number;
  readonly decimals: number;
  readonly extendedTypeName?: string;
  readonly extendedFormat?: string;
}

/** Takes the place of the pool's `typeCast` for one query. */
export interface Caster {
  readonly onFields: (fields: readonly Field[] | undefined) => void;
  readonly typeCast: TypeCast;
}

interface Client {
  readonly config: ConnectionOptions;
  query(sql: unknown, ...rest: unknown[]): EventEmitter;
  format(sql: string, values: readonly unknown[]): string;
  prepare(sql: string, done: (error: Error | null, statement: { columns: Field[] }) => void): void;
  unprepare(sql: string): void;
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
    config: client.config,
    /** The columns of a query, without running it. */
    describe: ({ sql, parameters }: CompiledQuery) =>
      new Promise<readonly Field[]>((resolve, reject) => {
        // The comment keeps it apart from the statements that the user has prepared.
        const text = `/* rx-sluice */ ${client.format(sql, parameters)}`;
        client.prepare(text, (error, statement) => {
          if (error) {
            reject(error);
            return;
          }
          client.unprepare(text);
          resolve(statement.columns);
        });
      }),
    /** Kysely passes no options to mysql2. This adds them to `sql` if `send` runs it, and logs it. */
    async casting<T>(sql: string, caster: Caster, send: () => Promise<T>): Promise<T> {
      const own = Object.getOwnPropertyDescriptor(client, 'query');
      const query = client.query.bind(client);
      client.query = (text, ...rest) =>
        text === sql
          ? query({ sql, typeCast: caster.typeCast }, ...rest).on('fields', caster.onFields)
          : query(text, ...rest);
      try {
        return await send();
      } finally {
        if (own) Object.defineProperty(client, 'query', own);
        else Reflect.deleteProperty(client, 'query');
      }
    },
    discard() {
      client.destroy();
      client.stream?.destroy();
    },
  };
});
