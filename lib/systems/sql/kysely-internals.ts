// All that relies on what Kysely does not publish: its executor, and the names of its classes.
// spec/lib/systems/sql/kysely-internals.spec.ts fails if one of them changes.
import { randomUUID } from 'node:crypto';
import * as kysely from 'kysely';
import type { CompiledQuery, DatabaseConnection, RootOperationNode } from 'kysely';
import type { AnyKysely, Wire } from './dialect.js';

/** A minifier takes the names of classes away, but not those of exports. */
const EXPORTS = new Map<unknown, string>(Object.entries(kysely).map(([name, one]) => [one, name]));

/**
 * Classes go by name, since `require('kysely')` gives a second copy that `instanceof` refuses. A
 * bundler numbers one of the two.
 */
function classOf(value: object): string {
  const maker = Reflect.get(value, 'constructor') as { name: string } | undefined;
  return EXPORTS.get(maker) ?? maker?.name.replace(/^_|\$?\d+$/g, '') ?? '';
}

/** The class of the adapter of `db`, and then those that it extends. */
export function adapterClasses(db: AnyKysely): string[] {
  const classesOf = (value: object | null): string[] =>
    value ? [classOf(value), ...classesOf(Reflect.getPrototypeOf(value))] : [];
  return classesOf(db.getExecutor().adapter);
}

/** The same object for all instances and transactions that share connections. */
export const poolOf = (db: AnyKysely): object => db.getExecutor().adapter;

/** Whether `client`, which may be any system's, is `db` or differs only in its plugins. */
export const sharesPool = (db: AnyKysely, client: object): boolean =>
  'getExecutor' in client && poolOf(client as AnyKysely) === poolOf(db);

/** A transaction on the pool of `db`, as if `db` had begun it. */
export const withPluginsOf = (db: AnyKysely, trx: AnyKysely): AnyKysely =>
  db.getExecutor().plugins.reduce((less, one) => less.withPlugin(one), trx.withoutPlugins());

const OWN_PLUGINS =
  /^(CamelCase|DeduplicateJoins|HandleEmptyInLists|ParseJSONResults|WithSchema)Plugin$/;

/** Whether the plugins of `db` change nothing in a write but its names. */
export const onlyRenames = (db: AnyKysely): boolean =>
  db.getExecutor().plugins.every((plugin) => OWN_PLUGINS.test(classOf(plugin)));

/** `db` with only those plugins. Any other would take a question about names for a write. */
export function withOwnPlugins(db: AnyKysely): AnyKysely {
  if (onlyRenames(db)) return db;
  const own = db.getExecutor().plugins.filter((plugin) => OWN_PLUGINS.test(classOf(plugin)));
  return own.reduce((less, plugin) => less.withPlugin(plugin), db.withoutPlugins());
}

/** Kysely's builders would read dots and " as " in a table's name as syntax, so this takes a node. */
export function compileNode(db: AnyKysely, node: RootOperationNode): CompiledQuery {
  const executor = db.getExecutor();
  const id = { queryId: randomUUID() };
  return executor.compileQuery(executor.transformQuery(node, id), id);
}

/** Passes rows that came straight from a connection through the plugins of `db`. */
export async function transformRows<Row>(
  db: AnyKysely,
  { queryId }: CompiledQuery,
  rows: Row[],
): Promise<Row[]> {
  let result = { rows: rows as Record<string, unknown>[] };
  for (const plugin of db.getExecutor().plugins) {
    result = await plugin.transformResult({ result, queryId });
  }
  return result.rows as Row[];
}

/** Lends a bare connection. Unlike `db.connection()`, it works in a transaction too. */
export const withConnection = <R>(
  db: AnyKysely,
  use: (connection: DatabaseConnection) => Promise<R>,
): Promise<R> => db.getExecutor().provideConnection(use);

/**
 * Makes a dialect's `wireOf`, for connections of Kysely's own driver. Those hand their SQL to the
 * client unread, so `find` can `submit` a query object in its place, which is shown the wire.
 */
export function wireFinder<Found extends Wire>(
  connectionClass: string,
  find: (submit: (query: object) => Promise<unknown>) => Promise<Found | undefined>,
): (connection: DatabaseConnection) => Promise<Found | undefined> {
  const wires = new WeakMap<DatabaseConnection, Found | undefined>();
  return async (connection) => {
    if (!wires.has(connection) && classOf(connection) === connectionClass) {
      // Kysely puts the user's query log, which expects text, on the instance.
      const unlogged = Reflect.getPrototypeOf(connection) as DatabaseConnection;
      const submit = (sql: object) =>
        unlogged.executeQuery.call(connection, { sql, parameters: [] } as never);
      wires.set(connection, await find(submit));
    }
    return wires.get(connection);
  };
}
