// Copies a table and audits its changes, until it has had `dieAfter` of them.
import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { run } from 'rx-sluice';
import { readPostgresChanges } from 'rx-sluice/postgres';
import { sqlState, toSql } from 'rx-sluice/sql';
import { tap } from 'rxjs';
import { audited } from './audit.js';

const { config, name, hasStore, dieAfter } = JSON.parse(process.argv[2]);
const db = new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool(config) }) });
let count = 0;

process.on('disconnect', () => process.exit(1));
process.send('ready');
await run(
  readPostgresChanges(config, { slot: name, tables: [name], batchSize: 50, flushMs: 5 }).pipe(
    audited(hasStore ? sqlState(db, name) : undefined, 50),
    toSql(db, `${name}_copy`, { upsertOn: ['id'], operation: (c) => c.op, row: (c) => c.row }),
    tap((changes) => {
      if ((count += changes.length) >= dieAfter) process.kill(process.pid, 'SIGKILL');
    }),
  ),
);
