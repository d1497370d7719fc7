// All that relies on what `mysql2` does not publish. Its public way to a connection is the pool, which
// Kysely keeps private. spec/lib/systems/sql/wires.server.spec.ts fails if this stops working.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { CompiledQuery } from 'kysely';
import type { ConnectionOptions, TypeCast } from 'mysql2';
import type { Inquiry, Wire } from '../../sql/dialect.js';
import { wireFinder } from '../../sql/kysely-internals.js';

export interface Field {
  readonly name: string;
  readonly schema: string;
  /** As the query calls it. */
  readonly table: string;
  readonly orgTable: string;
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
  readonly threadId: number;
  readonly _command?: unknown;
  on(event: 'error', listener: () => void): unknown;
  end(): void;
  destroy(): void;
}

export const wireOf = wireFinder('MysqlConnection', async (submit) => {
  const mysql = await import('mysql2').catch(() => undefined);
  if (!mysql) return undefined;
  const { createQuery, Connection } = mysql.default as unknown as {
    Connection: new (options: { config: ConnectionOptions }) => Client;
    createQuery: (sql: string, values: [], done: () => void, config: object) => object;
  };
  const client = await new Promise<Client | undefined>((resolve) => {
    const done = (): void => {
      resolve(Reflect.get(query, '_connection') as never);
    };
    const query = createQuery('do 0', [], done, {});
    submit(query).then(done, done);
    // An idle connection starts it at once. The answer may never come, and is not needed.
    if (Reflect.get(query, '_connection')) done();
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
    traffic: () => ({
      sent: client.stream?.bytesWritten ?? 0,
      received: client.stream?.bytesRead ?? 0,
    }),
    isWaiting: () => Boolean(client._command),
    inquire: (inquiry: Inquiry) =>
      inquire(client, new Connection({ config: client.config }), inquiry),
    discard() {
      client.destroy();
      client.stream?.destroy();
    },
  };
});

/** A server that waits to read from a silent client, or to write to it, is not at work. */
const SESSION = `select concat(connection_id(), ' ', coalesce((
  select if(time >= ? and (command = 'Sleep'
    or state in ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net')),
    'idle', 'working')
  from information_schema.processlist where id = ? and user = substring_index(user(), '@', 1)
), 'gone')) as answer`;

async function inquire(
  { threadId }: Client,
  side: Client,
  { signal, isStillSilent, idleSeconds }: Inquiry,
): ReturnType<Wire['inquire']> {
  const ask = (sql: string, ...values: number[]) =>
    new Promise<{ answer?: unknown }[]>((resolve, reject) => {
      side.query(sql, values, (error: Error | null, rows: []) => {
        if (error) reject(error);
        else resolve(rows);
      });
    });
  side.on('error', () => undefined);
  signal.addEventListener('abort', () => side.stream?.destroy());
  try {
    const [own, state] = String((await ask(SESSION, idleSeconds, threadId))[0]?.answer).split(' ');
    // A pooler makes up the ids that it gives its clients.
    if (Number(own) !== side.threadId) return undefined;
    if (state === 'working' || !isStillSilent()) return 'working';
    if (state === 'idle') await ask('kill ?', threadId).catch(() => undefined);
    return 'lost';
  } finally {
    side.end();
  }
}
