// A read of uncommitted rows shows what open transactions have written. Unlike a locking read it holds
// up no writer, and it needs no privilege. What it cannot show is a statement that has yet to write.
import { sql, type CompiledQuery } from 'kysely';
import type { Sql } from '../../sql/dialect.js';
import { codeOf } from '../../sql/errors.js';
import { within, type OpenWriters, type Session } from '../../sql/portal.js';
import { wireOf, type Field } from '../client/mysql2-internals.js';
import { quote } from './tokens.js';
import { FLAGS, TYPES } from './types.js';

export async function writersFor(
  session: Session,
  probe: CompiledQuery,
  isTransaction: boolean,
  query: CompiledQuery,
): Promise<OpenWriters | string> {
  if (isTransaction) return 'a transaction cannot look at what others have yet to commit';
  const [about] = await session.send<{ fixed: unknown; seconds: unknown }>(
    'select @@read_only + 0 as fixed, @@global.innodb_lock_wait_timeout + 0 as seconds',
  );
  if (Number(about?.fixed)) return 'a read-only server, as a replica is, does not show the writers';
  const wire = await wireOf(session.connection);
  const [fields = [], [{ name = '' } = {}] = []] = [
    await wire?.describe(query),
    await wire?.describe(probe),
  ];
  const rising = fields.find((field) => field.name.toLowerCase() === name.toLowerCase());
  const statements = (await seesAllSessions(session))
    ? runningStatements
    : usesOf(rising, 1000 * Number(about?.seconds));
  return { ...statements, uncommitted: { digestOf: digesting(fields, rising), look } };
}

type Statements = Pick<OpenWriters, 'unseenMs' | 'atWork' | 'describe'>;

const seesAllSessions = ({ send }: Session): Promise<boolean> =>
  send('select count(*) from information_schema.innodb_trx').then(
    () => true,
    (error: unknown) => {
      if (codeOf(error) === 'ER_SPECIFIC_ACCESS_DENIED_ERROR') return false;
      throw error;
    },
  );

const runningStatements: Statements = {
  unseenMs: 100,
  async atWork({ send }, { before, elapsedMs }) {
    const rows = await send<{ Id: unknown; Time: unknown; Info: unknown; Command: unknown }>(
      'show processlist',
    );
    return rows
      .filter(({ Command, Info }) => /^(Query|Execute)/.test(String(Command)) && Info !== null)
      .filter(({ Info }) => !/^[\s(]*(select|show|with rx_sluice_)/i.test(String(Info)))
      .filter(({ Time }) => !before || Number(Time) + 1 >= elapsedMs / 1000)
      .map(({ Id, Info }) => `${String(Id)} ${String(Info)}`)
      .filter((statement) => !before || before.includes(statement));
  },
  describe: ([first = '']) => `the running statement of the connection ${parseInt(first)}`,
};

/** Any user may see whether a statement uses the table, but not which. None waits for a lock for ever. */
function usesOf(field: Field | undefined, lockWaitMs: number): Statements {
  return {
    // A statement has its time before it opens the table.
    unseenMs: 1000,
    async atWork({ send }, { elapsedMs }) {
      if (!field?.schema || elapsedMs > lockWaitMs) return [];
      const uses = `show open tables from ${quote(field.schema)} where \`Table\` = ? and In_use > 0`;
      return (await send(uses, [field.orgTable])).length > 0 ? [field.orgTable] : [];
    },
    describe: ([table]) =>
      `the statements that use ${String(table)}. With the PROCESS privilege it waits only for writers`,
  };
}

/** A count alone would miss one row that joins a value while another leaves it. */
function digesting(fields: readonly Field[], rising: Field | undefined) {
  const isTime = rising?.columnType === TYPES.timestamp || rising?.columnType === TYPES.datetime;
  // An update moves a row's time out of the window. It leaves an id in, however often it comes.
  const telling = fields.filter(
    ({ flags, orgName }) => flags & FLAGS.primary || (isTime && orgName && !(flags & FLAGS.blob)),
  );
  return (column: Sql): Sql => {
    const cells = [column, ...telling.map(({ name }) => sql.id('source', name))];
    const row = sql`concat_ws(',', ${sql.join(cells.map((cell) => sql`crc32(${cell})`))})`;
    return sql`concat(count(*), ' ', coalesce(sum(crc32(${row})), 0))`;
  };
}

async function look(session: Session, { sql: text, parameters }: CompiledQuery): Promise<string> {
  await session.send('set transaction isolation level read uncommitted');
  return within(session, 'start transaction read only', async () => {
    const [row] = await session.send<{ digest: unknown }>(text, parameters);
    return String(row?.digest);
  });
}
