// ALTER TABLE may write a value in every row, and the log has none of them. The catalog shows that it has.
import type { Link } from './link.js';
import { onlyOf, type Table } from './tables.js';

interface ColumnStamp {
  readonly name: string;
  readonly number: number;
  readonly type: string;
  /** The transaction that last changed its definition. */
  readonly writer: string;
  /** It was added with a default, which stands in for the value of older rows. */
  readonly isFilled: boolean;
}

interface Layout {
  /** The file of each partition, or of the table itself. A rewrite makes a new one. */
  readonly files: Readonly<Record<number, number>>;
  readonly columns: readonly ColumnStamp[];
}

/** By the number of each table. */
export type Layouts = Readonly<Record<number, Layout>>;

export async function layoutsOf(link: Link, tables: readonly Table[]): Promise<Layouts> {
  const found = await link.select<Layout & { root: number }>(`with recursive tree (root, oid) as (
      select root, root from unnest('{${tables.map(({ oid }) => oid).join()}}'::oid[]) as root
      union all select root, inhrelid from tree join pg_inherits on inhparent = tree.oid
        join pg_class on pg_class.oid = inhrelid where relispartition)
    select root::int8, json_object_agg(oid, relfilenode::int8 order by oid) as files, array(
        select json_build_object('name', attname, 'number', attnum, 'type', atttypid || ' ' || atttypmod,
          'writer', xmin::text, 'isFilled', exists (select from tree as part join pg_attribute as own
            on own.attrelid = part.oid and own.attname = a.attname
            where part.root = tree.root and own.atthasmissing))
        from pg_attribute as a
        where attrelid = tree.root and attnum > 0 and not attisdropped and attgenerated = ''
        order by attnum) as columns
    from tree join pg_class using (oid) group by root`);
  return Object.fromEntries(found.map(({ root, ...layout }) => [root, layout]));
}

/** Gives the present layouts, and the columns that have had values written since `known`. */
export async function compareLayouts(
  link: Link,
  tables: readonly Table[],
  known: Layouts,
): Promise<{ layouts: Layouts; written: { table: Table; column: string }[] }> {
  const layouts = await layoutsOf(link, tables);
  const written = [];
  for (const table of tables) {
    const [before, now] = [known[table.oid], layouts[table.oid]];
    if (!before || !now) continue;
    const isRewritten = Object.entries(now.files).some(
      ([oid, file]) => (before.files[Number(oid)] ?? file) !== file,
    );
    for (const column of now.columns) {
      if (await wasWritten(link, table, column, before, isRewritten))
        written.push({ table, column: column.name });
    }
  }
  return { layouts, written };
}

async function wasWritten(
  link: Link,
  table: Table,
  { name, number, type, writer, isFilled }: ColumnStamp,
  { columns }: Layout,
  isRewritten: boolean,
): Promise<boolean> {
  // Its name was another column's, whose values the copy still has.
  if (columns.some((one) => one.name === name && one.number !== number)) return true;
  const old = columns.find((one) => one.number === number);
  if (!old) return isFilled || isRewritten;
  if (!isRewritten || writer === old.writer) return false;
  if (!old.isFilled || type !== old.type || table.isPartitioned) return true;
  // VACUUM FULL also changes such a column's definition, but leaves each row its own transaction.
  const own = `select from ${onlyOf(table)} where xmin::text = '${writer}' limit 1`;
  return (await link.select(own)).length > 0;
}
