import { createHash, randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { messageOf } from '../../../../base/errors.js';
import { describe } from '../../../../base/options.js';
import { retrying } from '../../../../base/retry.js';
import { ask } from '../../../../systems/sql/connection.js';
import type { AnyKysely, Database, Follower, Target } from '../../../../systems/sql/dialect.js';
import { listOf, targetOf } from '../../../../systems/sql/target.js';
import { transact } from '../../../../systems/sql/transact.js';
import type { BlockContext } from '../../model/context.js';
import type { WriteOptions } from './options.js';
import { RETRY } from './table.js';

/** The rows of a `REPLACE` gather in a table of their own, and move over in one transaction. */
export class Replacement {
  readonly staging: Target;
  readonly #prefix: string;
  /** The staging tables of runs that began before this one, which a kill may have left. */
  #older: readonly Target[] = [];

  constructor(
    private readonly target: Target,
    private readonly options: Named,
    private readonly context: BlockContext,
  ) {
    const tag = createHash('sha256').update(target.names.id.compile(target.db).sql).digest('hex');
    this.#prefix = `rx_sluice_staging_${tag.slice(0, 12)}_`;
    this.staging = targetOf(target, this.#prefix + randomBytes(6).toString('hex'));
  }

  /** Makes the staging table, which is dropped when the job ends. */
  async open(): Promise<void> {
    const { staging, target } = this;
    const { tables } = target.dialect;
    const replacements = await Replacements.of(this.context);
    const isReplaced = (name: string, schema?: Omit<Follower, 'name'>): boolean =>
      replacements.planned.some(
        (one) =>
          one.connection === this.options.connection &&
          tables.fold(one.table) === tables.fold(name) &&
          (!schema || (one.schema ? one.schema === schema.schema : Number(schema.isDefault) === 1)),
      );
    const followers = await tables.followersOf(target, (query) => ask(target, query));
    const harmed = followers.find((one) => !isReplaced(one.name, one));
    if (harmed) {
      this.context.refuse(
        ['load_strategy'],
        `REPLACE would delete or change rows of ${describe(harmed.name)} too, by the ON DELETE ` +
          'of its foreign key. Use UPSERT, or REPLACE that table in a later step of this job.',
      );
    }
    const older = await tables.namesBeside(target, this.#prefix, (query) => ask(target, query));
    this.#older = older.map(({ name }) => targetOf(target, name));
    // With the constraints, so that a bad record is rejected alone and as it comes.
    const { definition } = await tables.definitionOf(target, isReplaced);
    await this.context.resource(
      staging.table,
      () => ask(staging, sql`create table ${staging.names.id} ${definition}`),
      () => drop(staging),
    );
  }

  /** Moves `columns` over. The target's own defaults and sequences fill the others. */
  move(columns: readonly string[]): Move {
    const { staging, target } = this;
    const [from, to] = [staging.names.id, target.names.id];
    return {
      clear: (trx) => sql`delete from ${to}`.execute(trx),
      async fill(trx) {
        if (columns.length === 0) return;
        const list = listOf(columns);
        const [insert, rows] = [sql`insert into ${to} (${list})`, sql`select ${list} from ${from}`];
        const { copy } = target.dialect.tables;
        await (copy?.(trx, target, insert, rows) ?? sql`${insert} ${rows}`.execute(trx));
      },
      tidy: async () => {
        for (const table of this.#older) {
          await drop(table).catch((error: unknown) => {
            const { log, label } = this.context;
            log.warn(`${label}: the old table ${table.table} stays: ${messageOf(error)}`);
          });
        }
      },
    };
  }
}

const drop = (table: Target): Promise<unknown> =>
  ask(table, sql`drop table if exists ${table.names.id}`, { timeoutMs: 5000, closeTimeoutMs: 500 });

export interface Move {
  readonly clear: (trx: AnyKysely) => Promise<unknown>;
  readonly fill: (trx: AnyKysely) => Promise<unknown>;
  /** After the commit. An older run that still lives then fails, and cannot bring back older rows. */
  readonly tidy: () => Promise<void>;
}

type Named = Pick<WriteOptions, 'connection' | 'schema' | 'table'>;

interface Member {
  readonly database: Database;
  /** Gives nothing while there is no table. */
  readonly move: () => Move | undefined;
  isDone?: boolean;
}

/** All the `REPLACE` writers of a run, so that one which fails leaves the others' tables too. */
export class Replacements {
  /** Every writer adds its table before any of them opens. */
  readonly planned: Named[] = [];
  readonly #members: Member[] = [];
  #commit: Promise<void> | undefined;

  static of({ resource }: BlockContext): Promise<Replacements> {
    return resource(
      'replacements',
      () => new Replacements(),
      () => undefined,
    );
  }

  /** Gives what tells whether the member's table has been replaced. */
  add(member: Member): () => boolean {
    this.#members.push(member);
    return () => member.isDone ?? false;
  }

  commit(signal: AbortSignal): Promise<void> {
    return (this.#commit ??= this.#moveAndTidy(signal));
  }

  async #moveAndTidy(signal: AbortSignal): Promise<void> {
    await retrying(() => moveAll(this.#members, signal), RETRY, signal);
    for (const { move } of this.#members) await move()?.tidy();
  }
}

/** One transaction for each database, nested so that none commits before all have their rows. */
async function moveAll(members: readonly Member[], signal: AbortSignal): Promise<void> {
  const { database } = members[0] ?? {};
  if (!database) return;
  const here = members.filter((member) => member.database.db === database.db);
  const elsewhere = members.filter((member) => !here.includes(member));
  const moves = here.flatMap(({ move }) => move() ?? []);
  await transact(database, signal, async (trx) => {
    // A table that refers to another is written after it.
    for (const { clear } of [...moves].reverse()) await clear(trx);
    for (const { fill } of moves) await fill(trx);
    await moveAll(elsewhere, signal);
  });
  for (const member of here) member.isDone = true;
}
