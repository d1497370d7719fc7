import { sql } from 'kysely';
import { describe } from '../../base/options.js';
import type { AnyDatabase, Target } from '../sql/dialect.js';
import { DatabaseError } from '../sql/errors.js';
import { namesOf, onlyRenames } from '../sql/target.js';

/** Refuses a table on which MySQL would go wrong and say nothing. */
export async function checkTable(bare: AnyDatabase, target: Target): Promise<void> {
  // Only such a plugin knows the table's real name.
  if (!onlyRenames(target.db)) return;
  const { schema = null, name, table, keys } = namesOf(target);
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
    show index from ${table} where Non_unique = 0`.execute(bare);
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
