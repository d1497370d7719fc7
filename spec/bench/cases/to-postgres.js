import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { multiRowInserts, order, ROWS, singleInserts, storing, withToSql } from '../orders.js';

const connect = ({ config }) =>
  new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool(config) }) });

export const title = '200,000 rows of 8 columns into PostgreSQL, with fsync and a commit per 1,000';
export const unit = 'rows/s';
export const rounds = 5;

export async function prepare() {
  const { startPostgres } = await import('../../support/servers/index.js');
  const { program } = await import('../../support/servers/programs.js');
  const { config, stop } = await startPostgres({ fsync: true });
  const psql = join(dirname(realpathSync((await program('postgres')).path)), 'psql');
  const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
  const file = join(dir, 'orders.tsv');
  const lineOf = (_, id) =>
    Object.values(order(id))
      .map((value) => value ?? '\\N')
      .join('\t');
  writeFileSync(file, Array.from({ length: ROWS }, lineOf).join('\n'));
  async function dispose() {
    rmSync(dir, { recursive: true });
    await stop();
  }
  return { input: { config, psql, file }, dispose };
}

/** The file is written beforehand, and goes in with one commit. */
function withPsql(input) {
  const { host, port, user, database } = input.config;
  const login = ['-X', '-h', host, '-p', port, '-U', user, '-d', database];
  const copy = `\\copy orders from '${input.file}'`;
  return storing(connect, () => promisify(execFile)(input.psql, [...login, '-c', copy]))(input);
}

export const contenders = {
  toSql: storing(connect, withToSql()),
  'toSql with upsertOn': storing(connect, withToSql({ upsertOn: ['id'] })),
  'psql, \\copy of the whole file': withPsql,
  'kysely, multi-row inserts': storing(connect, multiRowInserts),
  'kysely, single inserts': storing(connect, singleInserts, 3000),
};

export const ratios = [
  { of: 'toSql', to: 'psql, \\copy of the whole file', atLeast: 0.5 },
  { of: 'toSql', to: 'kysely, multi-row inserts', atLeast: 1.6 },
  { of: 'toSql', to: 'kysely, single inserts', atLeast: 30 },
];
