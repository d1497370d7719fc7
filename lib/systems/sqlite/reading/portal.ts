import { sql, type DatabaseConnection } from 'kysely';
import type { Portal, PortalSetup, ReadDialect, ResultColumn } from '../../sql/portal.js';
import { compare, type Comparisons } from '../../sql/position.js';
import { streamPortal } from '../../sql/reading/stream.js';

/** libsql's own 100 may be 100 MB. */
export const ROWS_AT_ONCE = 16;

/** A connection of `openSqlite`. */
export interface DescribingConnection extends DatabaseConnection {
  describeColumns(sql: string): Promise<readonly ResultColumn[]>;
}

const comparisons: Comparisons = {
  spell: (value) => sql`case typeof(${value})
    when 'text' then 'text:' || ${value}
    when 'blob' then 'hex:' || hex(${value})
    else 'number:' || quote(${value}) end`,
  // Written out, each number would make a new statement to prepare.
  compare: (column, operator, mark) =>
    mark.type === 'number' && /^-?\d{1,18}$/.test(mark.value)
      ? sql`${column} ${sql.raw(operator)} ${BigInt(mark.value)}`
      : compare(column, operator, mark),
};

export const reading: ReadDialect = {
  portalFor,
  // A select writes nothing here, since a job's connection has no function that does.
  selectFor: (_session, sample) =>
    Promise.resolve(({ send }, parameters) => send(sample.sql, parameters)),
  comparisonsFor: () => Promise.resolve(comparisons),
};

function portalFor<Row>(setup: PortalSetup<Row>): Portal<Row> {
  const connection: Partial<DescribingConnection> = setup.connection;
  let columns: readonly ResultColumn[] = [];
  return {
    ...streamPortal(setup, ROWS_AT_ONCE),
    async open() {
      columns = (await connection.describeColumns?.(setup.query.sql)) ?? [];
    },
    columns: () => columns,
  };
}
