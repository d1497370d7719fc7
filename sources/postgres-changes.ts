import type { ClientConfig } from 'pg';
import type { Observable } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument, isObject, type Rule } from '../lib/base/options.js';
import { retrying } from '../lib/base/retry.js';
import { connectorSource } from '../lib/io/connector/source.js';
import type { PostgresChange } from '../lib/systems/postgres/changes/change.js';
import { isTransient } from '../lib/systems/postgres/changes/errors.js';
import {
  changeOptions,
  slotRule,
  type AnyChangeOptions,
  type ReadPostgresChangesOptions,
} from '../lib/systems/postgres/changes/options.js';
import { ChangeReader } from '../lib/systems/postgres/changes/reader.js';
import { Session } from '../lib/systems/postgres/changes/session.js';
import { dropSlot } from '../lib/systems/postgres/changes/slot.js';
import type { ValueForm } from '../lib/systems/sql/portal.js';

const configRule: Rule = {
  takes: 'the settings of a pg client, such as { connectionString }',
  // A pool or a Kysely instance has none of them, and pg would go to its default server.
  accepts: (value) => isObject(value) && !('connect' in value) && !('selectFrom' in value),
  isSecret: true,
};

/**
 * Emits the rows of some tables and then their changes, in batches and in the order of their commits,
 * until it is drained. It makes its replication slot and publication. The server keeps its log for that
 * slot until the changes are finished, so drop a slot that is no longer read.
 */
export function readPostgresChanges<Row = Record<string, unknown>, T = PostgresChange<Row>>(
  config: ClientConfig,
  options: ReadPostgresChangesOptions<Row, T>,
): Observable<NoInfer<T>[]> {
  return readChangesAs('client', config, options as AnyChangeOptions) as Observable<T[]>;
}

/** The same, with the values in either form. */
export function readChangesAs(
  form: ValueForm,
  config: ClientConfig,
  options: AnyChangeOptions,
): Observable<unknown[]> {
  checkArgument('readPostgresChanges', 'config', config, configRule);
  const settings = settingsOf('readPostgresChanges', options, changeOptions);
  return connectorSource(
    'readPostgresChanges',
    settings,
    (context) => new ChangeReader(config, form, settings, context).feed,
  );
}

/**
 * Drops a slot of `readPostgresChanges` and its publication, so that the server keeps no more log for
 * it. Says whether there was one. It fails if the slot is being read.
 */
export async function dropPostgresSlot(config: ClientConfig, slot: string): Promise<boolean> {
  checkArgument('dropPostgresSlot', 'config', config, configRule);
  checkArgument('dropPostgresSlot', 'slot', slot, slotRule);
  const session = new Session(config, changeOptions.timeoutMs.default);
  const drop = async (): Promise<boolean> => {
    await session.lock(slot);
    return dropSlot(session.control, slot);
  };
  try {
    await session.open();
    // The server takes a moment to notice that a reader was killed.
    return await retrying(drop, { attempts: 6, when: isTransient });
  } finally {
    await session.close();
  }
}
