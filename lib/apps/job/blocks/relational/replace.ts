import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { retrying } from '../../../../base/retry.js';
import { ask } from '../../../../systems/sql/connection.js';
import type { AnyKysely, Database, Target } from '../../../../systems/sql/dialect.js';
import { listOf, targetOf } from '../../../../systems/sql/target.js';
import { transact } from '../../../../systems/sql/transact.js';
import type { BlockContext } from '../../model/context.js';
import { RETRY } from './table.js';

/** The rows of a `REPLACE` gather in a table of their own, and move over in one transaction. */
export class Replacement {
  readonly staging: Target;

  constructor(
    private readonly target: Target,
    private readonly context: BlockContext,
  ) {
    this.staging = targetOf(target, `rx_sluice_staging_${randomBytes(6).toString('hex')}`);
  }

  /** Makes the staging table, which is dropped when the job ends. */
  async open(): Promise<void> {
    const { staging, target } = this;
    // With the constraints, so that a bad record is rejected alone and as it comes.
    const { definition } = await target.dialect.tables.definitionOf(target);
    const { id } = staging.names;
    await this.context.resource(
      staging.table,
      () => ask(staging, sql`create table ${id} ${definition}`),
      () => ask(staging, sql`drop table ${id}`, { timeoutMs: 5000, closeTimeoutMs: 500 }),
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
    };
  }
}

export interface Move {
  readonly clear: (trx: AnyKysely) => Promise<unknown>;
  readonly fill: (trx: AnyKysely) => Promise<unknown>;
}

interface Member {
  readonly database: Database;
  /** Gives nothing while there is no table. */
  readonly move: () => Move | undefined;
  isDone?: boolean;
}

/** All the `REPLACE` writers of a run, so that one which fails leaves the others' tables too. */
export class Replacements {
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
    return (this.#commit ??= retrying(() => moveAll(this.#members, signal), RETRY, signal));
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
