import { sql } from 'kysely';
import type { ClientConfig } from 'pg';
import { concat, map, type Observable } from 'rxjs';
import { readChangesAs } from '../../../../../sources/postgres-changes.js';
import { readSqlAs } from '../../../../../sources/sql.js';
import { OPCODE } from '../../../../config/records/internal.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { cannotConnect } from '../../../../io/connector/connecting.js';
import { leftOutOf, markLeftOut } from '../../../../io/values/left-out.js';
import type { PostgresChange } from '../../../../systems/postgres/changes/change.js';
import type { AnyChangeOptions } from '../../../../systems/postgres/changes/options.js';
import { connectBy, openPool } from '../../../../systems/postgres/connect.js';
import type { Database } from '../../../../systems/sql/dialect.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { withOrigin } from '../shared/message-ids.js';
import { planConnection, serverSetup } from './database.js';
import { TABLE } from './options.js';

type Options = Omit<AnyChangeOptions, 'onTruncate'> & { readonly onTruncate: unknown };

export function planChanges(name: string, options: Options, context: BlockContext): SourcePlan {
  const settings = context.connection(name, 'postgresql');
  const setup = serverSetup(name, settings, context);
  let config: ClientConfig;

  function decode({ op, table, row, position }: Omit<PostgresChange, 'before'>): JobRecord {
    const record = { ...row, [OPCODE]: op[0], [TABLE]: table };
    const leftOut = leftOutOf(row);
    if (leftOut) markLeftOut(record, leftOut, true);
    return withOrigin(record, position, `${options.slot} ${position}`, context);
  }

  if (context.purpose === 'preview') {
    let database: Database;
    let count = 0;
    const rowsOf = (table: string, label: string) =>
      readSqlAs('plain', database.db, sql<JobRecord>`select * from ${sql.table(table)}`, {
        name: label,
      }).pipe(
        map((rows) =>
          rows.map((row) => decode({ op: 'create', table, row, position: String(count++) })),
        ),
      );
    return {
      open: async () => (database = await planConnection(name, context)()),
      read: (reading) => concat(...options.tables.map((table) => rowsOf(table, reading.name))),
    };
  }

  return {
    resumes: true,
    async open() {
      config = await connectBy(setup, async (tried) => {
        await (await openPool(tried)).end();
        return tried;
      }).catch((error: unknown) => {
        throw cannotConnect(`'${name}'`, `${settings.host}:${settings.port}`, error);
      });
    },
    read: (reading) =>
      readChangesAs('plain', config, {
        ...(options as AnyChangeOptions),
        ...reading,
        decode,
      }) as Observable<JobRecord[]>,
  };
}
