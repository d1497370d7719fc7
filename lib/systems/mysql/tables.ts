import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import { ask } from '../sql/connection.js';
import type { AnyKysely, TableDialect, Target } from '../sql/dialect.js';
import { codeOf, DatabaseError } from '../sql/errors.js';
import { onlyRenames } from '../sql/kysely-internals.js';
import { listOf, quoted } from '../sql/target.js';
import { columnOf } from './values.js';

/** What a key holds in all, in characters. */
const LONGEST_KEY = 768;

export const tables: TableDialect = {
  longText: 'longtext character set utf8mb4',
  keyText: (length) => `varchar(${length}) character set utf8mb4 collate utf8mb4_bin`,
  exactName: 'varbinary(255)',

  async columnsOf(target) {
    const query = sql<{ Field: string; Type: string }>`show columns from ${target.names.id}`;
    const rows = await ask(target, query).catch((error: unknown) => {
      if (codeOf(error) === 'ER_NO_SUCH_TABLE') return [];
      throw error;
    });
    // MariaDB's `json` is a `longtext` with a check.
    const checks = rows.some(({ Type }) => Type === 'longtext') ? await mariaDbChecks(target) : [];
    return rows.map(({ Field: name, Type }) => {
      const isChecked = checks.includes(`json_valid(${quoted(target, sql.id(name))})`);
      const type = Type.toLowerCase();
      return [name, columnOf(type, isChecked && type === 'longtext')];
    });
  },

  async typesFor(target) {
    // MySQL and MariaDB each have a name for this. Under `utf8mb4_bin`, 'a' and 'a ' are one key.
    const known = await ask(target, sql`show collation like 'utf8mb4_nopad_bin'`);
    const exactly = `collate ${known.length > 0 ? 'utf8mb4_nopad_bin' : 'utf8mb4_0900_bin'}`;
    const { keys } = target.names;
    const length = Math.floor(LONGEST_KEY / keys.length);
    return (name, kind) =>
      ({
        text: `${keys.includes(name) ? `varchar(${length})` : 'longtext'} ${exactly}`,
        integer: 'bigint',
        real: 'double',
        boolean: 'boolean',
        time: 'datetime(6)',
        bytes: keys.includes(name) ? `varbinary(${length})` : 'longblob',
        json: 'json',
      })[kind];
  },

  async definitionOf(target) {
    await checkTable(target.db, target);
    return { definition: sql`like ${target.names.id}` };
  },

  // The subquery keeps the version's type, and sheds its `not null` and its default.
  async createLike(trx, made, { id, keys, version = '' }, more) {
    await sql`create table ${made} (${sql.raw(more)}, primary key (${listOf(keys)}))
      select ${listOf(keys)}, (select max(${sql.id(version)}) from ${id} where false) as ${sql.id(version)}
      from ${id} where false`.execute(trx);
  },
};

/** The checks that columns have of their own. MySQL's list of checks has another shape. */
async function mariaDbChecks(target: Target): Promise<string[]> {
  const { schema, name } = target.names;
  const [server] = await ask(target, sql<{ version: string }>`select version() as version`);
  if (!server?.version.includes('MariaDB')) return [];
  // Older releases have no `LEVEL`.
  const query = sql<{ CHECK_CLAUSE: string; LEVEL?: string }>`
    select * from information_schema.check_constraints
    where constraint_schema = coalesce(${schema}, database()) and table_name = ${name}`;
  const checks = await ask(target, query);
  return checks.filter(({ LEVEL }) => LEVEL !== 'Table').map((check) => check.CHECK_CLAUSE);
}

/** Refuses a table on which MySQL would go wrong and say nothing. */
export async function checkTable(bare: AnyKysely, target: Target): Promise<void> {
  // Only such a plugin knows the table's real name.
  if (!onlyRenames(target.db)) return;
  const { schema, name, id, keys } = target.names;
  const { rows: engines } = await sql<{ name: string }>`
    select engine as name
    from information_schema.tables join information_schema.engines using (engine)
    where table_schema = coalesce(${schema}, database()) and table_name = ${name}
      and transactions = 'NO'`.execute(bare);
  if (engines[0]) {
    throw new DatabaseError(
      `Table ${describe(name)} uses ${engines[0].name}, which cannot roll a batch back. Use InnoDB.`,
    );
  }
  if (keys.length === 0) return;

  const { rows } = await sql<{ Key_name: string; Column_name: string | null }>`
    show index from ${id} where Non_unique = 0`.execute(bare);
  const asSet = (columns: readonly (string | null)[]): string =>
    JSON.stringify(columns.map((column) => column?.toLowerCase()).sort());
  const columnsOf = (index: string): string =>
    asSet(rows.filter((part) => part.Key_name === index).map((part) => part.Column_name));
  if (!rows.some((part) => columnsOf(part.Key_name) === asSet(keys))) {
    throw new DatabaseError(
      `Table ${describe(name)} has no primary key or unique index on exactly ` +
        `${keys.map(describe).join(', ')}, which upsertOn needs.`,
    );
  }
}
