// The tables as they were at one place in the log. Each is read in the order of its key, so that a
// later snapshot can take over from a bookmark.
import { randomUUID } from 'node:crypto';
import type { Cells } from './change.js';
import { mustStartOver, NotYetError } from './errors.js';
import { Inbox } from './inbox.js';
import { literal, quoted, type Link } from './link.js';
import type { Draft, Page } from './page.js';
import { justBefore, parseLsn, positionAt } from './progress.js';
import type { Bookmark, Lsn, Progress } from './progress.js';
import { RowMaker, type Reading } from './rows.js';
import { describeTables, onlyOf, type Column, type Table } from './tables.js';

const BEGIN = 'begin isolation level repeatable read, read only';

/** Makes a slot, and leaves `link` in a transaction that sees all that was committed before it. */
export async function createSlot(link: Link, slot: string | undefined): Promise<Lsn> {
  const name = slot ?? `rx_sluice_${randomUUID().replaceAll('-', '')}`;
  await link.result(BEGIN);
  const { rows } = await link.result(
    `CREATE_REPLICATION_SLOT "${name}" ${slot ? '' : 'TEMPORARY'} LOGICAL pgoutput USE_SNAPSHOT`,
  );
  if (!slot) await link.result(`select pg_drop_replication_slot('${name}')`);
  return parseLsn(rows[0]?.[1] ?? '');
}

/** The columns that order a table. */
export const orderOf = ({ key, columns }: Table): readonly Column[] =>
  key.length > 0 ? key : columns;

/** What a row with these values is ordered by. Without a key, that is a digest of them. */
const sortKeyOf = ({ key }: Table, values: readonly string[]): string =>
  key.length > 0
    ? values.join()
    : `encode(sha256(textsend(row(${values.join()})::text)), 'hex') collate "C"`;

const constantsOf = (columns: readonly Column[], cells: Readonly<Cells>): string[] =>
  columns.map(({ cast }, at) => literal(cells[at]) + cast);

const boundOf = (table: Table, { key }: Bookmark): string =>
  table.key.length > 0 ? constantsOf(table.key, key).join() : literal(key[0]);

export class Snapshot {
  #given = 0;

  private constructor(
    readonly link: Link,
    readonly lsn: Lsn,
    /** Those that are left, in their order. */
    private readonly tables: readonly Table[],
  ) {}

  /** Keeps the tables from being altered, since a rewritten one looks empty to an older snapshot. */
  static async of(
    link: Link,
    lsn: Lsn,
    wanted: readonly Table[],
    slot: string,
    bookmark?: Bookmark,
  ): Promise<Snapshot> {
    await link.result(`lock table ${wanted.map(onlyOf).join()} in access share mode`);
    const tables = await describeTables(
      link,
      wanted.map(({ name }) => name),
    );
    const leaves = tables.flatMap((table) => table.leaves.map(({ oid }) => oid));
    const rewritten = await link.select(`select from pg_class
      where oid = any ('{${leaves.join()}}') and relfilenode <> pg_relation_filenode(oid)`);
    if (rewritten.length > 0) throw new NotYetError('A table was rewritten as its snapshot began.');
    const begun = tables.find(({ oid }) => oid === bookmark?.table);
    if (begun && String(orderOf(begun).map(({ name }) => name)) !== String(bookmark?.by)) {
      throw mustStartOver(
        slot,
        `The key of ${begun.id} has changed in the middle of its snapshot.`,
      );
    }
    return new Snapshot(link, lsn, begun ? [...new Set([begun, ...tables])] : tables);
  }

  /** By the planner's figures. */
  get rowsLeft(): number {
    const leaves = this.tables.flatMap((table) => table.leaves);
    return Math.max(leaves.reduce((sum, { rows }) => sum + rows, 0) - this.#given, 1);
  }

  /** For each row, given by the values of `orderOf`, whether it lies at or before the bookmark. */
  async arePassed(bookmark: Bookmark, rows: readonly Cells[]): Promise<boolean[]> {
    const table = this.tables[0] as Table;
    const order = orderOf(table);
    const names = order.map((_, at) => `c${at}`);
    const values = rows.map((cells, at) => `(${at}, ${constantsOf(order, cells).join()})`);
    const answer = await this.link.result(`select
        (${sortKeyOf(table, names)}) <= (${boundOf(table, bookmark)})
      from (values ${values.join()}) as given (at, ${names.join()}) order by at`);
    return answer.rows.map(([isPassed]) => isPassed === 't');
  }

  async *pages(from: Progress, reading: Reading, wanted: () => number): AsyncGenerator<Page> {
    let progress = { ...from, position: positionAt(this.lsn) };
    for (const table of this.tables) {
      yield* this.#pagesOf(table, progress, reading, wanted);
      progress = { ...progress, copied: [...progress.copied, table.oid], bookmark: undefined };
      yield { drafts: [], end: progress };
    }
  }

  async *#pagesOf(
    table: Table,
    from: Progress,
    reading: Reading,
    wanted: () => number,
  ): AsyncGenerator<Page> {
    const { link } = this;
    const { columns, key, oid } = table;
    const by = orderOf(table).map(({ name }) => name);
    const sortKey = sortKeyOf(table, by.map(quoted));
    const list = [...columns.map(({ name }) => quoted(name)), ...(key.length > 0 ? [] : [sortKey])];
    const keyAt = key.length > 0 ? key.map((part) => columns.indexOf(part)) : [columns.length];
    const rest = from.bookmark ? `where (${sortKey}) > (${boundOf(table, from.bookmark)})` : '';
    const inbox = new Inbox<{ cells: Cells; bytes: number }>(link);
    let rows: RowMaker | undefined;
    link.send(`select ${list.join()} from ${onlyOf(table)} ${rest} order by ${sortKey}`, {
      onFields(fields) {
        rows = new RowMaker(link.client, fields.slice(0, columns.length), reading);
      },
      onRow(cells, bytes) {
        inbox.push({ cells, bytes });
      },
      onEnd: inbox.end,
    });

    const lsn = justBefore(this.lsn);
    const keyOf = ({ cells }: Draft) => keyAt.map((at) => cells[at] as string);
    const progressAt = (last: string[]) => ({ ...from, bookmark: { table: oid, by, key: last } });
    const drafts: Draft[] = [];
    for (let isOver = false; !isOver;) {
      const taken = await inbox.take(wanted());
      isOver = taken.length === 0;
      const heldBack = drafts.length;
      for (const { cells } of taken) {
        const position = positionAt(lsn, ++this.#given);
        drafts.push({
          op: 'create',
          table,
          position,
          rows: rows as RowMaker,
          cells,
          before: undefined,
        });
      }
      // A bookmark cannot lie between rows with one key, so the last key waits for the next page.
      let count = drafts.length - Number(!isOver);
      const isParted = (at: number) =>
        !areSame(keyOf(drafts[at - 1] as Draft), keyOf(drafts[at] as Draft));
      while (!isOver && count > 0 && !isParted(count)) count = count > heldBack ? count - 1 : 0;
      if (count > 0) yield pageOf(drafts.splice(0, count), keyOf, progressAt);
    }
  }
}

const areSame = (one: readonly string[], other: readonly string[] | undefined): boolean =>
  one.every((part, at) => part === other?.[at]);

function pageOf(
  drafts: readonly Draft[],
  keyOf: (draft: Draft) => string[],
  progressAt: (key: string[]) => Progress,
): Page {
  const keys = drafts.map(keyOf);
  const after = (count: number): Progress | undefined => {
    const key = keys[count - 1] as string[];
    return areSame(key, keys[count]) ? undefined : progressAt(key);
  };
  return { drafts, after, end: after(keys.length) as Progress };
}
