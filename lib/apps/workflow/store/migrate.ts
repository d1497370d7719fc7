import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { DatabaseError } from '../../../systems/sql/errors.js';
import { format1 } from './format-1.js';
import { format2 } from './format-2.js';
import { randomId } from './ids.js';
import type { Sql, StoreSession } from './session.js';
import { meta, type MetaRow } from './tables.js';

/** The statements that lead to each format from the one before it. */
const MIGRATIONS = [format1, format2];
const FORMAT = MIGRATIONS.length;

/** Brings the tables to this release's format. If they have it, no right to create is needed. */
export async function migrate(session: StoreSession): Promise<MetaRow> {
  const { name, lockMigration } = session.dialect;
  if (lockMigration) await session.run(lockMigration);
  const found = await formatOf(session);
  if (found < FORMAT) {
    const statements = MIGRATIONS.slice(found).flatMap((migration) => migration(name));
    for (const statement of statements) await session.run(sql.raw(statement));
    if (found === 0) await meta.insert(session, [firstMeta()]);
    await session.run(sql`update ${meta.name} set format = ${FORMAT}`);
  }
  return readMeta(session);
}

/** Every write checks the format, since a newer release may migrate while this one runs. */
export async function readMeta(session: StoreSession, lock: Sql = sql``): Promise<MetaRow> {
  const [row] = await session.run<Record<string, unknown>>(sql`select * from ${meta.name} ${lock}`);
  if (!row) throw new DatabaseError('The table sluice_workflow_meta has lost its row.');
  const format = Number(row.format);
  if (format !== FORMAT) {
    throw new DatabaseError(
      `The workflow tables have format ${format}, and this release of rx-sluice knows format ` +
        `${FORMAT}. Upgrade rx-sluice.`,
    );
  }
  return {
    format,
    ownerId: String(row.owner_id),
    secret: String(row.secret),
    lastId: Number(row.last_id),
    revision: Number(row.revision),
    registrations: Number(row.registrations),
  };
}

async function formatOf(session: StoreSession): Promise<number> {
  const tables = await session.run(session.dialect.findMeta);
  const [row] = tables.length > 0 ? await meta.select(session, sql``, ['format']) : [];
  return row?.format ?? 0;
}

function firstMeta(): MetaRow {
  const secret = randomBytes(32).toString('hex');
  return { format: 0, ownerId: randomId(), secret, lastId: 0, revision: 0, registrations: 0 };
}
