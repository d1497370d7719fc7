// The three tables of a store. A change here needs a new FORMAT, and a way to read the old one.
import { sql } from 'kysely';
import type { ShelfName } from '../../../strategies/stores/backend.js';
import { LONGEST_KEY, shortened } from '../../../strategies/stores/format.js';
import { LONGEST_NAME } from '../../../strategies/stores/store.js';
import type { AnyKysely, Database, Target, Writer } from '../dialect.js';
import { columnNames, createStatement, targetOf } from '../target.js';
import { ownTableOpener } from '../writing/own-table.js';

export const FORMAT = 1;
/** Stands for no time in `expires` and `due`. */
export const NEVER = Number.MAX_SAFE_INTEGER;

const LAYOUTS = {
  keys: { suffix: '', columns: ['version', 'name', 'key', 'state', 'expires'], indexed: [] },
  entries: {
    suffix: '_entries',
    columns: ['version', 'name', 'key', 'state', 'expires', 'due'],
    indexed: ['due', 'expires'],
  },
  ids: { suffix: '_ids', columns: ['version', 'name', 'key', 'expires'], indexed: ['expires'] },
} as const;

export interface StateTable {
  readonly target: Target;
  readonly columns: readonly string[];
  /** Creates it unless it exists, and refuses one of another format. */
  readonly open: (signal: AbortSignal) => Promise<void>;
  readonly upsert: Writer;
}

export function stateTable(database: Database, { kind, table = '' }: ShelfName): StateTable {
  const { suffix, columns, indexed } = LAYOUTS[kind];
  const target = targetOf(database, table + suffix, { upsertOn: ['name', 'key'] });
  const { keyText, longText } = database.dialect.tables;
  const types: Record<string, string> = {
    version: 'integer',
    name: keyText(LONGEST_NAME),
    key: keyText(LONGEST_KEY),
    state: longText,
  };
  const create = async (bare: AnyKysely): Promise<void> => {
    const typeOf = (column: string): string => `${types[column] ?? 'bigint'} not null`;
    await createStatement(target, columns, typeOf).execute(bare);
    for (const column of indexed) {
      const on = sql.join(columnNames(target, ['name', column]).map((name) => sql.id(name)));
      const index = sql.id(shortened(`${target.names.name}_${column}`, 60));
      await sql`create index ${index} on ${target.names.id} (${on})`.execute(bare);
    }
  };
  const open = ownTableOpener(target, ['version', FORMAT], create);
  return { target, columns, open, upsert: database.dialect.writerFor(target) };
}

/** What a shelf's rows have as their `name`. */
export const nameOf = ({ kind, name, part }: ShelfName): string =>
  kind === 'keys'
    ? name
    : shortened(`${encodeURIComponent(name)}/${JSON.stringify(part).slice(1, -1)}`, LONGEST_NAME);
