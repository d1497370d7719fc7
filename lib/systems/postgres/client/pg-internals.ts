// All that relies on what `pg` does not publish. Its public way to a client is the pool, which
// Kysely keeps private. spec/lib/systems/sql/wires.server.spec.ts fails if this stops working,
// and for `bareWireOf` so does spec/contract/postgres-changes.server.spec.ts.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type Pg from 'pg';
import type { Inquiry, Wire } from '../../sql/dialect.js';
import { wireFinder } from '../../sql/kysely-internals.js';

/** What pg calls a connection. */
type Client = EventEmitter & { readonly stream?: Socket };

interface Running {
  readonly _result?: { readonly rows: Record<string, unknown>[] };
}

/** What pg calls a client. */
type Owner = Pg.Client & {
  readonly connectionParameters: Pg.ClientConfig;
  readonly processID: number;
  readonly readyForQuery: boolean;
  readonly _activeQuery?: Running | null;
  readonly activeQuery?: Running | null;
};

export interface Field {
  readonly name: string;
  readonly tableID?: number;
  readonly columnID?: number;
  readonly dataTypeID: number;
  readonly dataTypeModifier: number;
  readonly format: string;
}

/** Sees a result before pg parses it. A cell that is set to null is not parsed. */
export interface Listener {
  readonly onFields: (message: { fields: readonly Field[] }) => void;
  readonly onRow: (message: { fields: (string | null)[]; length: number }) => void;
}

export const wireOf = wireFinder('PostgresConnection', async (submit) => {
  const pg = await import('pg').catch(() => undefined);
  let owner: Owner | undefined;
  const client = await new Promise<Client | undefined>((resolve) => {
    const query = {
      submit: () => new Error('Nothing to send.'),
      // With `query_timeout`, pg wraps this, and older versions take it that there is one.
      callback: () => undefined,
      // In pipeline mode, pg refuses the object and calls only this.
      handleError(this: { callback: () => void }, _error: unknown, shown: Client | undefined) {
        this.callback();
        resolve(shown);
      },
    };
    owner = callerOf(pg?.default.Client.prototype, () => {
      submit(query).catch(() => {
        resolve(undefined);
      });
    });
  });
  if (!client?.stream) return undefined;
  const { stream } = client;
  return {
    // pg answers these events with an 'error' on its client, where only an idle one has a listener.
    guard(onLost: (error: unknown) => void) {
      const emit = client.emit.bind(client);
      client.emit = (event: string, ...values: unknown[]) => {
        try {
          return emit(event, ...values);
        } catch (error) {
          if (event !== 'error' && event !== 'errorMessage' && event !== 'end') throw error;
          onLost(error);
          return true;
        }
      };
      return () => Reflect.deleteProperty(client, 'emit');
    },
    async listening<T>({ onFields, onRow }: Listener, work: () => Promise<T>): Promise<T> {
      client.prependListener('rowDescription', onFields).prependListener('dataRow', onRow);
      try {
        return await work();
      } finally {
        client.off('rowDescription', onFields).off('dataRow', onRow);
      }
    },
    /** Takes a result in parts. */
    flow: owner && {
      pause: () => stream.pause(),
      resume: () => stream.resume(),
      /** Those that have come so far. Nothing if the statement has ended. */
      takeRows: () =>
        (owner && '_activeQuery' in owner
          ? owner._activeQuery
          : owner?.activeQuery
        )?._result?.rows.splice(0),
    },
    traffic: () => ({ sent: stream.bytesWritten, received: stream.bytesRead }),
    isWaiting: () => owner?.readyForQuery !== true,
    inquire: (inquiry: Inquiry) => inquire(owner, inquiry),
    async discard() {
      if (!stream.closed) await new Promise((resolve) => stream.destroy().once('close', resolve));
    },
  };
});

/** Hears a statement's answer as it comes, unparsed. */
export interface Receiver {
  readonly onFields?: (fields: readonly Field[]) => void;
  readonly onRow?: (cells: (string | null)[], bytes: number) => void;
  /** pg uses the memory of `chunk` again once this has returned. */
  readonly onCopyData?: (chunk: Buffer) => void;
  readonly onEnd: (error?: Error) => void;
}

interface Protocol {
  readonly stream: Socket;
  query(text: string): void;
  sendCopyFromChunk(chunk: Buffer): void;
  end(): void;
}

/** What a client of our own can do beyond `query`. Replication takes only the simple protocol. */
export interface BareWire {
  /** TLS replaces it while connecting. */
  readonly socket: () => Socket;
  readonly send: (sql: string, receiver: Receiver) => void;
  readonly sendCopyData: (chunk: Buffer) => void;
  /** The client's own `end` would cut off a running statement, and lose what was sent last. */
  readonly sayGoodbye: () => void;
}

export function bareWireOf(client: Pg.Client): BareWire {
  const protocol = client.connection as unknown as Protocol;
  return {
    socket: () => protocol.stream,
    send(sql, { onFields, onRow, onCopyData, onEnd }) {
      const statement = {
        submit: () => {
          protocol.query(sql);
        },
        handleRowDescription: ({ fields }: { fields: Field[] }) => onFields?.(fields),
        handleDataRow: (row: Parameters<Listener['onRow']>[0]) => onRow?.(row.fields, row.length),
        handleCopyData: ({ chunk }: { chunk: Buffer }) => onCopyData?.(chunk),
        handleCommandComplete: () => undefined,
        handleError: onEnd,
        handleReadyForQuery: () => {
          onEnd();
        },
      };
      client.query(statement);
    },
    sendCopyData: protocol.sendCopyFromChunk.bind(protocol),
    sayGoodbye: protocol.end.bind(protocol),
  };
}

/** The client whose `query` is called, at once, by `send`. */
function callerOf(prototype: Pg.Client | undefined, send: () => void): Owner | undefined {
  const own = prototype && Object.getOwnPropertyDescriptor(prototype, 'query');
  const callers: Owner[] = [];
  function query(this: Owner, ...values: unknown[]): unknown {
    callers.push(this);
    return Reflect.apply(own?.value as () => unknown, this, values);
  }
  if (own) Object.defineProperty(prototype, 'query', { ...own, value: query });
  try {
    send();
  } finally {
    if (own) Object.defineProperty(prototype, 'query', own);
  }
  return callers[0];
}

/** A server that waits to read from a silent client, or to write to it, is not at work. */
const SESSION = `select pg_backend_pid() as own, (select case
    when state = 'disabled' or state = 'active' and wait_event_type is distinct from 'Client'
      or now() - state_change < $2 * interval '1 s' then 'working' else 'idle' end
  from pg_stat_activity where pid = $1 and usename = session_user) as state`;

async function inquire(
  owner: Owner | undefined,
  { signal, isStillSilent, idleSeconds }: Inquiry,
): ReturnType<Wire['inquire']> {
  if (!owner) return undefined;
  const { connectionParameters, password, ssl, processID, constructor } = owner;
  const config = { ...connectionParameters, password, ssl };
  const side = new (constructor as new (config: object) => Owner)(config);
  const hangUp = (): void => void side.connection.stream.destroy();
  signal.addEventListener('abort', hangUp);
  try {
    await side.on('error', () => undefined).connect();
    const [row] = (
      await side.query<{ own: unknown; state: unknown }>(SESSION, [processID, idleSeconds])
    ).rows;
    // A pooler makes up the ids that it gives its clients.
    if (Number(row?.own) !== side.processID) return undefined;
    if (row?.state === 'working' || !isStillSilent()) return 'working';
    if (row?.state)
      await side.query('select pg_terminate_backend($1)', [processID]).catch(() => undefined);
    return 'lost';
  } finally {
    side.end().then(hangUp, hangUp);
  }
}
