// The databases of the matrix. Each has odd settings, and the product gets a client with none set.
import { join } from 'node:path';
import { sql } from 'kysely';
import { openSqlite } from 'rx-sluice/sql';
import { startDatabase } from '../support/databases.js';
import { columnsOf, POSTGRES_TYPES } from './samples.js';

const run = (db, text) => sql.raw(text).execute(db);

const ODD_POSTGRES = [
  "timezone = 'Asia/Kolkata'",
  "datestyle = 'SQL, DMY'",
  "intervalstyle = 'sql_standard'",
  'extra_float_digits = -3',
  "bytea_output = 'escape'",
];
const PLAIN_POSTGRES =
  '-c timezone=UTC -c datestyle=ISO -c intervalstyle=postgres -c extra_float_digits=3';

const doubleQuoted = (name) => `"${name.replaceAll('"', '""')}"`;

async function startPostgres() {
  const { server, connect, stop } = await startDatabase('postgres');
  const judge = connect({ options: PLAIN_POSTGRES });
  await run(judge, POSTGRES_TYPES);
  for (const setting of ODD_POSTGRES) await run(judge, `alter database postgres set ${setting}`);
  return {
    judge,
    db: connect(),
    stop,
    connection: { type: 'postgresql', ...server.config },
    id: doubleQuoted,
    // JSON is its value and not its spacing, and 1.50 is 1.5.
    isSame: (a, b, type) =>
      /^json(b|$)|^numeric/.test(type)
        ? `${a}::${type.replace(/^json$/, 'jsonb')} is not distinct from ${b}::${type.replace(/^json$/, 'jsonb')}`
        : `${a}::text is not distinct from ${b}::text`,
    shown: (column) => `${column}::text`,
  };
}

async function startMysql(system) {
  const { server, connect, stop } = await startDatabase(system);
  const judge = connect({ connectionLimit: 1 });
  await run(judge, "set global time_zone = '+09:00', global sql_mode = ''");
  await run(judge, "set time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'");
  return {
    judge,
    db: connect(),
    stop,
    connection: { type: 'mysql', ...server.config },
    id: (name) => `\`${name}\``,
    isSame(a, b, type) {
      if (type !== 'json')
        return `(cast(${a} as binary) <=> cast(${b} as binary) and ${a} <=> ${b})`;
      return system === 'mysql' ? `${a} <=> ${b}` : `json_normalize(${a}) <=> json_normalize(${b})`;
    },
    shown: (column) => `hex(cast(${column} as binary))`,
  };
}

function startSqlite(_, dir) {
  const database = join(dir, 'matrix.db');
  const db = openSqlite(database);
  return {
    judge: db,
    db,
    stop: () => undefined,
    connection: { type: 'sqlite', database },
    id: doubleQuoted,
    isSame: (a, b) => `(typeof(${a}) = typeof(${b}) and ${a} is ${b})`,
    shown: (column) => `quote(${column})`,
  };
}

const STARTS = {
  postgres: startPostgres,
  mysql: startMysql,
  mariadb: startMysql,
  sqlite: startSqlite,
};

/** Its table `origin` has a row for each value, whose other columns are null. */
export async function startSystem(name, dir) {
  const { judge, db, stop, id, isSame, shown, connection } = await STARTS[name](name, dir);
  const columns = columnsOf[name];
  const cells = columns.flatMap((column) => column.values.map((value) => ({ column, value })));
  const definitions = columns.map((column) => `${id(column.name)} ${column.type}`).join();
  const create = (table) =>
    run(judge, `create table ${table} (id integer primary key, ${definitions})`);
  await create('origin');
  for (const [row, { column, value }] of cells.entries()) {
    await run(judge, `insert into origin (id, ${id(column.name)}) values (${row + 1}, ${value})`);
  }

  /** The cells of `table` that differ from those of `origin`, and the rows that it has. */
  async function compare(table) {
    const changed = [];
    for (const column of columns) {
      const [a, b] = ['a', 'b'].map((side) => `${side}.${id(column.name)}`);
      const { rows } = await run(
        judge,
        `select a.id, ${a} is null as was_null, ${shown(b)} as became from origin a
           join ${table} b on a.id = b.id where not (${isSame(a, b, column.type)})`,
      );
      const shownAs = (text) =>
        connection.type === 'mysql' && text ? Buffer.from(text, 'hex').toString() : text;
      const ofNull = rows.find(({ was_null: wasNull }) => wasNull);
      if (ofNull) changed.push({ column, value: 'null', became: shownAs(ofNull.became) });
      for (const { id: row, became } of rows.filter(({ was_null: wasNull }) => !wasNull)) {
        changed.push({ ...cells[row - 1], became: shownAs(became) });
      }
    }
    const { rows } = await run(judge, `select id from ${table}`);
    return { changed, ids: rows.map((row) => row.id) };
  }

  return {
    name,
    db,
    connection,
    columns,
    cells,
    create,
    compare,
    empty: (table) => run(judge, `delete from ${table}`),
    stop: () => Promise.all([...new Set([db, judge])].map((one) => one.destroy())).finally(stop),
  };
}
